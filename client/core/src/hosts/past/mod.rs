//! Turns a whole transcript into the events that hooks would have sent.

mod claude_code;
mod codex;
mod copilot;
mod gemini_cli;
mod replay;

use serde_json::Value;

use super::Host;
pub use replay::{Replay, Whereabouts};

/// How one host's transcript is replayed.
pub struct Dialect {
    pub host: &'static Host,
    /// Whether this line shows the transcript to be in this dialect.
    pub fits: fn(&Value) -> bool,
    /// False for most of the lines that tell nothing, which then need no parsing.
    pub may_tell: fn(&[u8]) -> bool,
    pub reader: fn() -> Box<dyn Reader>,
}

/// Holds what a dialect must remember between lines.
pub trait Reader {
    fn line(&mut self, line: Value, replay: &mut Replay);
    fn end(&mut self, _: &mut Replay) {}
}

pub static DIALECTS: [&Dialect; 5] = [
    &copilot::VS_CODE,
    &copilot::CLI,
    &codex::DIALECT,
    &gemini_cli::DIALECT,
    &claude_code::DIALECT,
];

/// Whether any `"type"` in a line, or its first key if that is `"type"`, has one of these values.
fn has_type(line: &[u8], wanted: &[&str]) -> bool {
    const KEY: &[u8] = b"\"type\"";
    let is_wanted = |at: usize| {
        let value = line[at + KEY.len()..].trim_ascii_start().strip_prefix(b":");
        let value = value.and_then(|value| value.trim_ascii_start().strip_prefix(b"\""));
        let rest = |name: &&str| value?.strip_prefix(name.as_bytes());
        wanted.iter().filter_map(rest).any(|rest| rest.starts_with(b"\""))
    };
    match line.strip_prefix(b"{") {
        Some(rest) if rest.starts_with(KEY) => is_wanted(1),
        _ => memchr::memmem::find_iter(line, KEY).any(is_wanted),
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// Moves a field out. Unlike indexing, this is safe on what is no object.
fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}

/// A tool's arguments, which some hosts write as JSON inside a string.
fn arguments(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| crate::text::parse_json(text.as_bytes()).ok());
    inner.filter(Value::is_object).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const RECORDINGS: [&str; 4] = [
        include_str!("../../../../../tests/fixtures/history/claude-code.jsonl"),
        include_str!("../../../../../tests/fixtures/history/codex.jsonl"),
        include_str!("../../../../../tests/fixtures/history/copilot-cli.jsonl"),
        include_str!("../../../../../tests/fixtures/history/gemini-cli.jsonl"),
    ];

    fn event_ids(lines: &[Value], dialect: &'static Dialect) -> Vec<String> {
        let mut replay = Replay::new(dialect.host, Whereabouts::default(), 0);
        let mut reader = (dialect.reader)();
        lines.iter().for_each(|line| reader.line(line.clone(), &mut replay));
        reader.end(&mut replay);
        replay.end();
        replay.events.into_iter().map(|(event, _)| event.id).collect()
    }

    fn parsed(recording: &str) -> (Vec<Value>, &'static Dialect) {
        let lines: Vec<Value> =
            recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let fitting = |line| DIALECTS.into_iter().find(|dialect| (dialect.fits)(line));
        let dialect = lines.iter().find_map(fitting).unwrap();
        (lines, dialect)
    }

    /// Replaces the `nth` value in a tree.
    fn spoil(value: &mut Value, nth: &mut usize, with: &Value) {
        *nth = nth.wrapping_sub(1);
        match value {
            _ if *nth == 0 => *value = with.clone(),
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, nth, with)),
            Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, nth, with)),
            _ => {}
        }
    }

    #[test]
    fn a_transcript_cut_at_any_line_gives_only_events_of_the_whole() {
        for (lines, dialect) in RECORDINGS.map(parsed) {
            let whole = event_ids(&lines, dialect);
            assert!(whole.len() > 8, "{}: {whole:?}", dialect.host.name);
            for cut in 0..lines.len() {
                assert!(event_ids(&lines[..cut], dialect).iter().all(|id| whole.contains(id)));
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_field_of_the_wrong_type_costs_a_few_events_at_most(
            host in 0..4usize, line in 0..200usize, mut nth in 1..25usize, with in 0..4usize,
        ) {
            let (mut lines, dialect) = parsed(RECORDINGS[host]);
            let before = event_ids(&lines, dialect).len();
            let (line, with) = (line % lines.len(), &serde_json::json!([null, 7, "x", [1]])[with]);
            spoil(&mut lines[line], &mut nth, with);
            prop_assert!(event_ids(&lines, dialect).len() + 2 >= before);
        }
    }
}
