//! Turns the bytes of one queue line into entries, saving what can be saved of a damaged one.

use ctxmgr_core::hosts::payload::Payload;
use ctxmgr_core::queue::Entry;
use ctxmgr_core::{api, text};
use serde_json::Value;

use crate::ingest::legacy;

/// How many places at each end of a damaged line are tried as the start of a whole record, and how
/// many of its pieces are set aside one by one.
const MAX_ATTEMPTS: usize = 64;

/// One record of a line.
pub struct Parsed {
    pub entry: Entry,
    /// The project that an old script suggested, which may be unknown here.
    pub project_hint: Option<String>,
}

/// Returns the records of a line, with its damaged pieces as unreadable entries. `id_for` gives a
/// piece of text an id that is the same whenever the file is read.
pub fn parse(bytes: &[u8], id_for: &mut impl FnMut(&str) -> String) -> Vec<Parsed> {
    let text = text::decode(bytes);
    let mut rest = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{FEFF}'));
    let mut parsed = Vec::new();
    let mut unreadable = 0;
    // A script that takes no lock appends its line straight after a torn one.
    while !rest.is_empty() {
        let split = (unreadable < MAX_ATTEMPTS).then(|| split_at_record(rest)).flatten();
        let (damaged, whole, after) = split.unwrap_or((rest, "", ""));
        for text in [damaged.trim_end_matches('\u{FEFF}'), whole] {
            if text.is_empty() {
                continue;
            }
            parsed.push(record(text, id_for).unwrap_or_else(|reason| {
                unreadable += 1;
                let entry = Entry::Unreadable { id: id_for(text), reason, text: text.to_owned() };
                Parsed { entry, project_hint: None }
            }));
        }
        rest = after.trim_start_matches([' ', '\r', '\u{FEFF}']);
    }
    parsed
}

/// Returns what precedes the first whole record, the record, and what follows.
fn split_at_record(text: &str) -> Option<(&str, &str, &str)> {
    #[derive(serde::Deserialize)]
    struct Keys {
        #[serde(rename = "hookType")]
        hook_type: Option<serde::de::IgnoredAny>,
    }
    let own = ["{\"event\":{", "{\"call\":{", "{\"delivered\":{", "{\"unreadable\":{"];
    // Within a string the quote would be escaped, so the braces of captured code are passed over.
    let has_key = |start: &usize| *start == 0 || text[start + 1..].trim_start().starts_with('"');
    let starts = || memchr::memchr_iter(b'{', text.as_bytes()).filter(has_key);
    let mut likeliest = starts().take(MAX_ATTEMPTS).chain(starts().rev().take(MAX_ATTEMPTS));
    likeliest.find_map(|start| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Keys>();
        let is_old = values.next()?.ok()?.hook_type.is_some();
        let end = start + values.byte_offset();
        let is_record =
            start == 0 || is_old || own.iter().any(|key| text[start..].starts_with(key));
        is_record.then(|| (&text[..start], &text[start..end], &text[end..]))
    })
}

fn record(text: &str, id_for: &mut impl FnMut(&str) -> String) -> Result<Parsed, String> {
    let value = text::parse_json(text.as_bytes()).map_err(|error| {
        if error.is_eof() {
            "the line is cut off".to_owned()
        } else {
            format!("not valid JSON: {error}")
        }
    })?;
    match value {
        Value::Object(fields) if fields.contains_key("hookType") => {
            let line = Payload(fields);
            Ok(Parsed {
                entry: legacy::parse(&line, id_for(text))?,
                project_hint: line.string(&["projectIdHint"]),
            })
        }
        value => match api::from_json(&value) {
            Ok(entry) => Ok(Parsed { entry, project_hint: None }),
            Err(error) => Err(format!("not a queue record: {}", error.message)),
        },
    }
}

/// Returns whether an unterminated last line is whole, as when an editor saved the file.
pub fn is_whole(bytes: &[u8]) -> bool {
    bytes.trim_ascii_end().ends_with(b"}") && text::parse_json(bytes).is_ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LINE: &str = r#"{"sessionId":"s","hookType":"Stop","toolCalls":[{"toolName":"é"}]}"#;

    fn events_and_rejects(bytes: &[u8]) -> (usize, usize) {
        let parsed = parse(bytes, &mut |text| text.to_owned());
        let events = parsed.iter().filter(|p| matches!(p.entry, Entry::Event(_))).count();
        (events, parsed.len() - events)
    }

    #[test]
    fn a_record_survives_whatever_is_torn_before_it() {
        for cut in 1..LINE.len() {
            let line = [&LINE.as_bytes()[..cut], LINE.as_bytes()].concat();
            assert_eq!(events_and_rejects(&line), (1, 1), "cut at {cut}");
        }
        assert_eq!(
            events_and_rejects(format!("\u{FEFF}{LINE}\u{FEFF}{LINE}\r").as_bytes()),
            (2, 0)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_is_dropped_in_silence(at in 0..LINE.len(), noise in any::<Vec<u8>>()) {
            let line = [&LINE.as_bytes()[..at], &noise, &LINE.as_bytes()[at..]].concat();
            prop_assert_ne!(events_and_rejects(&line), (0, 0));
        }
    }

    #[test]
    fn a_whole_record_is_found_behind_any_number_of_braces() {
        for torn in [r#"{"hookType":"Stop","response":"if a { "#, r#"{"event":{"input":[{"a":1},"#]
        {
            let line =
                torn.repeat(200) + r#"{"hookType":"Stop","sessionId":"s","response":"Done"}"#;
            let last = parse(line.as_bytes(), &mut |_| "id".to_owned()).pop().unwrap();
            assert!(matches!(last.entry, Entry::Event(_)), "{torn}");
        }
    }
}
