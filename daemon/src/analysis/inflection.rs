//! Finds the inflected forms of a word in European languages other than English.
//!
//! Every word is indexed by its English stem. A text that its function words show to be in another
//! language is also indexed by that language's stems, which carry its code, as in `de:rechnung`.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::terms;

/// A text's language shows in this many of its first words.
const READ_WORDS: usize = 200;
/// Prose has a function word at least once in this many words.
const WORDS_PER_SIGN: usize = 20;
const SHORTEST_STEMMED: usize = 3;

/// A language with a stemmer, and its most common function words.
pub struct Language {
    code: &'static str,
    algorithm: Algorithm,
    function_words: &'static str,
}

const fn language(code: &'static str, algorithm: Algorithm, words: &'static str) -> Language {
    Language { code, algorithm, function_words: words }
}

static LANGUAGES: [Language; 10] = [
    language(
        "de",
        Algorithm::German,
        "der die das den dem des ein eine einen einem einer und oder nicht ist sind wird werden \
         wir ich du sie es mit von zu zum zur auf aus für bei nach vor über im wie wo wann warum \
         dass auch noch nur bitte kann soll muss sich",
    ),
    language(
        "el",
        Algorithm::Greek,
        "ο η το οι τα του της των τον την και να με σε για από δεν είναι που ένα μια στο στη πώς",
    ),
    language(
        "es",
        Algorithm::Spanish,
        "el la los las un una de del al en y o que qué se es son está por para con sin como cómo \
         cuándo dónde cuál lo le su sus este esta pero más hay",
    ),
    language(
        "fr",
        Algorithm::French,
        "le la les l un une de des du au aux en et ou où que qu qui se est sont par pour avec sans \
         dans sur ne pas ce cette il nous je vous comment quand pourquoi",
    ),
    language(
        "it",
        Algorithm::Italian,
        "il lo la gli le l un una di del della dei delle al alla nel nella e è che si sono per con \
         da non come quando dove perché questo questa",
    ),
    language(
        "nl",
        Algorithm::Dutch,
        "de het een en van voor met op aan bij naar niet zijn wordt worden dat die dit wij ik je \
         hoe wat waar waarom wanneer ook om te",
    ),
    language(
        "pt",
        Algorithm::Portuguese,
        "o os um uma de da dos das na nas nos em e é que se são por para com sem não como quando \
         onde ao pelo pela este esta",
    ),
    language(
        "ro",
        Algorithm::Romanian,
        "și în la de cu pe din un o se nu este sunt care pentru să că cum când unde",
    ),
    language(
        "ru",
        Algorithm::Russian,
        "и в во на с со по к у о об от до из за для при через не что это как где когда почему мы я \
         ты вы он она они а но или если чтобы же ли бы",
    ),
    language(
        "sv",
        Algorithm::Swedish,
        "och att det den en ett som är av för med till på inte vi jag hur när varför ska från",
    ),
];

fn normal(word: &str) -> String {
    if word.is_ascii() { word.to_ascii_lowercase() } else { word.to_lowercase().nfc().collect() }
}

/// Returns the languages that have a function word, as one bit each.
fn languages_of(word: &str) -> u16 {
    static WORDS: LazyLock<HashMap<&str, u16, foldhash::fast::RandomState>> = LazyLock::new(|| {
        let mut words = HashMap::default();
        for (place, language) in LANGUAGES.iter().enumerate() {
            for word in language.function_words.split_whitespace() {
                *words.entry(word).or_default() |= 1 << place;
            }
        }
        words
    });
    WORDS.get(word).copied().unwrap_or_default()
}

impl Language {
    /// Returns the term under which all forms of a word are indexed, unless it is no word of prose.
    pub fn term(&self, word: &str) -> Option<String> {
        let is_prose = word.chars().nth(SHORTEST_STEMMED - 1).is_some()
            && word.len() <= terms::LONGEST_WORD
            && !word.contains(|c: char| c == '_' || c.is_numeric());
        is_prose.then(|| {
            let stem = Stemmer::create(self.algorithm).stem(&normal(word)).into_owned();
            format!("{}:{}", self.code, terms::fold(&stem))
        })
    }
}

/// How many function words of each language a text has.
pub struct Signs {
    counts: [usize; LANGUAGES.len()],
    english: usize,
    words: usize,
    has_cyrillic: bool,
}

impl Signs {
    /// Counts them at the start of a text.
    pub fn in_text(text: &str) -> Self {
        let mut signs = Self { counts: [0; _], english: 0, words: 0, has_cyrillic: false };
        for word in terms::words(text).take(READ_WORDS).map(normal) {
            let found = languages_of(&word);
            for (place, count) in signs.counts.iter_mut().enumerate() {
                *count += usize::from(found >> place & 1);
            }
            signs.english += usize::from(word.len() > 1 && terms::is_stop_word(&word));
            signs.words += 1;
            signs.has_cyrillic |= word.starts_with(|c| ('а'..='я').contains(&c));
        }
        signs
    }

    /// Returns the languages with most signs, if they have `least`. Related ones often tie.
    fn leading(&self, least: usize) -> impl Iterator<Item = (usize, &'static Language)> {
        let most = self.counts.into_iter().max().unwrap_or_default();
        let is_clear = most >= least && most > self.english && most * WORDS_PER_SIGN >= self.words;
        // Russian has no articles, so a short note often has no function word at all.
        LANGUAGES.iter().enumerate().filter(move |(place, language)| {
            (is_clear && self.counts[*place] == most)
                || (self.has_cyrillic && language.code == "ru")
        })
    }

    /// Returns the languages in which to index the text, besides English.
    pub fn indexed(&self) -> Vec<&'static Language> {
        self.leading(1).map(|(_, language)| language).collect()
    }

    /// Returns the languages in which to look up the words of a query. A few keywords may be in any.
    pub fn searched(&self) -> Vec<&'static Language> {
        let is_open = self.leading(2).next().is_none() && self.english == 0;
        if is_open { LANGUAGES.iter().collect() } else { self.indexed() }
    }

    /// Returns whether a word is a function word in the text's language.
    pub fn is_function_word(&self, word: &str) -> bool {
        let found = languages_of(&normal(word));
        found != 0 && self.leading(2).any(|(place, _)| found >> place & 1 == 1)
    }
}

#[test]
fn the_forms_of_a_word_share_a_term_in_the_language_of_their_text() {
    for (text, code, one, other) in [
        ("Die Rechnungen werden geprüft", "de", "Rechnungen", "Rechnung"),
        ("Los pedidos se cancelan", "es", "cancelan", "cancelar"),
        ("Les journaux sont archivés", "fr", "archivés", "archiver"),
        ("Le fatture sono nella cartella", "it", "fatture", "fattura"),
        ("Проверка платежей", "ru", "платежей", "платежи"),
    ] {
        let languages = Signs::in_text(text).indexed();
        assert_eq!(languages.iter().map(|it| it.code).collect::<Vec<_>>(), [code]);
        assert_eq!(languages[0].term(one).unwrap(), languages[0].term(other).unwrap());
    }
    let english = Signs::in_text("Call del on the os module, or it will die");
    assert!(english.indexed().is_empty() && english.searched().is_empty());
}
