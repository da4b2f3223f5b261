//! Parses ANSI escape sequences, raw or spelled out as in JSON and source code.

use std::ops::Range;

use crate::span;

/// These follow a backslash to spell the escape character.
const ESCAPE_SPELLINGS: &[&str] = &["u001b", "u001B", "u{1b}", "x1b", "x1B", "033", "e"];
/// These follow a backslash to spell the bell, which can end a control string.
const BELL_SPELLINGS: &[&str] = &["u0007", "u{7}", "x07", "007", "a"];

/// One escape sequence in a text.
pub struct Escape {
    pub range: Range<usize>,
    pub effect: Effect,
}

/// What a sequence contributes to the text.
pub enum Effect {
    /// Colours, erasure and modes print nothing.
    Nothing,
    /// Moving the cursor forward shows as a blank.
    Blank,
    /// A control string carries text that is not shown, such as a link's target or a title.
    Payload(Range<usize>),
}

/// Returns the sequences in a text, in order.
pub fn find(text: &str) -> Vec<Escape> {
    let bytes = text.as_bytes();
    let mut escapes = Vec::new();
    let mut previous_end = 0;
    for at in memchr::memchr3_iter(0x1b, b'\\', b'^', bytes) {
        if at < previous_end {
            continue;
        }
        let Some((end, effect)) = parse(bytes, at) else { continue };
        // A stray escape character must not swallow the start of `[redacted]`.
        if matches!(effect, Effect::Payload(_)) || span::marker_at(text, end - 1).is_none() {
            // Each level of JSON doubles the backslash.
            let before = bytes[previous_end..at].iter().rev();
            let doubled = before.take_while(|&&byte| byte == b'\\' && bytes[at] == b'\\').count();
            escapes.push(Escape { range: at - doubled..end, effect });
            previous_end = end;
        }
    }
    escapes
}

/// Returns the end and the effect of the sequence that starts at `at`.
fn parse(bytes: &[u8], at: usize) -> Option<(usize, Effect)> {
    let body = match bytes[at..] {
        [0x1b, ..] => at + 1,
        // This is how `cat -v` prints a colour, and not how `^[[:alpha:]]` starts.
        [b'^', b'[', b'[', b'0'..=b'9' | b'm' | b'K', ..] => at + 2,
        [b'\\', ..] => at + 1 + spelling_len(&bytes[at + 1..], ESCAPE_SPELLINGS)?,
        _ => return None,
    };
    match bytes[body..] {
        [b'[', ..] => control_sequence(bytes, body + 1),
        [b']' | b'P' | b'_', ..] => control_string(bytes, body + 1, bytes[at] == b'\\'),
        // These select a character set, as `tput sgr0` does.
        [b'(' | b')', b'0' | b'A' | b'B', ..] => Some((body + 2, Effect::Nothing)),
        [b'7' | b'8' | b'=' | b'>' | b'M', ..] => Some((body + 1, Effect::Nothing)),
        _ => None,
    }
}

fn control_sequence(bytes: &[u8], start: usize) -> Option<(usize, Effect)> {
    let last = start + bytes[start..].iter().take_while(|byte| matches!(byte, b'0'..=b'?')).count();
    match bytes[last..] {
        [b'C', ..] => Some((last + 1, Effect::Blank)),
        [b'A'..=b'Z' | b'a'..=b'z' | b'@' | b'~', ..] => Some((last + 1, Effect::Nothing)),
        // This sets the cursor's shape.
        [b' ', b'q', ..] => Some((last + 2, Effect::Nothing)),
        _ => None,
    }
}

/// The search stops where another sequence could start, so unterminated strings stay cheap.
fn control_string(bytes: &[u8], start: usize, is_spelled: bool) -> Option<(usize, Effect)> {
    let in_payload = |byte: &&u8| **byte >= b' ' && !(is_spelled && **byte == b'\\');
    let end = start + bytes[start..].iter().take_while(in_payload).count();
    let backslashes = |at: usize| bytes[at..].iter().take_while(|&&byte| byte == b'\\').count();
    let terminator = match bytes[end..] {
        [0x07, ..] => 1,
        [0x1b, b'\\', ..] => 2,
        [b'\\', ..] => {
            let depth = backslashes(end);
            let spelled = &bytes[end + depth..];
            depth
                + spelling_len(spelled, BELL_SPELLINGS).or_else(|| {
                    let len = spelling_len(spelled, ESCAPE_SPELLINGS)?;
                    let closing = backslashes(end + depth + len).min(2 * depth);
                    (closing > 0).then_some(len + closing)
                })?
        }
        _ => return None,
    };
    Some((end + terminator, Effect::Payload(start..end)))
}

fn spelling_len(bytes: &[u8], spellings: &[&str]) -> Option<usize> {
    spellings.iter().find(|spelling| bytes.starts_with(spelling.as_bytes())).map(|s| s.len())
}
