//! What a command's output says: a pass, a failure, and what went wrong.

use ctxmgr_core::text;

/// Whether a line has a count above zero for one of the words, as in `2 failed` or `Failures: 2`.
fn counts(line: &str, names: &[&str]) -> bool {
    let words: Vec<&str> =
        line.split([' ', ',', ';', '\t']).filter(|word| !word.is_empty()).collect();
    let above_zero = |word: &str| word.parse::<u32>().is_ok_and(|count| count > 0);
    let is_name = |word: &str| {
        names.iter().any(|name| word.trim_end_matches(['.', ':']).eq_ignore_ascii_case(name))
    };
    let labelled = words.windows(2).any(|pair| pair[0].ends_with(':') && is_name(pair[0]));
    words.windows(2).any(|pair| match labelled {
        true => is_name(pair[0]) && above_zero(pair[1]),
        false => above_zero(pair[0]) && is_name(pair[1]),
    })
}

fn says_failure(line: &str) -> bool {
    const STARTS: [&str; 12] = [
        "error:",
        "error[",
        "FAIL",
        "--- FAIL",
        "not ok ",
        "npm ERR!",
        "npm error",
        "[ERROR]",
        "ERROR ",
        "error Command failed",
        "ELIFECYCLE",
        "panic:",
    ];
    const WITHIN: [&str; 10] = [
        "FAILED",
        "BUILD FAILURE",
        "Failed!",
        "error TS",
        ": error",
        ": *** ",
        "Test failed",
        "[build failed]",
        "ELIFECYCLE",
        "Failed to compile",
    ];
    let go_diagnostic = line.split_once(".go:").is_some_and(|(_, rest)| {
        rest.split(':').take(2).filter(|part| part.parse::<u32>().is_ok()).count() == 2
    });
    STARTS.iter().any(|start| line.starts_with(start))
        || WITHIN.iter().any(|mark| line.contains(mark))
        || line.strip_prefix("# fail ").is_some_and(|count| count != "0")
        || go_diagnostic
        || counts(line, &["failed", "failing", "failures", "error", "errors", "error(s)"])
}

fn says_pass(line: &str) -> bool {
    const MARKS: [&str; 7] = [
        "test result: ok",
        "BUILD SUCCESS",
        "Passed!",
        "Build succeeded",
        "Finished ",
        "# fail 0",
        "ests passed",
    ];
    MARKS.iter().any(|mark| line.contains(mark))
        || matches!(line.split_whitespace().next(), Some("ok" | "OK" | "PASS"))
        || counts(line, &["passed", "passing"])
}

pub fn plain_lines(output: &str) -> impl Iterator<Item = String> {
    let uncolour = |line: &str| {
        let mut pieces = line.split("\x1b[");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            text + piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |p| p.1)
        })
    };
    output.lines().map(move |line| uncolour(line).trim().to_owned()).filter(|line| !line.is_empty())
}

/// Whether the output shows a failure; `None` if it shows nothing either way.
pub(super) fn verdict(output: &str) -> Option<bool> {
    if plain_lines(output).any(|line| says_failure(&line)) {
        return Some(true);
    }
    plain_lines(output).any(|line| says_pass(&line)).then_some(false)
}

/// Whether the tests report a pass, and nothing that follows blames them.
pub(super) fn passed_before_the_end(output: &str) -> bool {
    let mut passed = false;
    for line in plain_lines(output) {
        let is_plain_error = line.starts_with("error:") && !line.contains("test");
        if says_failure(&line) && !(passed && is_plain_error) {
            return false;
        }
        passed |= says_pass(&line);
    }
    passed
}

/// The few lines of a failure's output that say what went wrong.
pub fn gist(output: &str) -> String {
    const LINES: usize = 5;
    let lines: Vec<String> =
        plain_lines(output).filter(|line| !line.starts_with("Exit code ")).collect();
    let telling = |line: &&String| {
        let lower = line.to_lowercase();
        let hints = ["assert", "panicked", "exception", "error:", "expected", "left:", "right:"];
        says_failure(line) || hints.iter().any(|hint| lower.contains(hint))
    };
    let mut chosen: Vec<&String> = lines.iter().filter(telling).take(LINES).collect();
    if chosen.is_empty() {
        chosen.extend(&lines[lines.len().saturating_sub(3)..]);
    }
    chosen.iter().map(|line| text::truncate(line, 160)).collect::<Vec<_>>().join("\n")
}
