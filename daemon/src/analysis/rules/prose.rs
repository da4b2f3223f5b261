//! Picks the sentences that a person typed out of text that may hold unmarked pastes too.

use crate::analysis::boilerplate::without_recalled;

/// Past this, a prompt is a document or a script's template, whose rules are for one task.
const MAX_PROSE_BYTES: usize = 2_000;

/// Returns the lines of prose in a prompt, without code, output and quotations. A slash command or
/// a long document has none.
pub fn typed_lines(typed: &str) -> Vec<String> {
    let text = without_recalled(typed).replace('’', "'");
    if text.starts_with('/') || text.starts_with("You are ") {
        return Vec::new();
    }
    let (mut fenced, mut quoting) = (false, false);
    let mut lines = Vec::new();
    for line in text.lines() {
        if ["```", "~~~"].iter().any(|fence| line.matches(fence).count() % 2 == 1) {
            fenced = !fenced;
        } else if line.trim().is_empty() {
            quoting = false;
        } else if !fenced && !quoting {
            // Output often goes on in plain sentences, up to the next blank line.
            quoting = is_output(line) || introduces_quote(line);
            lines.extend((!is_output(line) && !is_code(line)).then(|| without_bullet(line).into()));
        }
    }
    if lines.iter().map(String::len).sum::<usize>() > MAX_PROSE_BYTES { Vec::new() } else { lines }
}

fn is_output(line: &str) -> bool {
    const LEVELS: [&str; 8] =
        ["error", "warning", "warn", "info", "debug", "fatal", "hint", "traceback"];
    let first = line.split_whitespace().next().unwrap_or_default();
    let label = first.split([':', '[']).next().unwrap_or_default();
    let is_shouted = label.chars().all(|c| c.is_ascii_uppercase());
    let is_level = LEVELS.contains(&&*label.to_lowercase()) && (label != first || is_shouted);
    let is_stamped = first.starts_with(|c: char| c.is_ascii_digit()) && first.contains([':', '-']);
    is_level
        || is_stamped
        || line.starts_with(['[', '$'])
        || line.starts_with("npm ")
        || first.ends_with("Error:")
}

fn introduces_quote(line: &str) -> bool {
    const NOUNS: [&str; 9] =
        ["says", "said", "output", "log", "error", "message", "translate", "text", "readme"];
    line.trim_end().ends_with(':') && words(line).iter().any(|word| NOUNS.contains(&word.as_str()))
}

fn is_code(line: &str) -> bool {
    line.starts_with("    ")
        || line.starts_with(['\t', '+'])
        || line.trim_start().starts_with(['#', '/', '>', '<', '|', '{', '}', '"'])
        || line.trim_start().starts_with("--")
        || line.trim_end().ends_with([';', '{', '}'])
}

fn without_bullet(line: &str) -> &str {
    let unnumbered = line.trim().trim_start_matches(|c: char| c.is_ascii_digit());
    let item = ["- ", "* ", ". ", ") "].iter().find_map(|bullet| unnumbered.strip_prefix(bullet));
    item.unwrap_or(line).trim()
}

/// Splits a line into sentences, each with its closing punctuation.
pub fn sentences(line: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut start = 0;
    for (at, mark) in line.match_indices([' ', '。', '！', '？']) {
        let (at, is_unspaced) = if mark == " " { (at, false) } else { (at + mark.len(), true) };
        let sentence = &line[start..at];
        let is_abbreviated = ["e.g.", "i.e.", " vs."].iter().any(|short| sentence.ends_with(short));
        if (is_unspaced && at < line.len())
            || (sentence.ends_with(['.', '!', '?']) && !is_abbreviated)
        {
            found.push(sentence.trim());
            start = at;
        }
    }
    found.push(line[start..].trim());
    found
}

/// Returns the words in lower case, without apostrophes or the punctuation around them.
pub fn words(text: &str) -> Vec<String> {
    let bare =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    bare.filter(|word| !word.is_empty()).map(|word| word.to_lowercase().replace('\'', "")).collect()
}
