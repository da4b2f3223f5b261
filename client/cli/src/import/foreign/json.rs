//! JSON documents, and what is whole in a damaged one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ctxmgr_core::{Error, ErrorKind, Result, text};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value};

use super::fields::Fields;
use super::tail::{self, Nesting};
use crate::import::sink::Sink;
use crate::import::summary::Place;

const LARGEST_BYTES: u64 = 256 << 20;
const MOST_VALUES: usize = 4_000_000;
/// Nobody edits a larger file, and the parser for edited ones needs many times its size.
const EDITED_BYTES: usize = 16 << 20;
const OPENING_BYTES: u64 = 256 << 10;
/// Deeper than any format's records lie.
const DEEPEST: u32 = 6;
/// How many times over a file is searched for what follows its damage.
const MOST_SEARCHES: usize = 16;
const GIVEN_UP: &str = "there is too much damage, and the rest was not read";
const CUT_SHORT: &str = "the file is cut short";
/// A key of every object that has lost a part.
pub const DAMAGED: &str = "\0damaged";

fn start_of(path: &Path, bytes: u64) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(path.metadata()?.len().min(bytes) as usize);
    File::open(path)?.take(bytes).read_to_end(&mut start).map(|_| start)
}

/// Enough of a file to tell its format by: its top object, or the first in its top list.
pub fn opening(path: &Path) -> Option<Fields> {
    let bytes = start_of(path, OPENING_BYTES).ok()?;
    let top = match parse(&text::decode(&bytes)).0 {
        Value::Array(items) => items.into_iter().find(Value::is_object)?,
        other => other,
    };
    // Every record of our own format has a kind.
    Fields::of(top, Place::default()).filter(|top| !top.has(&["kind"]))
}

/// What is whole in a file. The rest is reported.
pub fn read(path: &Path, sink: &mut Sink) -> Result<Value> {
    if path.metadata().is_ok_and(|file| file.len() > LARGEST_BYTES) {
        let message = format!("{} is larger than {} MiB", path.display(), LARGEST_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message, "Split it up."));
    }
    let bytes = start_of(path, LARGEST_BYTES).map_err(|error| Error::io("read", path, &error))?;
    if let Err(reason) = text::decode_exactly(&bytes) {
        sink.note(format!("{}: {reason}. What could not be read became \u{FFFD}.", path.display()));
    }
    let given = text::decode(&bytes);
    if text::has_more_values(&given, MOST_VALUES) {
        let message = format!("{} has more than 4,000,000 values", path.display());
        return Err(Error::new(ErrorKind::TooLarge, message, "Split it up."));
    }
    let (value, faults) = parse(&given);
    for (line, reason) in faults {
        sink.reject(Place { line: Some(line), ..Place::file(path) }, reason);
    }
    Ok(value)
}

/// Takes out the objects that have lost a part. False if the value is one itself.
pub fn keep_whole(value: &mut Value) -> bool {
    if let Value::Array(items) = value {
        items.retain_mut(keep_whole);
    }
    value.get(DAMAGED).is_none()
}

/// Without the code fence of a chat that it was copied from. Lines keep their numbers.
fn unfenced(text: &str) -> &str {
    let inside = || Some(&text.strip_prefix("```")?[text.find('\n')? - 3..]);
    inside().map_or(text, |inside| inside.trim_end().trim_end_matches("```"))
}

/// With the line and nature of each damage.
fn parse(given: &str) -> (Value, Vec<(usize, String)>) {
    if let Ok(value) = serde_json::from_str(given) {
        return (value, Vec::new());
    }
    let text = text::mend_surrogates(unfenced(given));
    if let Ok(value) = serde_json::from_str(&text) {
        return (value, Vec::new());
    }
    // Comments and trailing commas, as an editor leaves them. That parser takes zeroed bytes for
    // a part of a string, and would join the records on either side of them.
    if text.len() <= EDITED_BYTES
        && !text.contains('\0')
        && let Ok(root) = CstRootNode::parse(&text, &ParseOptions::default())
        && let Some(value) = root.to_serde_value()
    {
        return (value, Vec::new());
    }
    let mut salvage = Salvage {
        text: &text,
        at: 0,
        counted: (0, 0),
        searched: 0,
        faults: Vec::new(),
        tail: None,
    };
    let (value, is_whole) = salvage.value(Some(Nesting::TOP));
    if is_whole && !salvage.rest().is_empty() {
        salvage.fault(0, "text follows the end of the document and was not read");
    }
    (value, salvage.faults)
}

struct Salvage<'a> {
    text: &'a str,
    at: usize,
    /// The place of the last fault, and the line ends before it.
    counted: (usize, usize),
    /// Bytes parsed in vain, or looked through for a place to go on from.
    searched: usize,
    faults: Vec<(usize, String)>,
    /// Found when first needed.
    tail: Option<Vec<(usize, Nesting)>>,
}

impl<'a> Salvage<'a> {
    /// Moves past white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, sign: char) -> bool {
        let is_next = self.rest().starts_with(sign);
        self.at += usize::from(is_next);
        is_next
    }

    fn fault(&mut self, lines_on: usize, what: &str) {
        if what == CUT_SHORT {
            // Its last brackets are not those of the document.
            self.tail = Some(Vec::new());
        }
        let (counted, lines) = self.counted;
        let between = self.text[counted.min(self.at)..counted.max(self.at)].matches('\n').count();
        self.counted = (self.at, if counted < self.at { lines + between } else { lines - between });
        let line = self.counted.1 + 1 + lines_on;
        if self.faults.last().is_none_or(|(last, _)| *last != line) {
            let before = self.text[..self.at].rsplit('\n').next().unwrap_or_default();
            let column = before.chars().count() + 1;
            self.searched += column;
            self.faults.push((line, format!("damaged from column {column}: {what}")));
        }
    }

    /// The value here, and whether it is whole. Without a nesting, no part of it is saved.
    fn value(&mut self, nesting: Option<Nesting>) -> (Value, bool) {
        let rest = self.rest();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let value = values.next();
        if let Some(Err(error)) = &value {
            let lines = rest.split_inclusive('\n').take(error.line().saturating_sub(1));
            self.searched += lines.map(str::len).sum::<usize>() + error.column();
        }
        match (value, nesting.filter(|nesting| nesting.depth() < DEEPEST)) {
            (Some(Ok(value)), _) => {
                self.at += values.byte_offset();
                return (value, true);
            }
            (_, Some(around)) if rest.starts_with(['{', '[']) => {
                return (self.container(rest.starts_with('{'), around), false);
            }
            (Some(Err(error)), _) if !error.is_eof() => {
                let what = error.to_string();
                let what = what.split(" at line ").next().unwrap_or_default();
                self.fault(error.line().saturating_sub(1), what);
            }
            _ => self.fault(0, CUT_SHORT),
        }
        (Value::Null, false)
    }

    fn container(&mut self, is_object: bool, around: Nesting) -> Value {
        let nesting = around.inside(is_object);
        let (mut items, mut members) = (Vec::new(), Map::new());
        let closer = if is_object { '}' } else { ']' };
        let known_faults = self.faults.len();
        self.at += 1;
        while !self.eat(closer) {
            let start = self.at;
            let (key, is_named) = if is_object { self.value(None) } else { ("".into(), true) };
            let (mut value, mut is_whole) = (Value::Null, false);
            if is_named && key.is_string() && (!is_object || self.eat(':')) {
                (value, is_whole) = self.value(Some(nesting));
            } else if is_named {
                self.fault(0, "a key and `:` were expected");
            }
            let goes_on = is_whole && (self.eat(',') || self.rest().starts_with(closer));
            if is_whole && !goes_on && self.rest().is_empty() {
                self.fault(0, CUT_SHORT);
            } else if is_whole && !goes_on {
                // A stray quote or bracket has ended it early.
                value = Value::Null;
                self.fault(0, "`,` was expected");
            }
            match key.as_str() {
                _ if value.is_null() => {}
                Some(key) if is_object => drop(members.insert(key.to_owned(), value)),
                _ => items.push(value),
            }
            if goes_on {
                continue;
            }
            if !self.go_to_sibling_of(start, nesting) {
                break;
            }
        }
        if self.faults.len() == known_faults {
            self.fault(0, "a value was expected after `,`");
        }
        members.insert(DAMAGED.to_owned(), true.into());
        if is_object { members.into() } else { items.into() }
    }

    /// For text that is not indented.
    fn go_to_sibling_in_tail(&mut self, start: usize, nesting: Nesting) -> bool {
        let text = self.text;
        let commas = self.tail.get_or_insert_with(|| tail::commas(text));
        // With other records in between, the tail's list may be another, or another project's.
        let gap = commas.first().and_then(|(first, _)| text.get(self.at..*first));
        let gap = gap.unwrap_or_default();
        let second_id = gap.match_indices("\"id\":").nth(1).map(|(at, _)| at);
        self.searched += second_id.unwrap_or(gap.len());
        if second_id.is_some() && nesting.depth() > 1 {
            return false;
        }
        let later = &commas[commas.partition_point(|(at, _)| at + 1 < start)..];
        let next =
            later.iter().inspect(|_| self.searched += 1).find(|(at, its)| match *its == nesting {
                true => *at >= start,
                false => its.depth() <= nesting.depth(),
            });
        let Some(&(comma, _)) = next.filter(|(_, its)| *its == nesting) else { return false };
        self.at = comma + 1;
        true
    }

    /// Brackets cannot be trusted past damage, but these tools indent what they write.
    fn go_to_sibling_of(&mut self, start: usize, nesting: Nesting) -> bool {
        if self.searched > MOST_SEARCHES * self.text.len() {
            if self.faults.last().is_none_or(|(_, reason)| reason != GIVEN_UP) {
                self.faults.push((self.counted.1 + 1, GIVEN_UP.to_owned()));
            }
            return false;
        }
        let before = &self.text[..start];
        self.searched += before.len() - before.trim_end().len();
        let margin = before[before.trim_end().len()..].rsplit_once('\n').map(|(_, margin)| margin);
        let Some(margin) = margin else { return self.go_to_sibling_in_tail(start, nesting) };
        let mut lines = self.text[start..].split_inclusive('\n');
        let mut at = start + lines.next().map_or(0, str::len);
        self.searched += at - start;
        for line in lines {
            let (content, indent) = (line.trim_start(), line.len() - line.trim_start().len());
            if indent == margin.len() && content.starts_with(['{', '"']) {
                self.at = at;
                return true;
            }
            if indent < margin.len() && content.starts_with(['}', ']']) {
                break;
            }
            at += line.len();
            self.searched += line.len();
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cards() -> (Vec<Value>, String) {
        let card = |n| json!({"id": n, "text": "é \"{[\\", "tags": ["a", "b"]});
        let cards: Vec<Value> = (0..4).map(card).collect();
        let text = serde_json::to_string_pretty(&json!([{"cards": cards, "name": "shop"}]));
        (cards, text.unwrap())
    }

    fn whole(salvaged: &Value) -> Vec<Value> {
        let cards = salvaged[0]["cards"].as_array().into_iter().flatten();
        cards.filter(|card| card.is_object() && card.get(DAMAGED).is_none()).cloned().collect()
    }

    #[test]
    fn a_cut_anywhere_gives_exactly_the_cards_before_it() {
        let (cards, text) = cards();
        for (cut, _) in text.char_indices().skip(1) {
            let (salvaged, faults) = parse(&text[..cut]);
            let ended = text[..cut].matches("\n      }").count();
            assert_eq!(whole(&salvaged), cards[..ended], "{}", &text[..cut]);
            assert!(!faults.is_empty(), "{}", &text[..cut]);
        }
    }

    #[test]
    fn damage_anywhere_in_a_card_of_a_one_line_file_costs_that_card_alone() {
        let (cards, _) = cards();
        let text = json!([{"cards": cards, "name": "shop"}, {"name": "blog"}]).to_string();
        let second = cards[1].to_string();
        let start = text.find(&second).unwrap();
        for (offset, _) in second.char_indices() {
            for junk in ["\0", "\0\"", "\0]}", "\0,{["] {
                let (before, after) = text.split_at(start + offset);
                let damaged = format!("{before}{junk}{after}");
                let (salvaged, faults) = parse(&damaged);
                assert_eq!(whole(&salvaged), [0, 2, 3].map(|n| cards[n].clone()), "{damaged}");
                assert_eq!([&salvaged[0]["name"], &salvaged[1]["name"]], ["shop", "blog"]);
                assert_eq!(faults.len(), 1, "{damaged}");
            }
        }
    }

    #[test]
    fn damage_that_is_parsed_over_and_over_is_given_up_on() {
        let (cards, _) = cards();
        let opened_only = "  {\"a\": [\n".repeat(5_000);
        let (salvaged, faults) = parse(&format!("[\n  {},\n{opened_only}", cards[0]));
        assert_eq!(salvaged[0], cards[0]);
        assert!(faults.iter().any(|(_, reason)| reason == GIVEN_UP), "{:?}", faults.last());
        assert!(faults.len() < 1_000, "{}", faults.len());
    }

    #[test]
    fn zeroed_bytes_do_not_join_two_cards() {
        let (cards, indented) = cards();
        for mut text in [json!([{"cards": cards}]).to_string(), indented] {
            let inside: Vec<usize> = text.match_indices('é').map(|(at, _)| at).collect();
            text.replace_range(inside[1]..inside[2], &"\0".repeat(inside[2] - inside[1]));
            let (salvaged, faults) = parse(&text);
            assert_eq!(
                (whole(&salvaged), faults.len()),
                (vec![cards[0].clone(), cards[3].clone()], 1)
            );
        }
    }

    #[test]
    fn one_line_that_is_cut_or_damaged_twice_puts_no_card_in_the_wrong_place() {
        let (cards, _) = cards();
        let text = json!([{"cards": cards}]).to_string();
        for (cut, _) in text.char_indices().skip(1) {
            let salvaged = parse(&text[..cut]).0;
            assert!(cards.starts_with(&whole(&salvaged)) && salvaged[1].is_null(), "{salvaged}");
        }
        let text = json!([{"cards": cards}, {"cards": cards}, {"name": "blog"}]).to_string();
        let salvaged = parse(&text.replace("\"id\":1", "\"id\":?")).0;
        assert_eq!((whole(&salvaged), &salvaged[1]["name"]), (cards[..1].into(), &json!("blog")));
    }

    #[test]
    fn damage_on_any_line_of_a_card_costs_that_card_alone() {
        let (cards, text) = cards();
        let lines: Vec<&str> = text.lines().collect();
        for (index, junk) in (12..18).flat_map(|index| [(index, "\0\0"), (index, "  }{ \"")]) {
            let mut damaged = lines.clone();
            let line = format!("        {junk}");
            damaged[index] = &line;
            let (salvaged, faults) = parse(&damaged.join("\n"));
            assert_eq!(whole(&salvaged), [0, 2, 3].map(|n| cards[n].clone()), "{index} {junk}");
            assert_eq!((faults[0].0, &salvaged[0]["name"]), (index + 1, &json!("shop")));
        }
    }
}
