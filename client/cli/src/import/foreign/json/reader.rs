//! Parses JSON that may have comments, trailing commas and damage.
//!
//! At damage the reader marks the objects that are open, skips to the next key and carries on. It
//! learns how deeply that key is nested by counting brackets.

use ctxmgr_core::text;
use serde_json::{Deserializer, Map, Value};

/// Every object that has lost a part gets this key.
pub const DAMAGED: &str = "\0damaged";
const MAX_DEPTH: usize = 127;
const MAX_FAULTS: usize = 100_000;
/// After a fault the reader looks ahead, which may cover the whole text no more often than this.
const MAX_PASSES: usize = 100;
const CUT_SHORT: &str = "the file is cut short";
const GIVEN_UP: &str = "there is too much damage, and the rest was not read";

/// Returns what could be read, and the line and nature of each damage.
pub fn parse(given: &str) -> (Value, Vec<(usize, String)>) {
    let text = text::mend_surrogates(unfenced(given));
    let tokens = Tokens { text: &text, start: 0, end: 0 };
    let mut reader =
        Reader { tokens, open: Vec::new(), last: None, knows_depth: true, looked_ahead: 0 };
    let mut faults = Vec::new();
    let (mut counted, mut line, mut column) = (0, 1, 1);
    while let Err(reason) = reader.read() {
        for c in text[counted.min(reader.tokens.start)..reader.tokens.start].chars() {
            (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        counted = counted.max(reader.tokens.start);
        let gives_up = faults.len() == MAX_FAULTS || reader.looked_ahead > MAX_PASSES * text.len();
        let reason = if gives_up { GIVEN_UP } else { &reason };
        faults.push((line, format!("damaged from column {column}: {reason}")));
        reader.mark_damage(reason == CUT_SHORT);
        if gives_up || reader.skip_damage().is_none() {
            break;
        }
    }
    reader.close_down_to(0);
    (reader.last.unwrap_or_default(), faults)
}

/// Removes the code fence of a chat that the text was copied from. Lines keep their numbers.
fn unfenced(text: &str) -> &str {
    let inside = || Some(&text.strip_prefix("```")?[text.find('\n')? - 3..]);
    inside().map_or(text, |inside| inside.trim_end().trim_end_matches("```"))
}

#[derive(PartialEq)]
enum Token {
    Sign(char),
    Scalar(Value),
    End,
}

/// Splits a text into tokens. `start` and `end` enclose the latest one.
struct Tokens<'a> {
    text: &'a str,
    start: usize,
    end: usize,
}

impl Tokens<'_> {
    fn next(&mut self) -> Result<Token, String> {
        let mut rest = self.text[self.end..].trim_start();
        while let Some(after) = after_comment(rest) {
            rest = after.trim_start();
        }
        self.start = self.text.len() - rest.len();
        let (token, length) = match rest.chars().next() {
            None => (Token::End, 0),
            Some(sign @ ('{' | '}' | '[' | ']' | ',' | ':')) => (Token::Sign(sign), 1),
            Some('"') => scalar(rest)?,
            // A number or a word, which a comment may follow at once.
            Some(_) => {
                let length = rest.find(|c: char| !c.is_alphanumeric() && !"+-.".contains(c));
                scalar(&rest[..length.unwrap_or(rest.len())])
                    .map_err(|_| "this is not JSON".to_owned())?
            }
        };
        self.end = self.start + length;
        Ok(token)
    }

    /// Reads up to the end or to what is no token. Returns the brackets that close something opened
    /// earlier, outermost first, and whether the text ended with nothing else open.
    fn unmatched_closers(&mut self) -> (Vec<char>, bool) {
        let (mut closers, mut depth) = (Vec::new(), 0_usize);
        loop {
            match self.next() {
                Ok(Token::Sign('{' | '[')) => depth += 1,
                Ok(Token::Sign('}' | ']')) if depth > 0 => depth -= 1,
                Ok(Token::Sign(closer @ ('}' | ']'))) => closers.push(closer),
                Ok(Token::Sign(_) | Token::Scalar(_)) => {}
                stop => return (closers.into_iter().rev().collect(), stop.is_ok() && depth == 0),
            }
        }
    }
}

fn after_comment(text: &str) -> Option<&str> {
    match text.get(..2)? {
        "//" => Some(text.split_once('\n').map_or("", |(_, rest)| rest)),
        "/*" => Some(text[2..].split_once("*/")?.1),
        _ => None,
    }
}

/// Returns the string, number or word that `text` starts with, and its length.
fn scalar(text: &str) -> Result<(Token, usize), String> {
    let mut values = Deserializer::from_str(text).into_iter();
    match values.next() {
        Some(Ok(value)) => Ok((Token::Scalar(value), values.byte_offset())),
        Some(Err(error)) if !error.is_eof() => {
            Err(error.to_string().split(" at line ").next().unwrap_or_default().to_owned())
        }
        _ => Err(CUT_SHORT.to_owned()),
    }
}

/// Returns the place of the first `{` or `,` that a key follows. Inside a string the key's quotes
/// would be escaped, so this finds real keys even where a quote was lost.
fn next_key(text: &str, from: usize) -> Option<usize> {
    let is_key = |rest: &str| {
        let name = rest.trim_start().strip_prefix('"')?;
        let after = name.trim_start_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
        Some(after.strip_prefix('"')?.trim_start().starts_with(':'))
    };
    let mut places = text[from..].match_indices(['{', ',']).map(|(at, _)| from + at);
    places.find(|at| is_key(&text[at + 1..]) == Some(true))
}

/// An object or a list whose closing bracket has not been read yet.
struct Container {
    closer: char,
    value: Value,
    /// The key whose value is being read.
    key: Option<String>,
}

impl Container {
    fn new(closer: char) -> Self {
        let value = if closer == '}' { Map::new().into() } else { Value::Array(Vec::new()) };
        Self { closer, value, key: None }
    }

    fn needs_key(&self) -> bool {
        self.closer == '}' && self.key.is_none()
    }

    fn add(&mut self, value: Option<Value>) {
        match (&mut self.value, self.key.take(), value) {
            (Value::Array(items), _, Some(value)) => items.push(value),
            // After damage, a key that comes again is probably that of a later record.
            (Value::Object(members), Some(key), Some(value))
                if !(members.contains_key(DAMAGED) && members.contains_key(&key)) =>
            {
                members.insert(key, value);
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    /// The containers around the current place, outermost first.
    open: Vec<Container>,
    /// The value that was read last, until a comma or a bracket confirms its end.
    last: Option<Value>,
    /// This is false once text has been skipped whose brackets did not fit `open`.
    knows_depth: bool,
    /// How many bytes have been scanned to learn the nesting after faults.
    looked_ahead: usize,
}

impl Reader<'_> {
    /// Reads to the end of the document, or fails at the first token that does not fit.
    fn read(&mut self) -> Result<(), String> {
        loop {
            let has_value = self.last.is_some();
            match (self.tokens.next()?, self.open.last_mut()) {
                (Token::End, None) if has_value => return Ok(()),
                (Token::End, _) => return Err(CUT_SHORT.into()),
                (_, None) if has_value => return Err("text follows the document's end".into()),
                (Token::Sign(','), Some(inner)) if has_value => inner.add(self.last.take()),
                (Token::Sign(sign), Some(inner))
                    if sign == inner.closer && (has_value || inner.key.is_none()) =>
                {
                    self.close_down_to(self.open.len() - 1);
                }
                _ if has_value => return Err("`,` was expected".into()),
                (Token::Scalar(Value::String(key)), Some(inner)) if inner.needs_key() => {
                    if self.tokens.next()? != Token::Sign(':') {
                        return Err("`:` was expected".into());
                    }
                    inner.key = Some(key);
                }
                (_, Some(inner)) if inner.needs_key() => return Err("a key was expected".into()),
                (Token::Scalar(value), _) => self.last = Some(value),
                (Token::Sign(sign @ ('{' | '[')), _) => {
                    if self.open.len() >= MAX_DEPTH {
                        return Err("it is nested too deeply".into());
                    }
                    self.open.push(Container::new(if sign == '{' { '}' } else { ']' }));
                }
                (Token::Sign(_), _) => return Err("a value was expected".into()),
            }
        }
    }

    /// Closes containers until `depth` of them are open.
    fn close_down_to(&mut self, depth: usize) {
        for mut inner in self.open.split_off(depth).into_iter().rev() {
            inner.add(self.last.take());
            self.last = Some(inner.value);
        }
    }

    /// Marks every open object. Unless the text just ends here, the last value is in doubt too,
    /// since a stray quote or bracket may have ended it early.
    fn mark_damage(&mut self, is_cut: bool) {
        self.last.take_if(|last| !is_cut && !last.is_object() && !last.is_array());
        let doubtful = self.last.as_mut().filter(|_| !is_cut && !self.open.is_empty());
        let values = self.open.iter_mut().map(|open| &mut open.value).chain(doubtful);
        for object in values.filter_map(Value::as_object_mut) {
            object.insert(DAMAGED.to_owned(), true.into());
        }
    }

    /// Moves to the next key, with the containers open that are around it. `None` if there is none.
    fn skip_damage(&mut self) -> Option<()> {
        let (text, outermost) = (self.tokens.text, self.open.first()?.closer);
        let at = next_key(text, self.tokens.start)?;
        let starts_object = text[at..].starts_with('{');
        self.tokens.end = at + usize::from(!starts_object);
        let mut ahead = Tokens { ..self.tokens };
        let (closers, has_ended) = ahead.unmatched_closers();
        // The end of a comment that is never closed has been searched for to the end of the text.
        let is_open_comment = text[ahead.start..].starts_with("/*");
        self.looked_ahead += if is_open_comment { text.len() } else { ahead.start } - at;
        let around = if has_ended && closers.first() == Some(&outermost) {
            // This is the last damage, so the brackets that remain tell the nesting exactly.
            closers
        } else {
            let assumed = self.nesting_at(at, starts_object);
            self.knows_depth &= assumed.len() > closers.len() && assumed.ends_with(&closers);
            if !self.knows_depth {
                self.tokens.end = ahead.start;
                return Some(());
            }
            assumed
        };
        let shared = self.open.iter().zip(&around).take_while(|(a, b)| a.closer == **b).count();
        self.close_down_to(shared);
        self.open.last_mut()?.add(self.last.take());
        self.open
            .extend(around[shared..].iter().take(MAX_DEPTH - shared).map(|c| Container::new(*c)));
        self.mark_damage(false);
        // An object whose own key was lost is read under the marker's key, and so dropped.
        self.open.last_mut()?.key = starts_object.then(|| DAMAGED.to_owned());
        Some(())
    }

    /// Returns the closers of the containers around the key at `at`, on the assumption that the
    /// damage has destroyed no bracket. Objects can then only have ended just before that key.
    fn nesting_at(&self, at: usize, starts_object: bool) -> Vec<char> {
        let skipped = self.tokens.text[self.tokens.start..at].chars().rev();
        let signs = skipped.take_while(|c| c.is_whitespace() || "]},".contains(*c));
        let mut around: Vec<char> = self.open.iter().map(|open| open.closer).collect();
        for _ in signs.filter(|sign| *sign == '}') {
            while around.pop() == Some(']') {}
        }
        while !starts_object && around.pop_if(|closer| *closer == ']').is_some() {}
        around
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cards() -> Vec<Value> {
        (0..5)
            .map(|n| json!({"id": n, "text": format!("é{n} \"{{[\\"), "tags": ["a", "b"]}))
            .collect()
    }

    /// Two projects, on one line and indented.
    fn documents() -> [String; 2] {
        let all = json!([{"cards": cards(), "name": "shop"}, {"name": "blog"}]);
        [all.to_string(), format!("{all:#}")]
    }

    /// The ids of the first project's whole cards, each of which must be as it was written.
    fn whole(read: &Value) -> Vec<usize> {
        let all = read[0]["cards"].as_array().into_iter().flatten();
        let whole = all.filter(|card| card.is_object() && card.get(DAMAGED).is_none());
        whole
            .map(|card| cards().iter().position(|it| it == card).expect("an altered card"))
            .collect()
    }

    #[test]
    fn comments_and_trailing_commas_are_no_damage() {
        let edited =
            "// a\n{\"u\": \"http://x/*\", \"n\": [1/* b */, -2.5e3,], \"s\": \"\\ud83d\",} // c";
        let expected = json!({"u": "http://x/*", "n": [1, -2.5e3], "s": "\u{FFFD}"});
        assert_eq!(parse(edited), (expected, Vec::new()));
    }

    #[test]
    fn a_cut_anywhere_gives_exactly_the_cards_before_it() {
        for text in documents() {
            for (cut, _) in text.char_indices() {
                let (read, faults) = parse(&text[..cut]);
                let ended = text[..cut].replace([' ', '\n'], "").matches("\"b\"]}").count();
                assert_eq!(
                    (whole(&read), faults.len()),
                    ((0..ended).collect(), 1),
                    "{}",
                    &text[..cut]
                );
            }
        }
    }

    #[test]
    fn damage_anywhere_in_a_card_costs_that_card_alone() {
        for text in documents() {
            let start = text[..text.find("é1").unwrap()].rfind('{').unwrap();
            let end = start + text[start..].find('}').unwrap();
            for at in (start + 1..=end).filter(|at| text.is_char_boundary(*at)) {
                for junk in ["\0", "\0\"", "\0]}", "\0,{["] {
                    let damaged = format!("{}{junk}{}", &text[..at], &text[at..]);
                    let (read, faults) = parse(&damaged);
                    assert_eq!(whole(&read), [0, 2, 3, 4], "{damaged}");
                    assert_eq!([&read[0]["name"], &read[1]["name"]], ["shop", "blog"]);
                    let lines: Vec<_> = faults.iter().map(|(line, _)| *line).collect();
                    assert_eq!(lines, [text[..at].split('\n').count()], "{damaged}");
                }
            }
        }
    }

    #[test]
    fn zeroed_bytes_neither_join_two_cards_nor_make_a_card_of_a_project() {
        for text in documents() {
            for (until, kept) in [("é2", &[0, 3, 4][..]), ("shop", &[0])] {
                let (start, end) = (text.find("é1").unwrap(), text.find(until).unwrap());
                let (read, faults) =
                    parse(&text.replace(&text[start..end], &"\0".repeat(end - start)));
                assert_eq!((&whole(&read)[..], faults.len()), (kept, 1));
                assert_eq!(read[1], json!({"name": "blog"}));
            }
        }
    }

    #[test]
    fn the_cards_between_two_damages_and_before_a_cut_are_kept() {
        for text in documents() {
            let damaged = text.replace("é0", "\0").replace("é2", "\"");
            let (read, faults) = parse(&damaged);
            assert_eq!((whole(&read), faults.len()), (vec![1, 3, 4], 2));
            let (read, faults) = parse(&damaged[..damaged.find("é4").unwrap()]);
            assert_eq!((whole(&read), faults.len()), (vec![1, 3], 3));
        }
    }

    #[test]
    fn text_whose_brackets_do_not_fit_is_left_out() {
        let text = r#"[{"name":"shop","about":"?","id":0},{"id":1}],"more":[{"id":2,"text":"?"}]},{"name":"blog"}]"#;
        let (read, faults) = parse(&text.replace('?', "\0"));
        assert_eq!((&read[0]["name"], &read[1]), (&json!("shop"), &json!({"name": "blog"})));
        assert_eq!((read.as_array().unwrap().len(), faults.len()), (2, 2));
    }

    #[test]
    fn endless_damage_or_nesting_is_given_up_on() {
        for (junk, count) in [("{\"a\": [\n", 5_000), ("{\"a\": ?},\n", MAX_FAULTS + 1)] {
            let (read, faults) = parse(&format!("[{},{}", cards()[0], junk.repeat(count)));
            assert_eq!(read[0], cards()[0]);
            assert!(faults.last().unwrap().1.ends_with(GIVEN_UP), "{:?}", faults.last());
        }
    }
}
