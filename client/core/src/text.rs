//! Reads text as it is really saved, and shows it safely.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use crate::limits::JSON_VALUES;

/// This opens everything that we inject, so that it is recognised when it comes back.
pub const RECALL_OPEN: &str = "<contextmanager-recall>";
/// This closes what [`RECALL_OPEN`] opened.
pub const RECALL_CLOSE: &str = "</contextmanager-recall>";
/// The reason for denying a call starts with this.
pub const DENIAL: &str = "A rule of the user's denies this call:";

/// Every skill of ours says this, so that its expanded text is not taken for the user's words.
pub const SKILL_MARK: &str = "(ContextManager skill)";

/// Turns bytes into text. They are UTF-8, or UTF-16 with a byte order mark. The mark is dropped,
/// and invalid sequences become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Decodes like [`decode`], but fails with the line's number on an invalid sequence or a NUL.
pub fn decode_exactly(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    let Some(at) = text.find(|c| c == '\0' || (is_malformed && c == '\u{FFFD}')) else {
        return Ok(text);
    };
    let line = text[..at].matches('\n').count() + 1;
    let fault = if text[at..].starts_with('\0') { "has a NUL byte" } else { "is not UTF-8" };
    Err(format!("line {line} {fault}; save the file as UTF-8 text"))
}

/// Does for a stream what [`decode`] does for bytes, except that invalid UTF-8 passes through.
pub fn utf8_reader(reader: impl Read) -> impl BufRead {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    BufReader::with_capacity(64 << 10, decoder)
}

/// Returns the byte order mark that `bytes` start with, which is empty if there is none.
pub fn byte_order_mark(bytes: &[u8]) -> &[u8] {
    &bytes[..Encoding::for_bom(bytes).map_or(0, |(_, length)| length)]
}

/// Reverses [`decode`] for a file that started with the byte order mark `mark`.
pub fn encode(text: &str, mark: &[u8]) -> Vec<u8> {
    let body: Vec<u8> = match mark {
        b"\xFF\xFE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        b"\xFE\xFF" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    };
    [mark, &body].concat()
}

/// Parses JSON, repairing a byte order mark, invalid UTF-8 and lone surrogates.
pub fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    let text = decode(bytes);
    if has_more_values(&text, JSON_VALUES) {
        return Err(serde::de::Error::custom("it has more than 1,000,000 values"));
    }
    serde_json::from_str(&text).or_else(|_| serde_json::from_str(&mend_surrogates(&text)))
}

/// Tells without parsing whether JSON has more than `most` values. An empty list or object counts
/// twice.
pub fn has_more_values(json: &str, most: usize) -> bool {
    if json.len() < most {
        return false;
    }
    let (mut rest, mut values) = (json.as_bytes(), 1);
    loop {
        let (between, after) = rest.split_at(memchr::memchr(b'"', rest).unwrap_or(rest.len()));
        values += memchr::memchr3_iter(b',', b'[', b'{', between).count();
        let [_, text @ ..] = after else { return values > most };
        let is_escaped =
            |at: usize| text[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        let end = memchr::memchr_iter(b'"', text).find(|at| !is_escaped(*at));
        rest = end.map_or(&[], |end| &text[end + 1..]);
    }
}

/// Replaces each escaped half of a surrogate pair, which JavaScript hosts leave when they cut a
/// string.
pub fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let length = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[6..];
                continue;
            }
            _ if rest.starts_with("\\\\") => 2,
            _ => 1,
        };
        mended.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    mended + rest
}

/// The facts about a line that [`read_line`] has read.
pub struct Line {
    /// Bytes taken from the reader, with the line end.
    pub length: usize,
    /// False when the input ended first.
    pub complete: bool,
    pub too_long: bool,
}

/// Reads one line into `kept`, holding at most `limit` bytes of it. `None` at the end.
pub fn read_line(
    reader: &mut impl BufRead,
    kept: &mut Vec<u8>,
    limit: usize,
) -> io::Result<Option<Line>> {
    kept.clear();
    let mut line = Line { length: 0, complete: false, too_long: false };
    while !line.complete {
        let buffer = reader.fill_buf()?;
        if buffer.is_empty() {
            break;
        }
        let end = memchr::memchr(b'\n', buffer);
        let content = &buffer[..end.unwrap_or(buffer.len())];
        let room = limit - kept.len();
        kept.extend_from_slice(&content[..content.len().min(room)]);
        line.too_long |= content.len() > room;
        line.complete = end.is_some();
        let taken = content.len() + usize::from(line.complete);
        line.length += taken;
        reader.consume(taken);
    }
    Ok((line.length > 0).then_some(line))
}

/// Removes the blocks that `open` and `close` enclose. An unclosed one is ordinary text.
pub fn remove_blocks(text: &mut String, open: &str, close: &str) {
    let mut kept = String::new();
    let mut rest = text.as_str();
    while let Some((block, after)) = rest.split_once(close) {
        kept.push_str(
            block.rfind(open).map_or(&rest[..block.len() + close.len()], |at| &block[..at]),
        );
        rest = after;
    }
    if rest.len() < text.len() {
        *text = kept + rest;
    }
}

/// Cuts a text to at most `limit` characters, ending in `…` when cut.
pub fn truncate(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(limit.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

/// Puts the words of `text` on one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().take(limit).collect();
    truncate(&words.join(" "), limit)
}

/// Replaces the characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(steers, "\u{FFFD}")
}

/// Keeps a text from closing the block that we, or a host, put around what a hook says.
pub fn without_frame_tags(text: &str) -> String {
    let (lower, mut text) = (text.to_ascii_lowercase(), text.to_owned());
    for tag in ["contextmanager-recall", "/system-reminder", "/system_reminder", "/hook_context"] {
        for (start, _) in lower.match_indices(tag) {
            let joint = start + tag.find(['-', '_']).unwrap_or_default();
            text.replace_range(joint..=joint, " ");
        }
    }
    text
}

/// Estimates a text's tokens. Four ASCII characters make one; other scripts take up to one each.
pub fn estimate_tokens(text: &str) -> usize {
    let quarters = text.chars().map(|c| match c.len_utf8() {
        1 => 1,
        2 => 2,
        _ => 4,
    });
    quarters.sum::<usize>().div_ceil(4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_order_mark_is_read_and_written_back() {
        for saved in
            [&b"\xC3\xA9"[..], b"\xEF\xBB\xBF\xC3\xA9", b"\xFF\xFE\xE9\0", b"\xFE\xFF\0\xE9"]
        {
            assert_eq!(decode_exactly(saved).unwrap(), "é");
            assert_eq!(encode("é", byte_order_mark(saved)), saved);
        }
        assert!(decode_exactly(b"a\n\xE9").unwrap_err().starts_with("line 2 is not UTF-8"));
    }

    #[test]
    fn json_is_repaired() {
        let parsed = |bytes: &[u8]| parse_json(bytes).unwrap();
        assert_eq!(parsed(b"\xEF\xBB\xBF\"a\xFFb\""), "a\u{FFFD}b");
        assert_eq!(
            parsed(br#""\ud83d \ud83d\ude00 \\ud83d \ude00""#),
            "\u{FFFD} 😀 \\ud83d \u{FFFD}"
        );
        assert_eq!(parsed(b"\xFF\xFE\"\0\xE9\0\"\0"), "é");
    }

    #[test]
    fn long_lines_are_skipped_without_being_held() {
        let mut reader = BufReader::with_capacity(2, &b"abcdef\nxy"[..]);
        let mut kept = Vec::new();
        let first = read_line(&mut reader, &mut kept, 3).unwrap().unwrap();
        assert_eq!((first.length, first.too_long, &kept[..]), (7, true, &b"abc"[..]));
        let second = read_line(&mut reader, &mut kept, 3).unwrap().unwrap();
        assert_eq!((second.complete, second.too_long, &kept[..]), (false, false, &b"xy"[..]));
        assert!(read_line(&mut reader, &mut kept, 3).unwrap().is_none());
    }

    #[test]
    fn only_closed_blocks_are_removed() {
        let mut text = "a</x>b<x>c<x>d</x>e<x>f".to_owned();
        remove_blocks(&mut text, "<x>", "</x>");
        assert_eq!(text, "a</x>b<x>ce<x>f");
    }
}
