//! Cuts a long text down to its start and end without exposing part of a secret.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Redactor, blob, private_span, span};

/// Stands where the middle of a text, array or object was dropped.
pub const CUT_MARK: &str = "\n[… cut …]\n";

/// How far beyond a cut secrets are looked for. An 8,192-bit RSA key fits.
const MARGIN: usize = 8 * 1024;

/// A cheap first cut that compiles no regex and so **leaves secrets in**: it removes private spans
/// and base64, and keeps what [`Redactor::clipped`] needs to be safe at this or a smaller `limit`.
/// A text within the limit is untouched.
pub fn shorten(text: &mut String, limit: usize) {
    if text.len() <= limit {
        return;
    }
    if let Cow::Owned(public) = private_span::remove(text) {
        *text = public;
    }
    let blobs = blob::find(text);
    if !blobs.is_empty() {
        *text = span::replace(text, blobs, 0..text.len());
    }
    if let Some(middle) = unread_middle(text, limit) {
        *text = [&text[..middle.start], CUT_MARK, &text[middle.end..]].concat();
    }
}

/// Implements [`Redactor::clipped`].
pub fn clipped(redactor: &Redactor, text: &str, limit: usize) -> String {
    let text = private_span::remove(text);
    let Some(middle) = unread_middle(&text, limit) else {
        let whole = redactor.text_without_blobs(&text);
        return if whole.len() <= limit { whole } else { join(redactor, &whole, &whole, limit) };
    };
    // What is kept is chosen before replacing: if the text shrank first, a window's ragged edge,
    // where half a secret goes unrecognised, could slide into view.
    let (head, tail) = (&text[..middle.start], &text[middle.end..]);
    let kept_head = 0..head.floor_char_boundary(limit / 2);
    let kept_tail = tail.ceil_char_boundary(tail.len() - limit / 2)..tail.len();
    let head = span::replace(head, redactor.secrets_and_blobs(head), kept_head);
    let tail = span::replace(tail, redactor.secrets_and_blobs(tail), kept_tail);
    join(redactor, &head, &tail, limit)
}

/// The part of a text that is too far from either end to affect what is kept.
fn unread_middle(text: &str, limit: usize) -> Option<Range<usize>> {
    let window = limit / 2 + MARGIN;
    let start = text.ceil_char_boundary(window);
    let end = text.floor_char_boundary(text.len().saturating_sub(window));
    (start < end).then_some(start..end)
}

/// The start of `head` and the end of `tail`, both already redacted, in at most `limit` bytes.
fn join(redactor: &Redactor, head: &str, tail: &str, limit: usize) -> String {
    let has_room_for_mark = limit >= CUT_MARK.len();
    let mut room = if has_room_for_mark { limit - CUT_MARK.len() } else { limit };
    loop {
        let joined = if has_room_for_mark {
            [start_of(head, room.div_ceil(2)), CUT_MARK, end_of(tail, room / 2)].concat()
        } else {
            start_of(head, room).to_owned()
        };
        // Cut code can look like a secret. Replacing it now keeps a replay from changing the text.
        let joined = redactor.text_without_blobs(&joined);
        if joined.len() <= limit {
            return joined;
        }
        if room == 0 {
            return String::new();
        }
        room = room.saturating_sub(joined.len() - limit);
    }
}

fn start_of(text: &str, len: usize) -> &str {
    let cut = text.floor_char_boundary(len);
    &text[..span::marker_at(text, cut).map_or(cut, |marker| marker.start)]
}

fn end_of(text: &str, len: usize) -> &str {
    let cut = text.ceil_char_boundary(text.len().saturating_sub(len));
    let split_marker = span::marker_at(text, cut).filter(|marker| marker.start < cut);
    &text[split_marker.map_or(cut, |marker| marker.end)..]
}
