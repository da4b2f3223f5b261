//! Drives a fuzz target: briefly and from a fixed seed in `cargo test`, and at length, guided by
//! coverage, in the build that `tests/fuzz/run` makes.

mod growth;
#[cfg(any(fuzzing, clippy))]
mod libfuzzer;
mod mutate;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

use mutate::Mutator;

const QUICK_RUNS: usize = 400;
/// Stands for a secret in an input, so that no mutation damages the secret itself.
const SECRET_MARK: u8 = b'^';
const SECRET_BODY: &str = "Zq7Xw2Kv9Zq7Xw2Kv9Zq7Xw2Kv9Zq7Xw2Kv9";

/// Panics if a property does not hold. Returns whether it understood the input.
pub type Target<'a> = dyn FnMut(&[u8]) -> bool + 'a;

pub fn run(seeds: &[Vec<u8>], mut target: impl FnMut(&[u8]) -> bool) {
    let mut target = |input: &[u8]| {
        catch_unwind(AssertUnwindSafe(|| target(input))).unwrap_or_else(|panic| {
            eprintln!("the input was b\"{}\"", input[..input.len().min(4096)].escape_ascii());
            resume_unwind(panic)
        })
    };
    let mut mutator = Mutator::new(seeds);
    let understood = seeds.iter().filter(|seed| target(seed)).count();
    assert!(understood * 2 > seeds.len(), "{understood} of {} seeds are understood", seeds.len());

    if let Some(seconds) = std::env::var("FUZZ_GROWTH_SECONDS").ok().and_then(|s| s.parse().ok()) {
        return growth::search(&mut mutator, &mut target, seconds);
    }
    #[cfg(any(fuzzing, clippy))]
    if let Ok(arguments) = std::env::var("FUZZ_ARGUMENTS") {
        let mutants: Vec<_> = (0..QUICK_RUNS).map(|_| mutator.mutant()).collect();
        return libfuzzer::drive(&arguments, seeds.iter().chain(&mutants), &mut target);
    }
    let understood = (0..QUICK_RUNS).filter(|_| target(&mutator.mutant())).count();
    assert!(understood > QUICK_RUNS / 20, "only {understood} mutants are understood");
}

/// The name and content of the file at this path in `tests/fixtures`, or of all files below it.
pub fn named_fixtures(path: impl AsRef<Path>) -> Vec<(String, Vec<u8>)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(path);
    let Ok(entries) = fs::read_dir(&path) else {
        let name = path.file_name().unwrap().to_string_lossy().into_owned();
        return vec![(name, fs::read(&path).unwrap())];
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(named_fixtures).collect()
}

pub fn fixtures(path: &str) -> Vec<Vec<u8>> {
    named_fixtures(path).into_iter().map(|(_, content)| content).collect()
}

/// Those files in pieces of so many lines.
pub fn fixture_lines(path: &str, lines: usize) -> Vec<Vec<u8>> {
    let pieces = |file: &Vec<u8>| {
        let all: Vec<_> = file.split_inclusive(|byte| *byte == b'\n').collect();
        all.chunks(lines).map(<[_]>::concat).collect::<Vec<_>>()
    };
    fixtures(path).iter().flat_map(pieces).collect()
}

/// The samples of a file in `tests/fixtures/fuzz`, which has a line `%%` between each two.
pub fn samples(name: &str) -> Vec<Vec<u8>> {
    let file = String::from_utf8(fixtures(&format!("fuzz/{name}")).concat()).unwrap();
    file.split("%%\n").map(Vec::from).collect()
}

/// The input with an access token, as a word of its own, in place of its first marks.
pub fn with_secrets(input: &[u8]) -> Vec<u8> {
    let parts: Vec<_> = input.splitn(8, |byte| *byte == SECRET_MARK).collect();
    parts.join(format!(" ghp_{SECRET_BODY} ").as_bytes())
}

#[track_caller]
pub fn assert_no_secret(text: &str) {
    assert!(!text.contains(&SECRET_BODY[..17]), "a secret survived in {text}");
}
