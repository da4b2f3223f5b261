//! What a command's output says: a pass, a failure, and what went wrong.

use std::sync::LazyLock;

use ctxmgr_core::event::ToolCall;
use ctxmgr_core::text;
use regex::bytes::{Regex, RegexBuilder};

use super::gap::Gap;

/// A pattern for one line, written with free spacing. Its classes are ASCII, which keeps it small.
pub struct Pattern(Regex);

impl Pattern {
    /// Compiles a pattern, and panics if it is invalid.
    pub fn new(text: &str) -> Self {
        let built = RegexBuilder::new(text).unicode(false).ignore_whitespace(true).build();
        Self(built.expect("a valid pattern"))
    }

    /// Returns whether the pattern matches anywhere in the line.
    pub fn is_in(&self, line: &str) -> bool {
        self.0.is_match(line.as_bytes())
    }

    /// Returns the first group that took part in a match.
    pub fn part(&self, line: &str) -> Option<String> {
        let groups = self.is_in(line).then(|| self.0.captures(line.as_bytes()))??;
        let group = groups.iter().skip(1).flatten().next()?;
        Some(String::from_utf8_lossy(group.as_bytes()).into_owned())
    }
}

macro_rules! signs {
    ($($(#[$doc:meta])* $name:ident = $text:literal;)*) => {
        $($(#[$doc])* pub static $name: LazyLock<Pattern> = LazyLock::new(|| Pattern::new($text));)*
    };
}

signs! {
    /// A test runner's own report of a failure, which a passing test would hardly log.
    TESTS_FAILED = r"^(---\ FAIL|FAIL\b|FAILED\b|FAILURES!|Failed!|not\ ok\ |\(fail\)
        |error:\ test\ (run\ )?failed) | ^(test\ .*|\w+\ >\ .*)\ FAILED$ | ^test\ result:\ FAILED
        | ^(\#|ℹ)\ fail\ [1-9] | ^ERROR\ \S+\.py\b | ^(=+\ |\d+%?\ |Tests?\b|Summary
        |Executed\ ).*\b[1-9]\d*\ (tests?\ )?(failed|failing|failures?|errors?)\b($|[^:])
        | ^[1-9]\d*\ (tests?\ )?(failed|failing|fail)\b | \b(Failures|Errors|Failed):\ +[1-9]
        | \*\*\ TEST\ FAILED | Some\ tests\ failed | ^//\S+\ +FAILED | ^rspec\ \./ | ^✘\ Test";
    /// A compiler's, linter's or formatter's finding.
    FINDING = r"^[\w.@/\\:~-]+\.\w+(:\d+:\d+:\ ([^wn]|w[^a]|wa[^r]|n[^o]|no[^t]|not[^e])
        |:\d+:\ (fatal\ )?error)
        | \):\ error\ | \berror\ TS\d | ^error\[ | ^error:\ (could\ not\ compile|aborting|linking)
        | ^\[ERROR\]\ \S+:\[?\d | COMPILATION\ ERROR | ^e:\ \S+\.kt
        | ^\d+:\d+\ +error\ | \([1-9]\d*\ errors?, | ^[1-9]\d*\ (issues?:|errors?\b|Error\(s\))
        | ^\[?(Found|ERROR\]\ Found)\ [1-9]\d*\ errors? | \b[1-9]\d*\ offenses?\ detected
        | ^[Ww]ould\ reformat | Code\ style\ issues | ^Diff\ in\ | Failed\ to\ compile
        | ^error\ during\ build | ^Build\ FAILED | \*\*\ BUILD\ FAILED | CompileError
        | undefined\ reference\ to | \.{5}Failed$ | ^In\ \S+\ line\ \d+:$";
    /// A runner's report that a task failed.
    TASK_FAILED = r"ERROR\ task\ failed | ^g?make(\[\d+\])?:\ \*\*\*\ | ^npm\ (ERR!|error)
        | ELIFECYCLE | ERR_PNPM_RECURSIVE | ^error\ Command\ failed
        | ^error:\ ([Rr]ecipe|script)\ .*\ (failed|exited) | Failed\ to\ run\ task | ^rake\ aborted
        | run\ failed:\ command | BUILD\ FAIL(ED|URE) | Execution\ failed\ for\ task
        | ^ninja:\ build\ stopped | Running\ targets?\ .*\ failed | evaluation\ failed\ :\(";
    /// Something went wrong, in whatever program.
    ERROR = r"^(error|Error|ERROR|fatal|panic)[:\ ] | ^\[ERROR\] | :\ error\b | ^Traceback\ \(most
        | ^\w+(Error|Exception):";
    /// The total of a test run that passed.
    TESTS_PASSED = r"^test\ result:\ ok | ^(OK|PASS)$ | ^OK\ \( | ^Passed! | ^(\#|ℹ)\ fail\ 0
        | [Tt]ests\ passed | ^(=+\ |\d+\ |Tests?\b|Summary|ok\ \|).*\b(passed|passing)\b
        | \b0\ (failures|fail)\b | Failures:\ 0 | \*\*\ TEST\ SUCCEEDED | BUILD\ SUCCESS
        | \btests?\ pass(es)?\.$ | congratulations\ :\) | Test\ run\ with\ .*\ passed";
    /// One test, file or package that passed.
    SOME_PASSED = r"^(ok\s|PASS\s|---\ PASS|✓|✔) | \.\.\.\ ok$ | \ PASSED\b";
    /// A build's or linter's report that it found nothing wrong.
    CLEAN = r"^0\ (issues|errors|Error\(s\)) | ^Finished\ .*target\(s\) | ^Finished$ | BUILD\ SUCCE
        | Build\ (succeeded|complete) | All\ checks\ passed
        | (?i:no\ (issues|offenses|errors|eslint\ warnings)) | Found\ 0\ (errors|warnings\ and\ 0)
        | [Cc]ompiled\ successfully | \b[Bb]uilt\ (in\ \d|target) | All\ matched\ files\ use
        | already\ formatted | would\ be\ left\ unchanged | \(0\ errors, | No\ fixes\ applied\.$";
    /// What a runner prints around a tool that itself says nothing.
    RUNNER_NOISE = r"^[$>+]\ | ^(Finished|Done)\ in\ | ^yarn\ run\ | ^g?make(\[\d+\])?:\ (Entering
        |Leaving|Nothing) | ^(npm\ )?(warn|WARN|notice)\b | ^Shell\ cwd\ was\ reset
        | ^\(Bash\ completed\ with\ no\ output | ^\w+:\ (true|false)$";
    /// A package or binary that had no test to run.
    NONE_RAN = r"no\ tests\ to\ run | \[no\ test\ files\] | \b0\ passed | ^(=+\ )?no\ tests\ ran
        | ^Ran\ 0\ tests";
    /// The tool, its task, its folder or one of its options is not there.
    NOT_STARTED = r"command\ not\ found | :\ not\ found$ | is\ not\ recognized\ as
        | \bcd:.*(?i:no\ such\ file|can't\ cd) | ^(\(eval\)|zsh|(/bin/)?bash
        |sh):.*(?i:no\ such\ file|permission\ denied|syntax\ error|no\ matches|parse\ error)
        | (?i:missing\ script|no\ task\ .*found|task\ .*(not\ found|does\ not\ exist)
        |command\ .*not\ found|script\ not\ found) | does\ not\ contain\ recipe
        | No\ rule\ to\ make\ target\ .[\w:-]+.\.\ +Stop | no\ makefile\ found
        | Don't\ know\ how\ to\ build | could\ not\ find\ `Cargo | did\ not\ match\ any\ packages
        | no\ (test|bin|library)\ targets?\ (named|found) | no\ such\ command
        | directory\ not\ found | ^no\ Go\ files | matched\ no\ packages
        | cannot\ find\ main\ module | does\ not\ contain\ main\ module
        | build\ constraints\ exclude\ all | go\.mod\ file\ not\ found | ENOENT.*package\.json
        | ERR_PNPM_NO_ | MSB100[39] | (?i:no\ tests?\ (files\ )?(were\ )?(found|ran))
        | ^ERROR:\ not\ found: | No\ files\ matching | Failed\ to\ spawn
        | ^\S*python[\d.]*(\.exe)?:\ No\ module\ named | could\ not\ determine\ executable
        | no\ POM\ in\ this\ directory
        | (?i:(unknown|unrecognized|unexpected|invalid)\ (flag|option|argument|command))
        | flag\ provided\ but\ not | parallel\ golangci-lint\ is\ running | failed\ in\ sandbox";
    /// A host's words for a call that it stopped, or never began.
    STOPPED = r"(?i)^(<\w+>)?\[?(error:\ )?(the\ )?(command\ (timed\ out
        |was\ (automatically\ )?(interrupted|cancell?ed|killed|aborted)) | request\ interrupted
        |interrupted\ by\ user|sibling\ tool\ call|cancell?ed:\ parallel|aborted\ by\ user|\^C$
        |timeout$ | (exec\ )?command\ rejected|user\ (doesn't\ want|rejected|denied|chose\ to\ skip
        |cancell?ed)|permission\ to\ use\b | command\ (is\ )?running\ in\ (the\ )?background
        |process\ running\ with\ session|.*was\ moved\ to\ the\ background)";
    /// A runner's label before each line of a task, such as `[lint]` or `web:test:`.
    LABEL = r"^((?:task:\ )?\[[a-z][\w:.-]*\]\ +|[\w@/-]+:(?:test|lint|build
        |typecheck)[\w:-]*:\ +)";
    /// An exit code in a host's message.
    REPORTED_CODE = r"(?i)^(?:error:\ )?(?:(?:command|process)\ (?:failed
        |exited)\ with\ )?(?:exit\ )?(?:code|status):?\ (\d{1,3})\b";
    /// An exit code that the line printed itself.
    PRINTED_CODE = r"(?i)^(?:[\w\ -]*(?:exit|status|code|rc)[\w\ ]*?[:=\ ]\ *)?(\d{1,3})$";
}

/// The lines of an output, each with and without its runner's label.
pub struct Output(Vec<(String, usize)>);

impl Output {
    /// Splits output into lines without colours, leaving out the host's line with the exit code.
    pub fn new(text: &str) -> Self {
        let lines = plain_lines(text).filter(|line| !line.starts_with("Exit code "));
        let labelled = |line: String| {
            let label = LABEL.part(&line).map_or(0, |label| label.len());
            (line, label)
        };
        Self(lines.map(labelled).collect())
    }

    /// Returns the lines without their labels.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(|(line, label)| line[*label..].trim_start())
    }

    /// Returns whether any line matches a pattern.
    pub fn has(&self, sign: &Pattern) -> bool {
        self.lines().any(|line| sign.is_in(line))
    }

    /// Returns the lines that match a pattern, with their labels.
    pub fn with<'a>(&'a self, sign: &'a Pattern) -> impl Iterator<Item = &'a str> {
        let found = self.0.iter().filter(|(line, label)| sign.is_in(&line[*label..]));
        found.map(|(line, _)| line.as_str())
    }
}

/// Returns a call's exit code. If the host gives none for a failure, it is read from the message.
pub fn exit_code(call: &ToolCall) -> Option<i32> {
    let reported = || REPORTED_CODE.part(call.output.lines().next()?)?.parse().ok();
    call.exit_code.or_else(|| call.failed.then(reported)?)
}

/// Returns whether a call was refused, interrupted, timed out or left running.
pub fn was_cut_short(call: &ToolCall) -> bool {
    // `timeout` exits with 124, and the others are the signals that end a process from outside.
    let was_stopped =
        exit_code(call).is_some_and(|code| code < 0 || [124, 130, 137, 143].contains(&code));
    was_stopped || stop_line(call).is_some()
}

/// Returns the line in which the host says that it stopped a call, or never began it.
pub fn stop_line(call: &ToolCall) -> Option<&str> {
    let mut lines = call.output.lines().map(str::trim).filter(|line| !line.is_empty());
    let ends = [lines.next(), lines.next(), lines.next_back()];
    ends.into_iter().flatten().find(|line| call.exit_code != Some(0) && STOPPED.is_in(line))
}

/// Returns the plain lines that are not blank and do not stand for omitted ones.
pub fn plain_lines(output: &str) -> impl Iterator<Item = String> {
    output.lines().map(plain_line).filter(|line| !line.is_empty() && Gap::parse(line).is_none())
}

/// Returns a line trimmed and without colour codes.
pub fn plain_line(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let start = pieces.next().unwrap_or_default().to_owned();
    let plain = pieces.fold(start, |text, piece| {
        text + piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |p| p.1)
    });
    plain.trim().to_owned()
}

/// Returns a plain line without its runner's label.
pub fn without_label(line: &str) -> &str {
    line[LABEL.part(line).map_or(0, |label| label.len())..].trim_start()
}

/// Returns whether a line is only the name of a Go file, as Go's formatters print them.
pub fn is_go_file(line: &str) -> bool {
    line.ends_with(".go") && !line.contains(' ')
}

/// Returns the few lines of a failure's output that say what went wrong.
pub fn gist(output: &str) -> String {
    let output = Output::new(output);
    let lines = gist_lines(&output).into_iter().map(|line| text::truncate(line, 160));
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns the whole lines of the [`gist`]: the error lines, or else the last three.
pub fn gist_lines(output: &Output) -> Vec<&str> {
    let mut chosen = error_lines(output);
    if chosen.is_empty() {
        let rest = output.lines().rev().filter(|it| !SOME_PASSED.is_in(it) && !NONE_RAN.is_in(it));
        chosen.extend(rest.take(3));
        chosen.reverse();
    }
    chosen
}

/// Returns the first few lines that read as errors.
pub fn error_lines(output: &Output) -> Vec<&str> {
    const LINES: usize = 5;
    const HINTS: [&str; 7] =
        ["assert", "panicked", "exception", "error:", "expected", "left:", "right:"];
    let is_informative = |line: &&str| {
        let lower = line.to_lowercase();
        let is_bare = *line == "FAIL" || TASK_FAILED.is_in(line) || SOME_PASSED.is_in(line);
        let has_sign = [&TESTS_FAILED, &FINDING, &ERROR].iter().any(|sign| sign.is_in(line));
        !is_bare && (has_sign || HINTS.iter().any(|hint| lower.contains(hint)))
    };
    output.lines().filter(is_informative).take(LINES).collect()
}
