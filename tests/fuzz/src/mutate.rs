//! Seeded changes to bytes, and to the values in JSON, which stays well-formed.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "^", "\"", "'", "`", "\\", "\n", "\r\n", "\r", "\t", " ", "\0", "{", "}", "[", "]", "(", ")",
    ",", ":", ";", "=", "#", "$", "*", "/", "<", ">", "|", "&", "-", "---\n", "é", "İ", "ﬃ", "退",
    "💥", "\u{301}", "\u{85}", "\u{A0}", "\u{2028}", "\u{FEFF}", "\\ud83d", "\u{1B}[31m", "-1",
    "99999999999999999999", "<private>", "</private>", "<contextmanager-recall>",
    "</contextmanager-recall>",
];

pub struct Mutator<'a> {
    seeds: &'a [Vec<u8>],
    pub random: Rng,
}

impl<'a> Mutator<'a> {
    pub fn new(seeds: &'a [Vec<u8>]) -> Self {
        Self { seeds, random: Rng::with_seed(1) }
    }

    pub fn seed(&mut self) -> &'a [u8] {
        &self.seeds[self.random.usize(..self.seeds.len())]
    }

    pub fn piece(&mut self) -> &'static str {
        PIECES[self.random.usize(..PIECES.len())]
    }

    /// Short ones are likelier.
    pub fn range(&mut self, bytes: &[u8]) -> Range<usize> {
        let (start, longest) = (self.random.usize(..=bytes.len()), 1 << self.random.u32(..8));
        start..bytes.len().min(start + self.random.usize(1..=longest))
    }

    pub fn mutant(&mut self) -> Vec<u8> {
        let mut bytes = self.seed().to_vec();
        let keeps_form = self.random.bool();
        for _ in 0..self.random.u32(1..5) {
            if !(keeps_form && self.change_json(&mut bytes)) {
                self.change_bytes(&mut bytes);
            }
        }
        bytes
    }

    fn change_bytes(&mut self, bytes: &mut Vec<u8>) {
        let (range, other) = (self.range(bytes), self.seed());
        let at = range.start..range.start;
        let (place, new) = match self.random.u32(..10) {
            0 => (at, vec![self.random.u8(..)]),
            1 => (at, bytes[range].to_vec()),
            2 => (range.start..bytes.len(), Vec::new()),
            3 | 4 => (range, Vec::new()),
            5 | 6 => (at, other[self.range(other)].to_vec()),
            _ => (at, self.piece().into()),
        };
        bytes.splice(place, new);
    }

    /// Changes the document that begins at the start of a line. False if there is none.
    fn change_json(&mut self, bytes: &mut Vec<u8>) -> bool {
        let begins = |at: &usize| bytes[*at] == b'{' && (*at == 0 || bytes[at - 1] == b'\n');
        let starts: Vec<usize> = (0..bytes.len()).filter(begins).collect();
        let Some(start) = self.random.choice(starts) else { return false };
        let mut values = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter::<Value>();
        let Some(Ok(mut value)) = values.next() else { return false };
        let end = start + values.byte_offset();
        self.change_value(&mut value);
        bytes.splice(start..end, value.to_string().into_bytes());
        true
    }

    fn change_value(&mut self, value: &mut Value) {
        let mut parts: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        if !parts.is_empty() && self.random.u32(..8) > 0 {
            let part = parts.swap_remove(self.random.usize(..parts.len()));
            return self.change_value(part);
        }
        *value = match (value.take(), self.random.u32(..12)) {
            (Value::String(text), ..6) => {
                let mut bytes = text.into_bytes();
                self.change_bytes(&mut bytes);
                String::from_utf8_lossy(&bytes).into()
            }
            (old, 6) => json!([old]),
            (old, 7) => old.to_string().into(),
            (_, 8) => "^".into(),
            _ => {
                let others = json!([null, true, 0, -1, i64::MIN, i64::MAX, 1e300, "", [], {}]);
                others[self.random.usize(..10)].clone()
            }
        };
    }
}
