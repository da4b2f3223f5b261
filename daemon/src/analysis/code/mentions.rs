//! The paths, symbols and words in a memory's text.

use std::collections::HashSet;

use ctxmgr_core::api::Memory;
use ctxmgr_core::details;
use rust_stemmers::{Algorithm, Stemmer};

const READ_BYTES: usize = 16 << 10;

/// The code that a memory refers to.
pub struct Mentions {
    pub paths: Vec<String>,
    /// The names that are listed or in backticks, and so worth looking for in the whole checkout.
    pub symbols: Vec<String>,
    /// The symbols, and every other word that is spelled like code.
    pub identifiers: HashSet<String>,
    /// The text without its paths.
    prose: String,
}

impl Mentions {
    /// Reads the mentions from a memory's title, files, related symbols and the start of its
    /// content.
    pub fn of(memory: &Memory) -> Self {
        let content = &memory.content[..memory.content.floor_char_boundary(READ_BYTES)];
        let text = format!("{}\n{content}", memory.title);
        let quoted: Vec<&str> = (text.lines().flat_map(|line| line.split('`').skip(1).step_by(2)))
            .filter(|span| !span.contains(' ') || span.ends_with(')'))
            .collect();

        let is_separator = |c: char| c.is_whitespace() || "`'\"()[]<>,;*".contains(c);
        let written = text.split(is_separator).map(without_position).filter(|word| {
            is_path(word) || word.ends_with("file") && word.len() > 4 || quoted.contains(word)
        });
        let paths = distinct(memory.files.iter().map(|file| without_position(file)).chain(written));

        let listed: Vec<String> = memory.get(details::RELATED_SYMBOLS).unwrap_or_default();
        let code = quoted.iter().copied().filter(|span| !span.contains('/'));
        let symbols = distinct(listed.iter().map(String::as_str).chain(code).filter_map(symbol));

        let prose = paths.iter().fold(text.clone(), |text, path| match is_path(path) {
            true => text.replace(path, " "),
            false => text,
        });
        let spelled = words(&prose).filter(|word| split_identifier(word).len() > 1);
        let identifiers = spelled.map(Into::into).chain(symbols.iter().cloned()).collect();
        Self { paths, symbols, identifiers, prose }
    }

    /// Returns the [`stems`] of the text, without its paths.
    pub fn stems(&self) -> HashSet<String> {
        stems(&self.prose)
    }
}

fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    items.filter(|item| !item.is_empty() && seen.insert(*item)).take(40).map(Into::into).collect()
}

/// Strips `:12`, `#L12` or a sentence's closing mark from a path.
fn without_position(word: &str) -> &str {
    let end = word.char_indices().skip(2).find(|(_, c)| matches!(c, ':' | '#'));
    word[..end.map_or(word.len(), |(at, _)| at)].trim_end_matches(['.', '!', '?'])
}

/// Returns whether a word has a slash or ends in what looks like a file extension.
pub fn is_path(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
    // `Cart.addLine` and `cart.net_price` are members.
    let is_member = extension.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    word.contains('/') || (extension.starts_with(|c: char| c.is_ascii_lowercase()) && !is_member)
}

/// Returns the last name in an expression, such as `total` in `Cart::total()` or
/// `cart.total(items)`.
fn symbol(written: &str) -> Option<&str> {
    let name = written.split(['(', '<']).next()?.rsplit([':', '.', '#']).next()?.trim();
    let name = name.trim_end_matches('!');
    (name.len() > 2 && name.chars().all(|c| c.is_alphanumeric() || c == '_')).then_some(name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn split_identifier(word: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for c in word.chars() {
        if after_lowercase && c.is_uppercase() {
            spaced.push('_');
        }
        spaced.extend(c.to_lowercase());
        after_lowercase = c.is_lowercase();
    }
    spaced.split('_').filter(|part| !part.is_empty()).map(Into::into).collect()
}

/// Returns the stems of the uncommon words in prose or code, so that the two can be compared.
pub fn stems(text: &str) -> HashSet<String> {
    const COMMON: &str = "the and for not are was use this that with from here there when then \
        else has have its all any but can new get set let pub def self return const function \
        class import export true false must never always only file into see";
    let stemmer = Stemmer::create(Algorithm::English);
    let parts: HashSet<String> = words(text).flat_map(split_identifier).collect();
    (parts.iter().filter(|part| part.len() > 2 && !COMMON.split(' ').any(|word| word == *part)))
        .map(|part| stemmer.stem(part).into_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn of(content: &str) -> Mentions {
        Mentions::of(&Memory { content: content.into(), ..Memory::default() })
    }

    #[test]
    fn paths_and_symbols_are_read_from_prose() {
        let found = of("See src/tax.rs:12 (and the Makefile). `Cart::total(a, b)` calls netPrice.");
        assert_eq!(found.paths, ["src/tax.rs", "Makefile"]);
        assert_eq!(found.symbols, ["total"]);
        assert!(found.identifiers.contains("netPrice") && !found.identifiers.contains("calls"));
        let found = of("Cart.addLine in cart.ts sets line.net_price.");
        assert_eq!(found.paths, ["cart.ts"]);
        assert!(found.identifiers.contains("addLine") && found.identifiers.contains("net_price"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_is_found_that_the_text_lacks(text in "[abÉé_`/.:#() \n]{0,80}") {
            let found = of(&text);
            prop_assert!(found.paths.iter().chain(&found.symbols).all(|name| text.contains(name)));
        }
    }
}
