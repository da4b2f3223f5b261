//! Reads from a check's output which tests, files and tools it was about.

use std::sync::LazyLock;

use ctxmgr_core::text::truncate;

use super::output::{Output, Pattern};
use super::ran::{Ecosystem, Named, Purpose};
use super::tools;
use crate::shell;

const MAX_NAMED: usize = 16;

static TEST: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r"^---\ FAIL:\ ([^\s/]+) | ^test\ (\S+)\ \.\.\.\ FAILED | ^----\ (\S+)\ stdout\ ----
        | ^FAIL\ \[.*\]\ .*\ (\S+)$ | ^(?:FAILED|ERROR)\ \S+::([^\s\[]+) | ^FAILED\ (test\w+)
        | ^(?:FAIL|ERROR):\ (test\w+)\ \( | ^●\ (.+\ ›\ .+) | ^FAIL\ .*?\ >\ (.+) | ^\(fail\)\ (.+)
        | ^(\w+\ >\ .+)\ FAILED$ | ^Failed\ ([\w.]+)\ \[ | ^rspec\ \S+\ \#\ (.+)
        | ^\d+\)\ (test\ .+|\S+::\w+) | ^\d+\ -\ (\S+)\ \(Failed\) | ^\[ERROR\]\ +(\w+\.\w+):\d",
    )
});

static TEST_PLACE: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r"^FAIL\s+([\w.@/-]*[./][\w.@/-]+|[\w-]+)(?:\s|$) | ^(?:FAILED|ERROR)\ (\S+?\.py)\b
        | ^rspec\ ([^\s:]+):\d | ^(test/\S+_test\.exs):\d+$",
    )
});

static SOURCE_PLACE: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r"^([\w.@/\\-]+\.\w+)(?::\d+:\d+:\ |:\d+:\ error|\(\d+,\d+\):\ error|:\d+:\d+\ -\ error)
        | ^-->\ ([^\s:]+):\d",
    )
});

static UNBUILT: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r"\[build\ failed\] | ^error:\ could\ not\ compile | COMPILATION\ ERROR
        | Compilation\ (failed|error) | CompileError",
    )
});

/// What a runner prints before the command that it runs.
static ECHO: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(r"^[$>+]\ (.+)"));

/// Returns the tests and files that the output names as failing.
pub fn failing(output: &Output, purpose: Purpose) -> Named {
    let all = |pattern: &Pattern| {
        let mut found: Vec<String> = output.lines().filter_map(|it| pattern.part(it)).collect();
        found.sort();
        found.dedup();
        if found.len() > MAX_NAMED {
            found.clear();
        }
        found.iter().map(|name| truncate(name, 200)).collect::<Vec<_>>()
    };
    let tests = if purpose >= Purpose::Test { all(&TEST) } else { Vec::new() };
    let is_unbuilt = purpose >= Purpose::Test && tests.is_empty() && output.has(&UNBUILT);
    let places =
        all(if purpose >= Purpose::Test && !is_unbuilt { &TEST_PLACE } else { &SOURCE_PLACE });
    Named { places, tests, is_unbuilt }
}

/// Returns the known tools that a runner says it ran, with what each is for.
pub fn tools_run(output: &Output) -> Vec<(String, Purpose, Option<Ecosystem>)> {
    let found = tool_lines(output).flat_map(tools_in);
    let mut tools: Vec<_> = found
        .map(|it| (it.check.tool, it.check.purpose, it.check.ecosystem))
        .take(MAX_NAMED)
        .collect();
    tools.dedup();
    tools
}

/// Returns the lines in which a runner echoes the command of a known tool.
pub fn tool_lines(output: &Output) -> impl Iterator<Item = &str> {
    let echoed = output.lines().filter(|line| ECHO.is_in(line)).take(MAX_NAMED);
    // Make prints its commands bare, so only the first line is taken for one.
    let first = output.lines().take(1).filter(|line| !ECHO.is_in(line));
    echoed.chain(first).filter(|line| !tools_in(line).is_empty())
}

fn tools_in(line: &str) -> Vec<tools::Found> {
    let commands = shell::split(&ECHO.part(line).unwrap_or_else(|| line.to_owned()));
    commands.iter().filter_map(|command| tools::tool(&command.words, "")).collect()
}

/// Returns whether [`failing`] reads this line.
pub fn names_failure(line: &str) -> bool {
    [&TEST, &TEST_PLACE, &SOURCE_PLACE, &UNBUILT].iter().any(|pattern| pattern.is_in(line))
}

/// Returns the ecosystem of the files, if they all belong to the same one.
pub fn ecosystem_of(places: &[String]) -> Option<Ecosystem> {
    let of = |place: &String| match place.rsplit_once('.')?.1 {
        "go" => Some(Ecosystem::Go),
        "rs" => Some(Ecosystem::Rust),
        "py" => Some(Ecosystem::Python),
        "rb" => Some(Ecosystem::Ruby),
        "js" | "jsx" | "ts" | "tsx" | "mjs" | "vue" => Some(Ecosystem::Js),
        _ => None,
    };
    let first = of(places.first()?);
    first.filter(|_| places.iter().all(|place| of(place) == first))
}
