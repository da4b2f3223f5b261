//! Tells one error from another, whatever the place, time and run that it occurred in.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use ctxmgr_core::ids;
use regex::Regex;

use crate::commands::plain_lines;

const TAIL_LINES: usize = 5;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Progress, totals, stack frames, quoted source and advice: these differ from run to run.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?xi-u)
        ^(exit\ code|exit\ status|test\ result:|tests?:|test\ suites:|test\ files
          |time:|duration|running\ |ran\ \d|compiling|checking|finished|download|warning|warn\b
          |note:|help:|=\ |-->|at\ |file\ "|traceback
          |failures:$|fail$|ok\b|pass\b|\d*\ *\||>|\d+:\ |make(\[\d+\])?:\ \*\*\*\ \[
          |found\ \d+\ error|error:\ (could\ not\ compile|aborting|test\ failed)
          |for\ more\ information|some\ errors\ have|=+\ (failures|errors)\ =+$)
        | \.\.\.\ (ok|ignored)$ | \ passed\b | \[\ *\d+%\]$ | complete\ log\ of\ this\ run
        | \b\d+\ (failed|failing|passing|errors?)\b | ^(?u:[✓✔])"#,
    )
});

/// A line that says what went wrong, or in which test.
static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u)
        error|exception|fail|fatal|panic|assert|expected|received|denied|refused|cannot|can't
        | could\ not|unable\ to|not\ found|no\ such|undefined|missing|invalid|timed\ out|err!
        | ^not\ ok
        | ^(left|right|actual|got|want):|^e\ |^\d+\)\ |^___+\ |^(?u:[●✕✗×])
        | ^[\w./-]+\.\w+:\d+(:\d+)?:\ ",
    )
});

/// What varies, in the order in which it is replaced.
static VARYING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        (
            r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d[:_]\d\d[:_]\d\d([.,_]\d+)?(Z|[+-]\d\d:?\d\d)?)?",
            "<time>",
        ),
        (r"(\b\d{1,3}(\.\d{1,3}){3}|localhost|\[::1?\]|::1)(:\d+)?", "<address>"),
        (r"([A-Za-z]:)?[\w./\\@~+-]*\.[A-Za-z]\w{0,5}(:\d+(:\d+)?|\(\d+, ?\d+\))", "<place>"),
        (r"[\w./-]*:\(\.[\w.]+\+0x[0-9a-f]+\)|\bcc\w{6}\.[os]\b", "<place>"),
        (r"\b\d\d?:\d\d:\d\d([.,]\d+)?", "<time>"),
        (r"([A-Za-z]:)?[\w.@~+-]*([/\\][\w.@~+-]+)*[/\\]([\w.@~+-]+)", "$3"),
        (r"(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{5,}\b", "<id>"),
        (r"\b(\d+[hm])*\d+(\.\d+)? ?(ns|us|ms|s|secs?|seconds?|min|minutes?)\b", "<duration>"),
        (r"(?i)\b(line|column|col|pid|process|port|thread|goroutine|worker|seed)[ :=#]+\d+", "$1"),
        (r"(?i)([_ -]id[ :=#]+)[\w-]*\d[\w-]*", "$1"),
        (r"' \(\d+\) panicked", "' panicked"),
        (r"^(not ok )?\d+\)? |\btmp[\w.]{6,}|[=_-]{3,}", ""),
    ]
    .map(|(text, replacement)| (pattern(&format!("(?-u){text}")), replacement))
    .into()
});

/// A package or header, whose folders are part of its name.
static IMPORTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?xi-u)
        \b(module|package|resolve|import)\ ['"`]?\w[\w.-]*(/[\w.-]+)+
        | [\ '"`]@[\w.-]+(/[\w.-]+)+
        | fatal\ error:\ '?\w[\w.-]*(/[\w.-]+)*/[\w-]+\.h"#,
    )
});

/// rustc heads every type error alike, and gives the types under the quoted source.
static TYPES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\|[ |_^-]*(expected [ -~]*, found [ -~]*)$"));

/// Python's errors that name nothing, and so read the same wherever they are raised.
static NAMELESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "^(AssertionError$|(Index|ZeroDivision|Recursion)Error:",
        "|TypeError: [ -~]*'?NoneType'? object)",
    ))
});

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[0-9A-Za-z]{6,}"));

/// A line that is no noise, with the plain lines of the output that it was made from.
#[derive(Clone)]
struct Line {
    text: String,
    sources: Vec<String>,
}

/// Returns a hash that identifies a failure's error, or `None` if it printed nothing to identify it
/// by.
pub fn of(command: &str, output: &str) -> Option<u64> {
    let (lines, is_vague) = identifying_lines(output);
    let normalised = lines.iter().map(|line| normalise(&line.text));
    let parts: BTreeSet<String> = normalised.chain(is_vague.then(|| command.to_owned())).collect();
    (!lines.is_empty()).then(|| hash(&Vec::from_iter(parts).join("\n")))?
}

/// Returns the plain lines of an output that [`of`] reads.
pub fn lines_read(output: &str) -> impl Iterator<Item = String> {
    identifying_lines(output).0.into_iter().flat_map(|line| line.sources)
}

/// Returns the lines that identify an error, and whether they do so only together with their
/// command, as a few words such as "build failed" do.
fn identifying_lines(output: &str) -> (Vec<Line>, bool) {
    let all = without_noise(output);
    let is_error_line = |at: &usize| {
        // A message often stands on the line below its heading.
        let heading = at.checked_sub(1).map(|above| &all[above].text);
        ERROR_LINE.is_match(&all[*at].text)
            || heading.is_some_and(|line| line.ends_with(':') && ERROR_LINE.is_match(line))
    };
    let mut lines: Vec<Line> =
        (0..all.len()).filter(is_error_line).map(|at| all[at].clone()).collect();
    let normalised: BTreeSet<String> = lines.iter().map(|line| normalise(&line.text)).collect();
    let is_vague = normalised.iter().map(|line| line.split(' ').count()).sum::<usize>() < 4;
    if is_vague {
        lines.extend_from_slice(&all[all.len().saturating_sub(TAIL_LINES)..]);
    }
    (lines, is_vague)
}

/// Returns a 48-bit hash, which is small enough to pass through any JSON reader unchanged.
pub fn hash(text: &str) -> Option<u64> {
    u64::from_str_radix(&ids::digest(text)[..12], 16).ok()
}

/// Drops the lines that vary from run to run. What distinguishes errors in a stack frame or under
/// quoted source is kept.
fn without_noise(output: &str) -> Vec<Line> {
    let mut frame = None;
    let keep = |line: String| {
        if line.starts_with("File \"") {
            frame = line.rsplit_once(", in ").map(|(_, name)| (name.to_owned(), line.clone()));
        }
        if let Some(types) = TYPES.captures(&line) {
            return Some(Line { text: types[1].to_owned(), sources: vec![line] });
        }
        match frame.take_if(|_| NAMELESS.is_match(&line)) {
            Some((function, frame)) => {
                Some(Line { text: format!("{line} (in {function})"), sources: vec![frame, line] })
            }
            None if NOISE.is_match(&line) => None,
            None => Some(Line { text: line.clone(), sources: vec![line] }),
        }
    };
    plain_lines(output).filter_map(keep).collect()
}

/// Replaces the times, addresses, paths and ids in a line, which differ between runs.
pub fn normalise(line: &str) -> String {
    let line = IMPORTED.replace_all(line, |found: &regex::Captures| found[0].replace('/', "|"));
    let line = VARYING.iter().fold(line.into_owned(), |line, (varying, replacement)| {
        varying.replace_all(&line, *replacement).into_owned()
    });
    let line = WORD.replace_all(&line, |found: &regex::Captures| match is_id(&found[0]) {
        true => "<id>".to_owned(),
        false => found[0].to_owned(),
    });
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Unlike a code such as `TS2304` or a name such as `sha256sum`, an id is long or keeps changing
/// between letters and digits.
fn is_id(word: &str) -> bool {
    let bytes = word.as_bytes();
    let switches =
        bytes.windows(2).filter(|p| p[0].is_ascii_digit() != p[1].is_ascii_digit()).count();
    let is_hex = bytes.iter().all(u8::is_ascii_hexdigit) && bytes.iter().any(u8::is_ascii_digit);
    switches >= 4 || (is_hex && (bytes.len() >= 8 || switches >= 2))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn hash(output: &str) -> u64 {
        of("run", output).unwrap()
    }

    #[test]
    fn circumstances_do_not_count() {
        for (one, other) in [
            (
                "src/a.ts(3,9): error TS2304: No name 'x'",
                "lib/b.ts(40,1): error TS2304: No name 'x'",
            ),
            (
                "Error: connect ECONNREFUSED 127.0.0.1:5432",
                "Error: connect ECONNREFUSED 10.0.0.2:61",
            ),
            ("error: no such file /tmp/a1/app.toml", "error: no such file /home/b/app.toml"),
            (
                "2026-01-02T03:04:05Z fatal: job 9f3a7c21 died",
                "2026-11-12T13:14:15Z fatal: job 00c0ffee died",
            ),
            (
                "m.c:(.text+0xa): undefined reference to `f'",
                "src/n.c:(.text.startup+0x1f): undefined reference to `f'",
            ),
            ("Error: Cannot find module './lib/cart'", "Error: Cannot find module '../cart'"),
            (
                "File \"a.py\", line 1, in load\nImportError: No module named 'x'",
                "File \"b.py\", line 2, in save\nImportError: No module named 'x'",
            ),
            ("--- FAIL: TestCart (0.01s)\nok  a 1s", "--- FAIL: TestCart (12.5s)"),
            ("FAILED t/a.py::test_x - KeyError\n1 failed in 2s", "FAILED a.py::test_x - KeyError"),
        ] {
            assert_eq!(hash(one), hash(other), "{one}");
        }
    }

    #[test]
    fn another_test_symbol_code_or_message_does() {
        for (output, from, to) in [
            ("a.ts(3,9): error TS2304: Cannot find name 'cart'", "cart", "tax"),
            ("a.ts(3,9): error TS2304: Cannot find name 'cart'", "2304", "2552"),
            ("Error: Cannot find module './lib/cart'", "cart", "tax"),
            ("Error: the request failed with status 404", "404", "500"),
            ("FAILED t/a.py::test_one - KeyError: 1", "test_one", "test_two"),
            ("thread 'a' panicked at src/a.rs:1:1:\nthe cart is empty", "empty", "full"),
            ("--- FAIL: TestCart (0s)\n  a_test.go:9: total was 3", "total", "tax"),
            ("Error: Cannot find module '@babel/core'", "babel", "angular"),
            ("a.go:3:2: no required module provides package a.org/one/log", "one", "two"),
            ("m.c:1:10: fatal error: curl/config.h: No such file or directory", "curl", "uv"),
            (
                "error[E0308]: mismatched types\n1 | let x: u32 = y;\n  |    \
                --- ^ expected `u32`, found `&str`",
                "&str",
                "f64",
            ),
            (
                "File \"m.py\", line 1, in load\n  d[0]\n\
                TypeError: 'NoneType' object is not subscriptable",
                "load",
                "render",
            ),
            ("the cart is empty", "cart", "basket"),
        ] {
            assert_ne!(hash(output), hash(&output.replace(from, to)), "{output}");
        }
        assert!(of("run", "Exit code 1\n").is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_place_never_counts(
            path in "(/[a-z]{1,8}){1,4}",
            line in 1..9999,
            rest in "[xyé :/.0-9]{0,30}",
        ) {
            let at = |place: String| hash(&format!("{place}: error: no member named {rest}"));
            prop_assert_eq!(at(format!("{path}.c:{line}:2")), at("a.c:1:1".into()));
        }
    }
}
