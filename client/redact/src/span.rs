//! Replaces stretches of text with markers.

use std::ops::Range;

use crate::CUT_MARK;

/// This stands where a secret was.
pub const SECRET_MARK: &str = "[redacted]";
/// This stands where a private span was.
pub const PRIVATE_MARK: &str = "[private]";
/// This stands where a run of base64 was.
pub const BLOB_MARK: &str = "[base64]";

/// A stretch of text, and the marker to replace it with.
pub struct Span {
    range: Range<usize>,
    mark: &'static str,
}

impl Span {
    /// Marks a range as a secret.
    pub fn secret(range: Range<usize>) -> Self {
        Self { range, mark: SECRET_MARK }
    }

    /// Marks a range as private.
    pub fn private(range: Range<usize>) -> Self {
        Self { range, mark: PRIVATE_MARK }
    }

    /// Marks a range as base64.
    pub fn blob(range: Range<usize>) -> Self {
        Self { range, mark: BLOB_MARK }
    }
}

/// Returns the `kept` part of `text`, with a marker for each span that touches it.
pub fn replace(text: &str, spans: Vec<Span>, kept: Range<usize>) -> String {
    let mut output = String::with_capacity(kept.len());
    let mut copied = kept.start;
    for Span { range, mark } in merge_overlaps(spans) {
        if range.end > kept.start && range.start < kept.end {
            output.push_str(&text[copied..range.start.max(copied)]);
            output.push_str(mark);
            copied = range.end.min(kept.end);
        }
    }
    output.push_str(&text[copied..kept.end]);
    output
}

fn merge_overlaps(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|next, merged| {
        let overlaps = next.range.start <= merged.range.end;
        if overlaps {
            merged.range.end = merged.range.end.max(next.range.end);
            if next.mark == SECRET_MARK {
                merged.mark = SECRET_MARK;
            }
        }
        overlaps
    });
    spans
}

/// Tells whether a match has only found the result of an earlier redaction.
pub fn is_already_replaced(text: &str, found: &Range<usize>) -> bool {
    marker_at(text, found.start)
        .is_some_and(|marker| found.end <= marker.end || &text[marker] == SECRET_MARK)
}

/// Returns the range of the marker that covers the byte at `offset`.
pub fn marker_at(text: &str, offset: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut nearby = offset.saturating_sub(CUT_MARK.len())..=offset;
    let start = nearby.rfind(|&at| bytes.get(at) == Some(&b'['))?;
    [SECRET_MARK, PRIVATE_MARK, BLOB_MARK, CUT_MARK.trim()]
        .into_iter()
        .find(|mark| text[start..].starts_with(mark))
        .map(|mark| start..start + mark.len())
        .filter(|marker| marker.contains(&offset))
}
