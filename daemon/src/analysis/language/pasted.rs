//! Separates the sentences of a prompt from the logs, code and quotations pasted around them.

use super::markdown::marker;
use super::vocabulary::{ASKS, Words};
use crate::analysis::terms::{self, Form};

/// Programs do not write these.
const PERSONAL: &str = "i, i'm, i'd, i've, we, let's, lets, can you, could you, me, my, why, pls";
const ERRORS: [&str; 5] = ["error", "exception", "panic", "fail", "fatal"];

/// A prompt's lines, divided into what was typed and what was pasted.
pub struct Sorted<'a> {
    pub typed: Vec<&'a str>,
    /// The pasted line that says most: the first error, or else the first line.
    pub sample: Option<&'a str>,
    pub has_quotation: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Typed,
    /// The line is in a fenced block, so there is no doubt where the paste ends.
    Code,
    Quoted,
    Pasted,
}

/// Decides for each line of a prompt whether it was typed or pasted.
pub fn sort(prompt: &str) -> Sorted<'_> {
    let mut lines = sources(prompt);
    // Output has lines that read like sentences, so all between its first and last line is output.
    let is_pasted = |(_, source): &(&str, Source)| *source == Source::Pasted;
    if let Some((first, last)) =
        lines.iter().position(is_pasted).zip(lines.iter().rposition(is_pasted))
    {
        for (line, source) in &mut lines[first..last] {
            if *source == Source::Typed && !Words::of(line).has(ASKS) {
                *source = Source::Pasted;
            }
        }
    }
    let from = |is_typed: bool| {
        let chosen = lines.iter().filter(move |(_, source)| (*source == Source::Typed) == is_typed);
        chosen.map(|(line, _)| *line)
    };
    let is_error = |line: &&str| ERRORS.iter().any(|word| line.to_lowercase().contains(word));
    Sorted {
        typed: from(true).collect(),
        sample: from(false).find(is_error).or_else(|| from(false).next()),
        has_quotation: lines.iter().any(|(_, source)| *source == Source::Quoted),
    }
}

fn sources(prompt: &str) -> Vec<(&str, Source)> {
    let lines: Vec<&str> = prompt.lines().filter(|line| !line.trim().is_empty()).collect();
    let (mut sorted, mut is_fenced) = (Vec::new(), false);
    for (place, whole) in lines.iter().enumerate() {
        let line = whole.trim();
        if line.matches("```").count() % 2 == 1 {
            is_fenced = !is_fenced;
            let before = line.split("```").next().filter(|before| is_fenced && !before.is_empty());
            sorted.extend(before.map(|before| (before, Source::Typed)));
            continue;
        }
        let is_outer = place == 0 || place + 1 == lines.len();
        let source = match line {
            _ if is_fenced => Source::Code,
            _ if line.starts_with("> ") => Source::Quoted,
            _ if is_typed(whole, is_outer, lines.len() == 1) => Source::Typed,
            _ => Source::Pasted,
        };
        sorted.push((line, source));
    }
    sorted
}

fn is_typed(whole: &str, is_outer: bool, is_alone: bool) -> bool {
    let line = whole.trim();
    let text = &line[marker(line)..];
    let words = Words::of(text);
    if is_output(text) {
        return is_outer && (text.ends_with('?') || words.has("can you, could you, please fix"));
    }
    let is_indented = (whole.starts_with('\t') || whole.starts_with("  ")) && marker(line) == 0;
    if is_alone || (!is_indented && (words.has(PERSONAL) || text.ends_with(['?', '？', '。']))) {
        return true;
    }
    let is_plain = |word: &&str| {
        let word = word.trim_matches(|c: char| ".,:;!?'\"()*#".contains(c));
        word.starts_with('`') || word.chars().all(|c| c.is_alphabetic() || "'’-".contains(c))
    };
    let (count, plain) =
        (text.split_whitespace().count(), text.split_whitespace().filter(is_plain).count());
    let mut has_stop_word = false;
    terms::scan(text, |term| has_stop_word |= term.form == Form::StopWord && term.text.len() > 1);
    match count {
        _ if text.ends_with(['{', '}', ';']) => false,
        _ if is_indented => false,
        _ if marker(line) > 0 => true,
        _ if is_outer => plain * 2 >= count && (plain == count || count > 2),
        _ if plain == count && (text.ends_with(':') || line.starts_with('#')) => true,
        _ => count >= 4 && plain * 10 >= count * 7 && (has_stop_word || count >= 8),
    }
}

/// Returns whether a line starts as a program's output does: with a level, a time, a place or a
/// prompt.
fn is_output(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let first = words.next().unwrap_or_default();
    let is_label = first.ends_with(':') || first.contains('[');
    let lower = first.to_lowercase();
    let is_level = ERRORS.iter().chain(&["warn", "note"]).any(|word| lower.contains(word));
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let is_stamp = |word: &str| word.split_once(':').is_some_and(|(_, rest)| has_digit(rest));
    matches!(first, "$" | "❯" | "%" | "+" | "---" | "===" | "-->" | "@@" | "//")
        || matches!(
            first,
            "ERROR" | "WARN" | "INFO" | "DEBUG" | "FAIL" | "FAILED" | "PASS" | "Traceback"
        )
        || ["thread '", "npm ERR", "npm error"].iter().any(|start| line.starts_with(start))
        || (line.starts_with('[') && !line.starts_with("[Image"))
        || (is_label && is_level && first != "Note:")
        || (is_stamp(first) && (is_label || first.starts_with(|c: char| c.is_ascii_digit())))
        || (first.starts_with(|c: char| c.is_ascii_digit()) && words.next().is_some_and(is_stamp))
}
