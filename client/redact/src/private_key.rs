//! Finds PEM, OpenSSH and PGP private keys, whole or with one end cut off.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// Two armour lines further apart than this don't belong to one key.
const MAX_BODY: usize = 16 * 1024;
/// Room between two lines of key data for headers, line numbers, quotes or a file name.
const MAX_GAP: usize = 160;
const MIN_FULL_LINE: usize = 32;
const MIN_BODY: usize = 8;
const MAX_LABEL: usize = 32;

static LABEL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("PRIVATE KEY"));

struct ArmourLine {
    begins: bool,
    range: Range<usize>,
}

/// Adds the range of each secret that it finds to `found`.
pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let mut lines = LABEL.find_iter(bytes).filter_map(|at| armour_line(bytes, at)).peekable();
    let mut previous_end = 0;
    while let Some(ArmourLine { begins, range: line }) = lines.next() {
        if begins {
            let next_start = lines.peek().map_or(bytes.len(), |next| next.range.start);
            let body = &bytes[line.end..next_start.max(line.end)];
            if let Some(end) = lines.next_if(|next| !next.begins && is_closed_body(body)) {
                found.push(line.start..end.range.end);
            } else if let Some(len) = key_data_len(body.iter()) {
                found.push(line.start..line.end + len);
            }
        } else {
            let body = &bytes[previous_end.min(line.start)..line.start];
            if let Some(len) = key_data_len(body.iter().rev()) {
                found.push(line.start - len..line.end);
            }
        }
        previous_end = line.end;
    }
}

/// Follows a key that arrives a line at a time, as in a patch stored as an array of lines.
#[derive(Default)]
pub struct LineReader {
    inside_key: bool,
}

impl LineReader {
    /// Takes the next line, and tells whether it is part of a key's data.
    pub fn is_key_data(&mut self, line: &str) -> bool {
        let bytes = line.as_bytes();
        if let Some(armour) = LABEL.find(bytes).and_then(|at| armour_line(bytes, at)) {
            self.inside_key = armour.begins && line[armour.range.end..].trim().is_empty();
            return false;
        }
        if !self.inside_key {
            return false;
        }
        let data = line.trim_start_matches('-').trim();
        let is_data = data.bytes().all(is_base64);
        self.inside_key = is_data || data.contains(": ");
        is_data && !data.is_empty()
    }
}

/// The `-----BEGIN … PRIVATE KEY-----` or END line around the label found at `label`.
fn armour_line(bytes: &[u8], label: usize) -> Option<ArmourLine> {
    let in_label = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ');
    let is_dash = |byte: &&u8| **byte == b'-';
    let start = label - bytes[..label].iter().rev().take(MAX_LABEL).take_while(in_label).count();
    let end = label + bytes[label..].iter().take(MAX_LABEL).take_while(in_label).count();
    let dashes_before = bytes[..start].iter().rev().take(5).take_while(is_dash).count();
    let dashes_after = bytes[end..].iter().take(5).take_while(is_dash).count();
    let words = bytes[start..end].trim_ascii_start();
    let begins = words.starts_with(b"BEGIN ");
    (dashes_before > 0 && (begins || words.starts_with(b"END ")))
        .then_some(ArmourLine { begins, range: start - dashes_before..end + dashes_after })
}

/// Tells a key from code that names both armour lines.
fn is_closed_body(body: &[u8]) -> bool {
    body.len() <= MAX_BODY
        && (matches!(body, [b'\r' | b'\n' | b'\\', ..])
            || body.iter().all(|&byte| is_base64(byte) || byte == b' ')
            || body.split(|&byte| !is_base64(byte)).any(|run| run.len() >= MIN_FULL_LINE))
}

/// How far key data reaches from an armour line, reading in either direction.
fn key_data_len<'a>(bytes: impl Iterator<Item = &'a u8>) -> Option<usize> {
    let mut len = 0;
    let mut run = 0;
    let mut has_capital = false;
    let mut only_breaks_since_data = true;
    for (at, &byte) in bytes.chain(b"\n").enumerate() {
        if is_base64(byte) {
            run += 1;
            has_capital |= byte.is_ascii_uppercase();
            continue;
        }
        let is_whole_line = only_breaks_since_data && b"\r\n\\\"'".contains(&byte);
        if (run > 0 && is_whole_line) || (run >= MIN_FULL_LINE && has_capital) {
            len = at;
            only_breaks_since_data = true;
        } else if run > 0 {
            only_breaks_since_data = false;
        }
        only_breaks_since_data &= byte.is_ascii_whitespace() || byte == b'\\';
        (run, has_capital) = (0, false);
        if at - len > MAX_GAP {
            break;
        }
    }
    (len >= MIN_BODY).then_some(len)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}
