//! Finds long runs of base64. They are images and archives, which nobody searches for.

use crate::span::Span;

const MIN_LEN: usize = 512;
const MIN_DATA_URI_LEN: usize = 16;
/// The widths at which PEM and MIME wrap.
const LINE_WIDTHS: [usize; 2] = [64, 76];

/// Returns the runs in a text.
pub fn find(text: &str) -> Vec<Span> {
    let bytes = text.as_bytes();
    let mut blobs = Vec::new();
    let mut start = 0;
    while start < bytes.len() {
        let end = run_end(bytes, start);
        let run = &bytes[start..end];
        let is_data_uri = run.len() >= MIN_DATA_URI_LEN && bytes[..start].ends_with(b";base64,");
        if is_data_uri || (run.len() >= MIN_LEN && has_enough_capitals(run)) {
            let padding = bytes[end..].iter().take_while(|&&byte| byte == b'=').count();
            blobs.push(Span::blob(start..end + padding));
        }
        start = end + 1;
    }
    blobs
}

/// A run takes in `-`, `_` and `.`, so that a long token goes whole and not just its middle.
fn run_end(bytes: &[u8], start: usize) -> usize {
    let in_run = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'-'..=b'9' | b'+' | b'_');
    let mut end = start;
    let mut line = start;
    loop {
        let width = bytes[line..].iter().take_while(in_run).count();
        let rest = &bytes[line + width..];
        // Words that merely follow the last full line are not part of it.
        if width == 0 || (line > start && matches!(rest, [b' ' | b':', ..])) {
            return end;
        }
        end = line + width;
        line = match rest {
            _ if !LINE_WIDTHS.contains(&width) => return end,
            [b'\n', ..] => end + 1,
            [b'\r', b'\n', ..] => end + 2,
            _ => return end,
        };
    }
}

/// Two in five base64 characters are capitals; rulers, paths and lists of hashes have few.
fn has_enough_capitals(run: &[u8]) -> bool {
    run.iter().filter(|byte| byte.is_ascii_uppercase()).count() >= run.len() / 8
}
