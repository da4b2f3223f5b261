//! Turns text into search terms, the same way for the index, queries and snippets.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_script::{Script, UnicodeScript};

use super::inflection::Signs;

/// Longer runs are encoded data, which nobody searches for.
pub const LONGEST_WORD: usize = 128;

/// How a term came from the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Word,
    /// A word too common to say what a text is about.
    StopWord,
    /// `orderstate` for `OrderState` or `order_state`, beside their parts.
    Compound,
    /// One character of a script without spaces, beside the pairs that stand in for its words.
    Character,
    /// A known word that stands in for a mistyped one.
    Corrected,
}

/// A search term, in its stemmed and lower-case form.
#[derive(Clone, Debug)]
pub struct Term {
    pub text: String,
    pub form: Form,
    /// The bytes of the text that it came from.
    pub span: Range<usize>,
}

fn is_unspaced(c: char) -> bool {
    use Script::*;
    c >= '\u{E00}'
        && (matches!(c, 'ー' | 'ｰ' | 'ﾞ' | 'ﾟ' | '\u{3099}' | '\u{309A}')
            || matches!(
                c.script(),
                Han | Hiragana | Katakana | Hangul | Thai | Lao | Khmer | Myanmar
            ))
}

/// Returns whether the character's script is written without spaces, or `None` between words.
fn class(c: char) -> Option<bool> {
    let in_word = c.is_alphanumeric() || c == '_' || (!c.is_ascii() && is_combining_mark(c));
    in_word.then(|| is_unspaced(c))
}

/// Gives every term of a text to `emit`, in order.
pub fn scan(text: &str, mut emit: impl FnMut(Term)) {
    let mut run: Option<(usize, bool)> = None;
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let class = class(c);
        match run {
            Some((_, unspaced)) if class == Some(unspaced) => continue,
            Some((start, true)) => scan_unspaced(&text[start..at], start, &mut emit),
            Some((start, false)) => scan_word(&text[start..at], start, &mut emit),
            None => {}
        }
        run = class.map(|unspaced| (at, unspaced));
    }
}

fn scan_unspaced(run: &str, start: usize, emit: &mut impl FnMut(Term)) {
    let characters: Vec<char> = run.nfkc().collect();
    // Normalising may change the length, so spans are spread evenly; snippets need no more.
    let offset = |n: usize| start + run.floor_char_boundary(run.len() * n / characters.len());
    let form = if characters.len() == 1 { Form::Word } else { Form::Character };
    for (n, character) in characters.iter().enumerate() {
        emit(Term { text: character.to_string(), form, span: offset(n)..offset(n + 1) });
        if let Some(pair) = characters.get(n..n + 2) {
            let span = offset(n)..offset(n + 2);
            emit(Term { text: pair.iter().collect(), form: Form::Word, span });
        }
    }
}

fn scan_word(word: &str, start: usize, emit: &mut impl FnMut(Term)) {
    if word.len() > LONGEST_WORD {
        return;
    }
    let span = start..start + word.len();
    let mut term = |part: &str, form: Option<Form>| {
        let folded = fold(part);
        let form = form.unwrap_or(if is_stop_word(&folded) { Form::StopWord } else { Form::Word });
        if !folded.is_empty() {
            emit(Term { text: stem(&folded), form, span: span.clone() });
        }
    };
    let parts = split_identifier(word);
    if parts.len() > 1 {
        term(word, Some(Form::Compound));
    }
    parts.into_iter().for_each(|part| term(part, None));
}

/// Splits an identifier into words. `parseHTTPHeader_v2` gives `parse`, `HTTP`, `Header` and `v2`,
/// while `URLs` stays whole.
pub fn split_identifier(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let mut start = 0;
        let mut previous = ' ';
        for (at, c) in piece.char_indices() {
            let lower_follows = || piece[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase());
            if c.is_uppercase()
                && at > 0
                && (previous.is_lowercase() || lower_follows().count() == 2)
            {
                parts.push(&piece[start..at]);
                start = at;
            }
            previous = c;
        }
        parts.push(&piece[start..]);
    }
    parts
}

/// Returns a word's English stem, in lower case and without accents.
pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&fold(word)).into_owned()
}

/// Returns a word in lower case and without accents.
pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase().replace('_', "");
    }
    let mut folded = String::new();
    for c in word.nfkd().flat_map(char::to_lowercase) {
        match c {
            '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5C7}' | '\u{64B}'..='\u{65F}' => {}
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() => {}
            _ => folded.push(c),
        }
    }
    folded
}

/// Returns whether a word in lower case is too common in English to say what a text is about.
#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "after" | "again" | "all" | "also" | "am" | "an" | "and" | "any" | "are"
        | "aren" | "as" | "at" | "be" | "because" | "been" | "before" | "being" | "both" | "but"
        | "by" | "can" | "could" | "d" | "did" | "didn" | "do" | "does" | "doesn" | "doing" | "don"
        | "each" | "for" | "from" | "had" | "has" | "have" | "having" | "he" | "her" | "here"
        | "him" | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "isn" | "it" | "its" | "just"
        | "ll" | "m" | "me" | "might" | "more" | "most" | "must" | "my" | "no" | "nor" | "not"
        | "now" | "of" | "on" | "only" | "or" | "other" | "our" | "out" | "over" | "re" | "s"
        | "shall" | "she" | "should" | "so" | "some" | "such" | "t" | "than" | "that" | "the"
        | "their" | "them" | "then" | "there" | "these" | "they" | "this" | "those" | "through"
        | "to" | "too" | "up" | "us" | "ve" | "very" | "was" | "wasn" | "we" | "were" | "what"
        | "when" | "where" | "which" | "while" | "who" | "whom" | "why" | "will" | "with"
        | "would" | "you" | "your")
}

/// Splits a text into pieces that give the same terms when they are [scanned](scan) one by one.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| class(c).is_none()).filter(|word| !word.is_empty())
}

/// Returns the distinct terms worth searching for. Stop words count only when there is nothing
/// else.
pub fn for_query(text: &str) -> Vec<Term> {
    let mut seen = std::collections::HashSet::new();
    let mut terms = Vec::new();
    let signs = Signs::in_text(text);
    scan(text, |mut term| {
        if signs.is_function_word(&text[term.span.clone()]) {
            term.form = Form::StopWord;
        }
        if term.form != Form::Character && seen.insert(term.text.clone()) {
            terms.push(term);
        }
    });
    if terms.iter().any(|term| term.form != Form::StopWord) {
        terms.retain(|term| term.form != Form::StopWord);
    }
    terms
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn queries_become_terms() {
        for (query, expected) in [
            ("Why are payments retried?", "payment retri"),
            ("parseHTTPHeader URLs", "parsehttphead pars http header url"),
            ("order_id src/pay.rs", "orderid order id src pay rs"),
            ("Café STRASSE Straße cafe\u{301}", "cafe strass"),
            ("退款接口 書 ｶﾞｽ", "退款 款接 接口 書 ガス"),
            ("don't", "don t"),
            ("\" * _", ""),
        ] {
            let terms: Vec<String> = for_query(query).into_iter().map(|term| term.text).collect();
            assert_eq!(terms.join(" "), expected, "{query}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_finds_itself(text in "\\PC{0,80}") {
            let mut indexed = Vec::new();
            words(&text).for_each(|word| scan(word, |term| indexed.push(term.text)));
            for term in for_query(&text) {
                prop_assert!(indexed.contains(&term.text), "{term:?}");
                prop_assert!(text.get(term.span).is_some());
            }
        }
    }
}
