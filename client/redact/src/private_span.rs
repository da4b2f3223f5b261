//! Removes `<private>…</private>` spans.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;

use crate::span::PRIVATE_MARK;
use crate::terminal::Screen;

const TAG_NAME: &[u8] = b"private";

enum Tag {
    Open,
    /// `<private key>` is usually a placeholder, so it opens a span only if a closing tag follows.
    OpenIfClosed,
    Close {
        len: usize,
    },
}

/// Replaces each outermost span with a marker. An unclosed span runs to the end of the text.
pub fn remove(text: &str) -> Cow<'_, str> {
    // `grep --color private` puts escape sequences inside the tags.
    let shown = Screen::of(text).map_or_else(Vec::new, |screen| {
        find(&screen.text).into_iter().map(|span| screen.original_range(span)).collect()
    });
    let text = replace(Cow::Borrowed(text), &shown);
    let spans = find(&text);
    replace(text, &spans)
}

/// Returns what stands between the tags of each outermost span.
pub fn contents(text: &str) -> Vec<String> {
    let shown = Screen::of(text).map_or(Cow::Borrowed(text), |screen| Cow::Owned(screen.text));
    let without_tags = |span: Range<usize>| {
        let (span, mut content) = (&shown[span], String::new());
        let mut rest = span;
        while let Some(at) = rest.find('<') {
            let is_tag = parse_tag(&rest.as_bytes()[at..]).is_some();
            let length = rest[at..].find('>').filter(|_| is_tag).map_or(1, |end| end + 1);
            content += &rest[..at];
            content.push(' ');
            rest = &rest[at + length..];
        }
        content + rest
    };
    find(&shown).into_iter().map(without_tags).collect()
}

fn replace<'a>(text: Cow<'a, str>, spans: &[Range<usize>]) -> Cow<'a, str> {
    if spans.is_empty() {
        return text;
    }
    let mut output = String::new();
    let mut copied = 0;
    for span in spans {
        output.push_str(&text[copied..span.start]);
        output.push_str(PRIVATE_MARK);
        copied = span.end;
    }
    Cow::Owned(output + &text[copied..])
}

fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let last_close = LazyCell::new(|| {
        memchr::memrchr_iter(b'<', bytes)
            .find(|&at| matches!(parse_tag(&bytes[at..]), Some(Tag::Close { .. })))
    });
    let mut spans = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for at in memchr::memchr_iter(b'<', bytes) {
        match parse_tag(&bytes[at..]) {
            Some(Tag::OpenIfClosed) if last_close.is_none_or(|close| close < at) => {}
            Some(Tag::Open | Tag::OpenIfClosed) => {
                if depth == 0 {
                    start = at;
                }
                depth += 1;
            }
            Some(Tag::Close { len }) if depth > 0 => {
                depth -= 1;
                if depth == 0 {
                    spans.push(start..at + len);
                }
            }
            _ => {}
        }
    }
    if depth > 0 {
        spans.push(start..text.len());
    }
    spans
}

/// `tag` starts at a `<`.
fn parse_tag(tag: &[u8]) -> Option<Tag> {
    let inside = tag[1..].trim_ascii_start();
    if let Some(closing) = inside.strip_prefix(b"/") {
        let rest = strip_name(closing.trim_ascii_start())?.trim_ascii_start().strip_prefix(b">")?;
        return Some(Tag::Close { len: tag.len() - rest.len() });
    }
    let after_name = strip_name(inside)?;
    let attributes = after_name.trim_ascii_start();
    if attributes.starts_with(b">") {
        return Some(Tag::Open);
    }
    if attributes.len() == after_name.len() {
        return None;
    }
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_:".contains(byte);
    match attributes.iter().take_while(is_name_byte).count() {
        0 => None,
        len if attributes[len..].trim_ascii_start().starts_with(b"=") => Some(Tag::Open),
        _ => Some(Tag::OpenIfClosed),
    }
}

fn strip_name(bytes: &[u8]) -> Option<&[u8]> {
    let (name, rest) = bytes.split_at_checked(TAG_NAME.len())?;
    name.eq_ignore_ascii_case(TAG_NAME).then_some(rest)
}
