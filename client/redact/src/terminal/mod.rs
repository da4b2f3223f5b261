//! Shows a text as a terminal would, so that escape sequences cannot hide a secret.

mod escape;

use std::ops::Range;

use escape::{Effect, Escape};

/// A text without its escape sequences, and the way back to the original's offsets.
pub struct Screen {
    pub text: String,
    escapes: Vec<Escape>,
    /// The offset in `text` that follows each sequence.
    resumes: Vec<usize>,
}

impl Screen {
    /// Returns `None` for a text that has no escape sequence.
    pub fn of(original: &str) -> Option<Self> {
        let escapes = escape::find(original);
        if escapes.is_empty() {
            return None;
        }
        let mut text = String::with_capacity(original.len());
        let mut resumes = Vec::with_capacity(escapes.len());
        let mut copied = 0;
        for Escape { range, effect } in &escapes {
            text.push_str(&original[copied..range.start]);
            if matches!(effect, Effect::Blank) {
                text.push(' ');
            }
            resumes.push(text.len());
            copied = range.end;
        }
        text.push_str(&original[copied..]);
        Some(Self { text, escapes, resumes })
    }

    /// Maps a range to the original. It takes in the sequences inside it, but none at its ends.
    pub fn original_range(&self, shown: Range<usize>) -> Range<usize> {
        let offset = |at: usize, passed: usize| match passed.checked_sub(1) {
            Some(last) => self.escapes[last].range.end + at - self.resumes[last],
            None => at,
        };
        let start = offset(shown.start, self.resumes.partition_point(|&at| at <= shown.start));
        let passed = self.resumes.partition_point(|&at| at < shown.end);
        let mut end = offset(shown.end, passed);
        // A range that ends on a sequence's blank takes the whole sequence.
        if let Some(next) = self.escapes.get(passed).filter(|next| next.range.start < end) {
            end = next.range.end;
        }
        start..end
    }

    /// Returns the original's ranges that hold the text of control strings.
    pub fn payloads(&self) -> impl Iterator<Item = Range<usize>> {
        self.escapes.iter().filter_map(|escape| match &escape.effect {
            Effect::Payload(range) => Some(range.clone()),
            Effect::Nothing | Effect::Blank => None,
        })
    }

    /// Trims a range of the original to start after a sequence. Returns `None` if another one
    /// interrupts it.
    pub fn uninterrupted(&self, range: Range<usize>) -> Option<Range<usize>> {
        let next = self.escapes.partition_point(|escape| escape.range.start < range.start);
        let start = self.escapes[..next].last().map_or(0, |last| last.range.end).max(range.start);
        let is_whole = self.escapes.get(next).is_none_or(|next| next.range.start >= range.end);
        (is_whole && start < range.end).then_some(start..range.end)
    }
}
