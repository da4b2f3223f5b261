//! Real prose and code, from the crates that this workspace depends on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use super::table::grouped;
use crate::support::Run;

/// Larger files are mostly generated tables.
const FILE_BYTES: usize = 100_000;
/// No crate may set the tone.
const CRATE_BYTES: usize = 400_000;

/// Both lists keep the order of their sources, so neighbours share a subject.
#[derive(Default)]
pub struct Corpus {
    pub sentences: Vec<String>,
    pub code: Vec<String>,
    crates: usize,
}

impl Corpus {
    pub fn gather() -> Self {
        let metadata = Run::new(Command::new(env!("CARGO")))
            .args(["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"])
            .dir(env!("CARGO_MANIFEST_DIR"))
            .json();
        let packages = metadata["packages"].as_array().unwrap().iter();
        let mut corpus = Self::default();
        for package in packages.filter(|package| !package["source"].is_null()) {
            let root = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
            corpus.add_crate(root);
        }
        let mut seen = HashSet::new();
        corpus.sentences.retain(|sentence| seen.insert(sentence.clone()));
        assert!(corpus.sentences.len() > 10_000, "too little text: {corpus}");
        corpus
    }

    fn add_crate(&mut self, root: &Path) {
        self.crates += 1;
        self.add_prose(fs::read_to_string(root.join("README.md")).unwrap_or_default().lines());
        let mut bytes = 0;
        for file in sources(&root.join("src")) {
            let text = fs::read_to_string(file).unwrap_or_default();
            if text.len() > FILE_BYTES {
                continue;
            }
            self.add_prose(text.lines().map(|line| comment(line).unwrap_or_default()));
            let code = text.lines().filter(|line| line.len() < 160 && comment(line).is_none());
            self.code.extend(code.map(String::from));
            bytes += text.len();
            if bytes > CRATE_BYTES {
                break;
            }
        }
    }

    fn add_prose<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        let (mut paragraph, mut is_fenced) = (String::new(), false);
        for line in lines.map(str::trim).chain([""]) {
            is_fenced ^= line.starts_with("```");
            if !is_fenced && !line.is_empty() && !line.starts_with(['#', '|', '<']) {
                paragraph.extend([line, " "]);
            } else if !paragraph.is_empty() {
                let sentences = paragraph.split_inclusive(". ").map(str::trim);
                self.sentences.extend(sentences.filter(|s| is_sentence(s)).map(String::from));
                paragraph.clear();
            }
        }
    }
}

impl fmt::Display for Corpus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let prose = self.sentences.join(" ").to_lowercase();
        let words: HashSet<&str> = prose.split(|c: char| !c.is_alphabetic()).collect();
        let [sentences, words, code] =
            [self.sentences.len(), words.len(), self.code.len()].map(|n| grouped(n as f64));
        write!(out, "{sentences} sentences with {words} different words, ")?;
        write!(out, "and {code} lines of code, from {} crates", self.crates)
    }
}

fn comment(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix("//")?.trim_start_matches(['/', '!']))
}

fn is_sentence(text: &str) -> bool {
    (6..=45).contains(&text.split(' ').count())
        && text.starts_with(char::is_uppercase)
        && text.ends_with('.')
        && !text.contains("://")
}

fn sources(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return Vec::from_iter(path.extension().filter(|end| *end == "rs").map(|_| path.into()));
    };
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| sources(path)).collect()
}
