//! Cuts Markdown into the parts that can be quoted whole.

use std::ops::Range;

/// The kind of Markdown element that a part is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Heading,
    Sentence,
    /// The first sentence of a list item.
    Item,
    TableRow,
    Code,
}

/// A sentence, heading, table row or code block.
#[derive(Clone, Debug)]
pub struct Part<'a> {
    pub shape: Shape,
    /// The text, with its list marker or fences.
    pub text: &'a str,
    pub span: Range<usize>,
    pub starts_line: bool,
}

impl Part<'_> {
    /// Returns the text on one line, without markers and emphasis.
    pub fn plain(&self) -> String {
        let text = self.text.trim_start_matches(['#', '>']).trim_start();
        let text = &text[marker(text)..];
        text.replace("**", "").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Returns whether it introduces the parts that follow, as a heading or with a colon.
    pub fn is_lead_in(&self) -> bool {
        self.shape == Shape::Heading || self.text.trim_end_matches('*').ends_with(':')
    }

    /// Returns whether it is prose that ends in a question mark.
    pub fn is_question(&self) -> bool {
        self.shape != Shape::Code && self.text.trim_end_matches(['*', ')']).ends_with(['?', '？'])
    }
}

/// Returns the length of the bullet or number with which a line starts, or 0.
pub fn marker(line: &str) -> usize {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let markers: &[&str] = if digits == 0 { &["- ", "* ", "• "] } else { &[". ", ") "] };
    let found = markers.iter().find(|marker| digits < 3 && line[digits..].starts_with(**marker));
    found.map_or(0, |marker| digits + marker.len())
}

/// Splits Markdown into its parts, in order.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for (shape, span) in blocks(text) {
        let spans = match shape {
            Shape::Sentence | Shape::Item => sentences(text, span),
            _ => vec![span],
        };
        for (place, span) in spans.into_iter().enumerate() {
            let shape = if place == 0 { shape } else { Shape::Sentence };
            parts.push(Part { shape, text: &text[span.clone()], span, starts_line: place == 0 });
        }
    }
    parts
}

/// Splits a text into lines, but keeps a fenced block or a hand-wrapped paragraph together.
fn blocks(text: &str) -> Vec<(Shape, Range<usize>)> {
    let mut blocks: Vec<(Shape, Range<usize>)> = Vec::new();
    let (mut offset, mut is_fenced, mut may_wrap) = (0, false, false);
    for whole in text.split_inclusive('\n') {
        let line = whole.trim();
        let start = offset + whole.len() - whole.trim_start().len();
        offset += whole.len();
        let is_fence = line.starts_with("```") && !line.trim_start_matches('`').contains('`');
        let shape = shape(line, is_fence);
        let wraps =
            may_wrap && shape == Some(Shape::Sentence) && line.starts_with(char::is_lowercase);
        match (blocks.last_mut(), shape) {
            _ if line.is_empty() => {}
            (Some((_, span)), _) if is_fenced || wraps => span.end = start + line.len(),
            (_, Some(shape)) => blocks.push((shape, start..start + line.len())),
            (_, None) => {}
        }
        is_fenced ^= is_fence;
        may_wrap = matches!(shape, Some(Shape::Sentence | Shape::Item)) && line.len() > 50;
    }
    blocks
}

/// Returns a line's shape, or `None` for a line without words, such as a rule.
fn shape(line: &str, is_fence: bool) -> Option<Shape> {
    let bold =
        line.strip_prefix("**").and_then(|rest| rest.trim_end_matches(':').strip_suffix("**"));
    Some(match line {
        _ if is_fence => Shape::Code,
        _ if !line.contains(char::is_alphanumeric) => return None,
        _ if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') => {
            Shape::Heading
        }
        _ if bold
            .is_some_and(|words| !words.contains("**") && !words.ends_with(['.', '?', '!'])) =>
        {
            Shape::Heading
        }
        _ if line.starts_with('|') => Shape::TableRow,
        _ if marker(line) > 0 => Shape::Item,
        _ => Shape::Sentence,
    })
}

fn sentences(text: &str, block: Range<usize>) -> Vec<Range<usize>> {
    let line = &text[block.clone()];
    let (mut spans, mut start, mut is_code) = (Vec::new(), 0, false);
    for (at, c) in line.char_indices().skip_while(|(at, _)| *at < marker(line)) {
        is_code ^= c == '`';
        if is_code || !matches!(c, '.' | '!' | '?' | '。' | '！' | '？') {
            continue;
        }
        let rest = line[at + c.len_utf8()..].trim_start_matches(['*', '"', ')', '”']);
        let (end, next) = (line.len() - rest.len(), line.len() - rest.trim_start().len());
        let word = line[start..at].rsplit([' ', '(']).next().unwrap_or_default();
        let is_abbreviation = matches!(word, "e.g" | "i.e" | "vs" | "cf") || word.ends_with('.');
        if next < line.len() && (next > end || !c.is_ascii()) && !is_abbreviation {
            spans.push(block.start + start..block.start + end);
            start = next;
        }
    }
    spans.push(block.start + start..block.end);
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn code_paths_and_numbers_end_no_sentence() {
        let text = "## Tax\r\n1. See `a. B` in v1.2, e.g. cart.rs. **It rounds.** Why?\n\n\
            ```\nx. Y\n\nz\n```\n\
            A line that is long enough to have been wrapped by its\nauthor ends here.\n退款。完成。";
        let found: Vec<&str> = parts(text).iter().map(|part| part.text).collect();
        let expected = [
            "## Tax",
            "1. See `a. B` in v1.2, e.g. cart.rs.",
            "**It rounds.**",
            "Why?",
            "```\nx. Y\n\nz\n```",
            "A line that is long enough to have been wrapped by its\nauthor ends here.",
            "退款。",
            "完成。",
        ];
        assert_eq!(found, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn parts_are_in_order_and_lose_no_word(text in "([aB1é退 .?。`*#|\n-]|```){0,120}") {
            let parts = parts(&text);
            prop_assert!(parts.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
            let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
            let kept: usize = parts.iter().map(|part| letters(part.text)).sum();
            prop_assert_eq!(kept, letters(&text));
        }
    }
}
