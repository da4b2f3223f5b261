//! Recognises the words for a password or a key in languages other than English.

use super::Secrecy;
use crate::script;

/// Each list is in lower case. A space stands for a space, `_`, `-` or nothing.
const LISTS: [(Secrecy, Start, &[&str]); 4] = [
    (Secrecy::Password, Start::Anywhere, COMPOUNDING_PASSWORDS),
    (Secrecy::Password, Start::OfWord, PASSWORDS),
    (Secrecy::Likely, Start::Anywhere, COMPOUNDING_KEYS),
    (Secrecy::Likely, Start::OfWord, AMBIGUOUS),
];

#[rustfmt::skip]
const COMPOUNDING_PASSWORDS: &[&str] = &[
    // German and Dutch
    "passwort", "paßwort", "kennwort", "wachtwoord", "paswoord",
    // Nordic languages, Finnish and Hungarian
    "lösenord", "lösenordet", "losenord", "passord", "passordet", "adgangskode", "adgangskoden",
    "kodeord", "kodeordet", "lykilorð", "salasana", "jelszó", "jelszo",
    // Chinese, Japanese, Korean and Thai
    "密码", "密碼", "口令", "パスワード", "パスフレーズ", "暗証番号", "비밀 번호", "패스워드", "비번",
    "รหัสผ่าน",
    // Arabic, Persian, Hebrew and Hindi
    "كلمة المرور", "كلمة السر", "رمز عبور", "گذرواژه", "סיסמה", "סיסמא", "पासवर्ड",
];
#[rustfmt::skip]
const PASSWORDS: &[&str] = &[
    // Romance languages
    "mot de passe", "contraseña", "contrasena", "contrasenya", "contrasinal", "senha",
    "palavra passe", "parola d'ordine", "parolă",
    // Slavic and Baltic languages, and Estonian
    "hasło", "haslo", "heslo", "geslo", "lozinka", "пароль", "парола", "лозинка", "slaptažodis",
    "parool",
    // Turkish, Greek, Indonesian, Malay and Vietnamese
    "şifre", "şifresi", "şifrem", "sifre", "sifresi", "parolası", "parolasi", "parolam",
    "κωδικός πρόσβασης", "συνθηματικό", "kata sandi", "kata laluan", "mật khẩu", "mat khau",
];
const COMPOUNDING_KEYS: &[&str] =
    &["密钥", "秘钥", "密鑰", "金鑰", "令牌", "トークン", "apiキー", "토큰", "암호", "api 키"];
/// These also mean "word", "key" or something else, so their values must look like credentials.
const AMBIGUOUS: &[&str] = &["parola", "clave", "mdp", "токен", "секрет", "κωδικός"];

#[derive(Clone, Copy)]
enum Start {
    /// The word may end a compound, as in "Datenbankpasswort".
    Anywhere,
    /// "Resenha" is not a kind of "senha".
    OfWord,
}

const SLOTS: usize = 1 << 12;

/// Marks the hash of each word's last three bytes, which rules out nearly every name at once.
static ENDINGS: [bool; SLOTS] = {
    let mut endings = [false; SLOTS];
    let mut list = 0;
    while list < LISTS.len() {
        let mut words = LISTS[list].2;
        while let [word, rest @ ..] = words {
            endings[slot(*word.as_bytes().last_chunk().expect("no word is shorter"))] = true;
            words = rest;
        }
        list += 1;
    }
    endings
};

const fn slot([a, b, c]: [u8; 3]) -> usize {
    (a as usize * 1021 + b as usize * 37 + c as usize) % SLOTS
}

/// If `text` ends in one of the words, returns where the word starts and what it says of a value.
pub fn ending(text: &str) -> Option<(usize, Secrecy)> {
    if !ENDINGS[slot(lower_case_tail(text)?)] {
        return None;
    }
    LISTS.iter().find_map(|&(secrecy, start, words)| {
        let at = words.iter().find_map(|word| start_of(word, text))?;
        (matches!(start, Start::Anywhere) || starts_word(text, at)).then_some((at, secrecy))
    })
}

fn lower_case_tail(text: &str) -> Option<[u8; 3]> {
    let tail = text.as_bytes().last_chunk::<3>()?;
    if tail.is_ascii() {
        return Some(tail.map(|byte| byte.to_ascii_lowercase()));
    }
    let mut tail = [0; 3];
    for letter in text[text.floor_char_boundary(text.len() - 3)..].chars() {
        for byte in lower_case(letter).encode_utf8(&mut [0; 4]).bytes() {
            tail = [tail[1], tail[2], byte];
        }
    }
    Some(tail)
}

fn start_of(word: &str, mut text: &str) -> Option<usize> {
    for letter in word.chars().rev() {
        text = match letter {
            ' ' => text.strip_suffix([' ', '_', '-']).unwrap_or(text),
            _ => text.strip_suffix(|found| lower_case(found) == letter)?,
        };
    }
    Some(text.len())
}

fn starts_word(text: &str, at: usize) -> bool {
    let (before, word) = text.split_at(at);
    !before.ends_with(script::is_spaced_letter)
        || (before.ends_with(char::is_lowercase) && word.starts_with(char::is_uppercase))
        || ["\\n", "\\r", "\\t"].iter().any(|escape| before.ends_with(escape))
}

fn lower_case(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}
