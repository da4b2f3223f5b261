//! What kind of command ran, and whether it really passed.

mod output;

use std::path::Path;

use ctxmgr_core::api::EntryType;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::text;

use super::shell::{self, Simple, program};
pub use output::{gist, plain_lines};
use output::{passed_before_the_end, verdict};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
enum Purpose {
    Other,
    Build,
    Test,
}

pub struct Run<'a> {
    pub command: &'a str,
    pub output: &'a str,
    /// `None` when the host's report cannot be relied on.
    pub failed: Option<bool>,
    pub cwd: &'a Path,
    /// What folders are named relative to.
    pub root: &'a Path,
}

/// The entry's type, and a key that is the same however the command was dressed up.
pub fn judge(run: &Run) -> (EntryType, String) {
    let commands = shell::split(run.command);
    let main = commands.iter().enumerate().max_by_key(|(_, command)| purpose(&command.words));
    let (main, purpose) =
        main.map_or((0, Purpose::Other), |(at, command)| (at, purpose(&command.words)));
    let chosen = if purpose == Purpose::Other { &commands[..] } else { &commands[..=main] };
    let key = key(run, chosen, purpose != Purpose::Other);

    // In `cargo test && git push`, the push can fail too.
    let only_followed =
        purpose == Purpose::Test && commands[main + 1..].iter().any(|later| !is_look(later));
    if only_followed && run.failed == Some(true) && passed_before_the_end(run.output) {
        return (EntryType::BashFailure, self::key(run, &commands, false));
    }
    let masked = purpose != Purpose::Other && commands[main].masked;
    let failed = match run.failed {
        Some(failed) if !masked => Some(failed),
        _ if purpose == Purpose::Other => Some(false),
        _ => verdict(run.output).or(match run.failed {
            Some(true) => Some(true),
            // A build that goes well often says nothing; a test run always says something.
            _ => (purpose == Purpose::Build || !masked).then_some(false),
        }),
    };
    let kind = match (purpose, failed) {
        (Purpose::Test, Some(true)) => EntryType::TestFail,
        (Purpose::Test, Some(false)) => EntryType::TestPass,
        (Purpose::Build, Some(true)) => EntryType::BuildFailure,
        (Purpose::Build, Some(false)) => EntryType::BuildSuccess,
        (_, Some(true)) => EntryType::BashFailure,
        (_, Some(false)) => EntryType::BashSuccess,
        // With the outcome unknown, this run must not count as the pass that clears a failure.
        (_, None) => return (EntryType::BashSuccess, String::new()),
    };
    (kind, key)
}

fn key(run: &Run, commands: &[Simple], last_only: bool) -> String {
    let mut folder = run.cwd.to_owned();
    let mut parts = Vec::new();
    for command in commands {
        match &command.words[..] {
            // A host whose shell keeps its folder reports the one after the `cd`.
            [cd, to] if cd == "cd" && !folder.ends_with(to) => folder = real_path(&folder.join(to)),
            [cd, ..] if cd == "cd" => {}
            words if last_only => parts.push(essential(words).join(" ")),
            words => parts.push(words.join(" ")),
        }
    }
    let words = if last_only { parts.pop().unwrap_or_default() } else { parts.join("; ") };
    let words = text::one_line(&words, 300);
    match folder.strip_prefix(run.root).unwrap_or(&folder).to_string_lossy().as_ref() {
        "" => words,
        folder => format!("{folder}: {words}"),
    }
}

/// A test's or build's words, without those that change only how it reports or when it stops.
fn essential(words: &[String]) -> Vec<&str> {
    const REPORTING: [&str; 10] = [
        "-v",
        "-vv",
        "--verbose",
        "-q",
        "--quiet",
        "--silent",
        "--nocapture",
        "--no-fail-fast",
        "--no-color",
        "--exitfirst",
    ];
    let name = program(&words[0]);
    let is_idle = |at: usize, word: &str| match word {
        "run" => at == 1 && matches!(name, "npm" | "pnpm" | "yarn"),
        "-x" | "-s" => name == "pytest",
        _ => REPORTING.contains(&word) || word.starts_with("--color=") || word.starts_with("--tb="),
    };
    let mut kept: Vec<&str> = words
        .iter()
        .enumerate()
        .filter(|(at, word)| !is_idle(*at, word))
        .map(|(_, word)| word.as_str())
        .collect();
    kept.pop_if(|last| *last == "--");
    kept
}

/// Whether a pass settles a failure: it is the same command, or all of the tests that it was part of.
pub fn settles(pass: (EntryType, &str), failed_key: &str) -> bool {
    let (kind, key) = pass;
    // An option or a recursive pattern may widen a run; a plain name narrows it.
    let is_name = |word: &str| !word.starts_with('-') && !word.contains("...");
    let extra = failed_key.strip_prefix(key).and_then(|rest| rest.strip_prefix(' '));
    let narrowed = extra.is_some_and(|words| words.split(' ').all(is_name));
    !key.is_empty() && (key == failed_key || (kind == EntryType::TestPass && narrowed))
}

fn purpose(words: &[String]) -> Purpose {
    let Some((name, rest)) = words.split_first() else { return Purpose::Other };
    let mut operands = Vec::new();
    let mut rest = rest.iter().map(String::as_str).take_while(|word| *word != "--");
    while let Some(word) = rest.next() {
        match word {
            "--version" | "--help" | "-h" | "--init" => return Purpose::Other,
            "--no-run" => return Purpose::Build,
            "-C" | "-x" | "--dir" | "--cwd" | "--prefix" | "--filter" | "-F" | "--workspace"
            | "workspace" => drop(rest.next()),
            "--test" if program(name) == "node" => return Purpose::Test,
            _ if word.starts_with(['-', '+'])
                || word.contains('=')
                || matches!(word, "run" | "run-script") => {}
            _ => operands.push(word),
        }
    }
    let first = operands.first().copied().unwrap_or_default();
    let any_target = || operands.iter().map(|target| named(target)).max().unwrap_or(Purpose::Other);
    match program(name) {
        "pytest" | "py.test" | "unittest" | "tox" | "nox" | "jest" | "vitest" | "mocha"
        | "rspec" | "phpunit" | "ctest" => Purpose::Test,
        "tsc" | "vue-tsc" | "msbuild" | "ninja" | "javac" | "rustc" => Purpose::Build,
        "cargo" if matches!(first, "nextest" | "t") => Purpose::Test,
        "cargo" if matches!(first, "check" | "clippy" | "b" | "c") => Purpose::Build,
        "go" if first == "vet" => Purpose::Build,
        "dotnet" if first == "publish" => Purpose::Build,
        "npm" | "pnpm" | "yarn" | "bun" if first == "t" => Purpose::Test,
        "npm" | "pnpm" | "yarn" | "bun" if first.ends_with("jest") || first == "vitest" => {
            Purpose::Test
        }
        "cargo" | "go" | "dotnet" if words.get(1).is_some_and(|word| word == "run") => {
            Purpose::Other
        }
        "cargo" | "go" | "dotnet" | "npm" | "pnpm" | "yarn" | "bun" | "deno" | "swift"
        | "playwright" | "vite" | "next" | "just" => named(first),
        "make" | "gmake" | "gradle" | "gradlew" | "mvn" | "mvnw" => {
            let does = |names: &[&str]| operands.iter().any(|target| names.contains(target));
            let only_jobs = operands.iter().all(|word| word.parse::<u32>().is_ok());
            match any_target() {
                _ if does(&["check", "verify"]) => Purpose::Test,
                Purpose::Other if only_jobs || does(&["all", "install", "package", "jar"]) => {
                    Purpose::Build
                }
                purpose => purpose,
            }
        }
        _ => Purpose::Other,
    }
}

/// By a script's or target's name, such as `test:unit` or `:app:assembleDebug`.
fn named(target: &str) -> Purpose {
    let parts = || target.split([':', '-', '_']);
    let starts =
        |names: &[&str]| parts().any(|part| names.iter().any(|name| part.starts_with(name)));
    if starts(&["build", "compile", "assemble", "typecheck", "tsc"]) {
        Purpose::Build
    } else if starts(&["test"]) || target.ends_with("Test") {
        Purpose::Test
    } else {
        Purpose::Other
    }
}

/// Looking around is neither progress nor a problem.
pub fn only_looks(command: &str) -> bool {
    shell::split(command).iter().all(is_look)
}

fn is_look(command: &Simple) -> bool {
    let second = command.words.get(1).map_or("", String::as_str);
    match program(&command.words[0]) {
        "git" => matches!(
            second,
            "status" | "diff" | "log" | "show" | "blame" | "grep" | "ls-files" | "rev-parse"
        ),
        "sed" => second == "-n",
        name => matches!(
            name,
            "ls" | "cat"
                | "head"
                | "tail"
                | "grep"
                | "rg"
                | "find"
                | "fd"
                | "wc"
                | "pwd"
                | "cd"
                | "echo"
                | "which"
                | "tree"
                | "stat"
                | "file"
                | "sort"
                | "test"
                | "["
                | "sleep"
                | "true"
                | "diff"
        ),
    }
}

pub fn commits(command: &str) -> bool {
    shell::split(command)
        .iter()
        .any(|c| program(&c.words[0]) == "git" && c.words.iter().any(|w| w == "commit"))
}

#[cfg(test)]
mod tests {
    use ctxmgr_core::api::EntryType::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn judged(command: &str, output: &str, failed: bool) -> (EntryType, String) {
        let root = Path::new("/no/shop");
        judge(&Run { command, output, failed: Some(failed), cwd: root, root })
    }

    #[test]
    fn tools_are_recognised() {
        let tests = "cargo +nightly test -p a|cargo nextest run|npm test|npm run test:unit|pnpm --filter web test|\
            yarn jest|python3 -m pytest -x|uv run pytest|go test ./...|make -C lib check|./gradlew :app:test|\
            mvn -q verify|dotnet test|npx vitest run|cargo build && cargo test|bash -lc 'go test'|node --test";
        let builds = "cargo build --release|cargo test --no-run|npm run build|yarn build|go build ./...|make -j 4|\
            gradle build -x test|mvn package -DskipTests|dotnet build|npx tsc --noEmit|node_modules/.bin/tsc";
        let others = "echo cargo test|git commit -m 'npm test; make'|cat pytest.ini|npm install jest|make clean|\
            cargo run test|tsc --version|cat <<EOF\ncargo test\nEOF|ls # make|test -f x";
        for (commands, kinds) in [
            (tests, [TestPass, TestFail]),
            (builds, [BuildSuccess, BuildFailure]),
            (others, [BashSuccess, BashFailure]),
        ] {
            for command in commands.split('|') {
                assert_eq!(
                    [false, true].map(|failed| judged(command, "", failed).0),
                    kinds,
                    "{command}"
                );
            }
        }
    }

    #[test]
    fn a_hidden_exit_code_is_read_from_the_output() {
        for (command, output, kind) in [
            ("cargo test 2>&1 | tail", "test result: FAILED. 1 passed; 2 failed;", TestFail),
            (
                "cargo test | tail",
                "test error::a ... ok\ntest result: ok. 3 passed; 0 failed; 1 ignored",
                TestPass,
            ),
            ("pytest || true", "=== \x1b[31m1 failed\x1b[0m, 2 passed in 0.1s ===", TestFail),
            ("npm test; echo done", "Tests:       1 failed, 3 passed, 4 total", TestFail),
            ("go test | tee log", "ok  \tshop/cart\t0.01s", TestPass),
            ("go build ./... | head", "./a.go:3:2: undefined: x", BuildFailure),
            ("mvn test | tail", "Tests run: 5, Failures: 0, Errors: 0\nBUILD SUCCESS", TestPass),
            ("dotnet test | tail", "Passed! - Failed:     0, Passed:     5", TestPass),
            ("tsc | head", "a.ts(1,1): error TS2304: no", BuildFailure),
            ("tsc | head", "", BuildSuccess),
            ("make | tail", "make: *** [all] Error 2", BuildFailure),
            ("cargo test >/dev/null; echo done", "done", BashSuccess),
            ("cargo test &&\n echo fine", "error: expected by a test", TestPass),
        ] {
            assert_eq!(judged(command, output, false).0, kind, "{command}: {output}");
        }
    }

    #[test]
    fn the_key_ignores_dressing_but_not_the_folder() {
        for command in [
            "RUST_LOG=\"a b\" timeout 60 cargo  test cart 2>&1 | tail -5",
            "cd /no/shop && export X=1 && (time cargo test cart)",
            "T='cargo test'; $T cart > out.txt",
        ] {
            assert_eq!(judged(command, "", true).1, "cargo test cart", "{command}");
        }
        assert_eq!(judged("cd web && npm test", "", true).1, "web: npm test");
        assert!(settles((TestPass, "cargo test"), "cargo test cart"));
        assert!(!settles((TestPass, "cargo test cart"), "cargo test"));
        assert!(!settles((TestPass, "cargo test"), "cargo test --workspace"));
        assert!(!settles((TestPass, "go test"), "go test ./..."));
        for (dressed, plain) in [
            ("npm run test", "npm test"),
            ("pytest -xyz -v -x", "pytest -xyz"),
            ("cargo test -- --nocapture", "cargo test"),
        ] {
            assert_eq!(judged(dressed, "", true).1, plain);
        }
    }

    #[test]
    fn a_later_commands_failure_is_not_the_tests() {
        let passed = "test result: ok. 3 passed; 0 failed";
        let kind =
            |rest: &str| judged("cargo test && git push", &format!("{passed}\n{rest}"), true).0;
        assert_eq!(kind("error: failed to push some refs"), BashFailure);
        assert_eq!(kind("error: test failed, to rerun pass `--lib`"), TestFail);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_test_run_is_found_before_any_text(rest in "[a-cé $=<>&|;()'\"\\\\\n#-]{0,60}") {
            prop_assert_eq!(judged(&format!("pytest && {rest}"), "1 failed", true).0, TestFail);
        }
    }
}
