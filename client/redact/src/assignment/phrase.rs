//! Parses the words that lead from a name to its value in a sentence.

use crate::{name, script};

const MAX_SUBJECT_WORDS: usize = 5;
const MAX_PHRASE: usize = 96;

const PREPOSITIONS: &[&str] = &["for", "of", "on"];
const VERBS: &[&str] = &["is", "is:", "was", "to"];
#[rustfmt::skip]
const TRANSLATED_PREPOSITIONS: &[&str] = &[
    "für", "vom", "von", "des", "der", "zum", "voor", "van", "för", "til", "till", "de", "du",
    "pour", "del", "para", "da", "do", "di", "della", "per", "dla", "pro", "от", "для", "к",
];
#[rustfmt::skip]
const TRANSLATED_VERBS: &[&str] = &[
    "ist", "lautet", "war", "est", "c'est", "es", "era", "é", "è", "este", "är", "er", "on", "jest",
    "je", "это", "—", "–", "adalah", "là", "είναι",
];
/// In these a verb or particle follows the name without a space. Longer ones come first.
#[rustfmt::skip]
const PARTICLES: &[&str] = &[
    "设置为", "修改为", "重置为", "设为", "改为", "改成", "就是", "是", "为", "為", "は", "を", "는", "은",
    "คือ",
];

/// Returns the text after the words in "password is X", "password to X", "password for the staging
/// database is X" and their translations.
pub fn skip<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    let mut words = text[..text.floor_char_boundary(MAX_PHRASE)].split_inclusive(' ').peekable();
    let first = words.peek()?.trim_end();
    let is_translated = name::is_translated(name);
    let has_subject = name::is_one_of(first, PREPOSITIONS)
        || (TRANSLATED_PREPOSITIONS.contains(&first) && (is_translated || name.ends_with("word")));
    let mut len = 0;
    for word in words.take(if has_subject { MAX_SUBJECT_WORDS + 1 } else { 1 }) {
        len += word.len();
        let word = word.strip_suffix(' ').filter(|word| !word.contains('\n'))?;
        // Italian borrows the English noun.
        let is_verb = (VERBS.contains(&word) && (word != "to" || name != "pass"))
            || word == "è"
            || (is_translated && TRANSLATED_VERBS.contains(&word.trim_end_matches(':')));
        if is_verb || (has_subject && word.ends_with(':')) {
            return Some(text[len..].strip_prefix("now ").unwrap_or(&text[len..]));
        }
    }
    None
}

/// Returns the text after the particle in "密码是X" or "パスワードは X".
pub fn skip_particle(text: &str) -> Option<&str> {
    if !text.starts_with(script::is_unspaced) {
        return None;
    }
    let rest = PARTICLES.iter().find_map(|particle| text.strip_prefix(particle))?;
    Some(rest.strip_prefix([':', '：', '、']).unwrap_or(rest))
}
