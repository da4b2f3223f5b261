//! Judges what the name of a variable, field, header or flag says about its value.

pub mod translated;

/// How surely a name stands for a secret, from the least sure to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// `auth`, `STRIPE_KEY`: secret only if the value looks generated.
    Possible,
    /// `token`, which is also a word of lexers: secret if the value looks like a credential.
    Likely,
    /// `api_key`, `client_secret`.
    Certain,
    /// As certain, and chosen by a person, so the value may be plain words.
    Password,
}

const MAX_WORD: usize = 24;
const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "passcode"];
const SECRET_ENDINGS: &[&str] =
    &["secret", "apikey", "accesskey", "secretkey", "privatekey", "authtoken", "accesstoken"];
const PASSWORD_OWNERS: &[&str] = &[
    "admin", "auth", "database", "db", "ftp", "key", "login", "mail", "mysql", "pg", "proxy",
    "redis", "root", "smtp", "ssh", "store", "user",
];
const TRANSLATED_OWNERS: &[&str] =
    &["banco", "bazy", "bd", "bdd", "correo", "usuario", "utente", "utilisateur"];
const KEY_KINDS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "client",
    "deploy",
    "encryption",
    "hmac",
    "jwt",
    "licence",
    "license",
    "master",
    "private",
    "secret",
    "shared",
    "signing",
    "subscription",
];
const TOKEN_KINDS: &[&str] = &[
    "access", "admin", "api", "auth", "bearer", "bot", "github", "gitlab", "jwt", "npm", "oauth",
    "private", "refresh", "secret", "security", "session", "slack", "vault",
];
const HARMLESS_KINDS: &[&str] = &[
    "cache",
    "cancel",
    "cancellation",
    "continuation",
    "foreign",
    "gpg",
    "idempotency",
    "max",
    "next",
    "page",
    "partition",
    "primary",
    "progress",
    "pub",
    "public",
    "sort",
];
/// Words that may follow the telling one, as in `SECRET_KEY_BASE`.
const QUALIFIERS: &[&str] =
    &["base", "data", "dev", "live", "plain", "prod", "production", "staging", "value"];

/// Judges a name. Only the end of a name counts: `token_count` and `password_file` hold no secret.
pub fn secrecy(name: &str) -> Option<Secrecy> {
    english_secrecy(name).or_else(|| translated_secrecy(name))
}

/// Tells whether a name stands for a secret in a language other than English.
pub fn is_translated(name: &str) -> bool {
    translated_secrecy(name).is_some()
}

/// Returns a name without the number, qualifier or owner that may follow a translated word. Many
/// languages put the owner last, as in `SENHA_BANCO`.
pub fn without_suffix(name: &str) -> &str {
    let (before, word) = split_last_word(name);
    let is_suffix = !before.is_empty()
        && [QUALIFIERS, PASSWORD_OWNERS, TRANSLATED_OWNERS]
            .iter()
            .any(|list| is_one_of(word, list));
    let stem = if is_suffix { before } else { name };
    stem.trim_end_matches(|c: char| c.is_ascii_digit() || "_-".contains(c))
}

fn translated_secrecy(name: &str) -> Option<Secrecy> {
    translated::ending(without_suffix(name)).map(|(_, secrecy)| secrecy)
}

/// Judges a name by its English words alone.
pub fn english_secrecy(name: &str) -> Option<Secrecy> {
    let (mut before, mut word) = split_last_word(name);
    if is_one_of(word, QUALIFIERS) {
        (before, word) = split_last_word(before);
    }
    let mut buffer = [0; MAX_WORD];
    let word = &word.as_bytes()[word.len().saturating_sub(MAX_WORD)..];
    buffer[..word.len()].copy_from_slice(word);
    buffer.make_ascii_lowercase();
    let word = &buffer[..word.len()];

    let ends_in = |endings: &[&str]| endings.iter().any(|end| word.ends_with(end.as_bytes()));
    let follows = |words: &[&str]| is_one_of(split_last_word(before).1, words);
    let is_variable = || !before.is_empty() && is_upper_case(name);
    match word {
        _ if ends_in(PASSWORD_ENDINGS) => Some(Secrecy::Password),
        _ if ends_in(SECRET_ENDINGS) => Some(Secrecy::Certain),
        b"sshpass" | b"pgpass" | b"dbpass" | b"requirepass" | b"storepass" | b"keypass" => {
            Some(Secrecy::Password)
        }
        b"pass" | b"pw" if follows(PASSWORD_OWNERS) => Some(Secrecy::Password),
        b"pwd" if !before.is_empty() || name == "Pwd" => Some(Secrecy::Password),
        b"pass" | b"pw" | b"pwd" | b"credential" | b"credentials" => Some(Secrecy::Likely),
        b"authorization" => Some(Secrecy::Certain),
        b"key" | b"token" if follows(HARMLESS_KINDS) => None,
        b"key" if follows(KEY_KINDS) => Some(Secrecy::Certain),
        b"key" if is_variable() => Some(Secrecy::Possible),
        b"token" if follows(TOKEN_KINDS) => Some(Secrecy::Certain),
        b"cookie" => Some(Secrecy::Likely),
        b"pat" if !before.is_empty() => Some(Secrecy::Possible),
        b"auth" | b"psk" => Some(Secrecy::Possible),
        _ if word.ends_with(b"token") => Some(Secrecy::Likely),
        _ => None,
    }
}

/// Tells whether a name is written as environment variables are.
pub fn is_upper_case(name: &str) -> bool {
    !name.chars().any(char::is_lowercase)
}

/// Tells whether `word` is among `words`.
pub fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Splits snake, kebab and camel case alike, and ignores a trailing number.
pub fn split_last_word(name: &str) -> (&str, &str) {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || "_-. ".contains(c));
    let backwards = || name.bytes().rev();
    let len = match backwards().take_while(u8::is_ascii_lowercase).count() {
        0 => backwards().take_while(u8::is_ascii_uppercase).count(),
        len => len + usize::from(backwards().nth(len).is_some_and(|b| b.is_ascii_uppercase())),
    };
    name.split_at(name.len() - len)
}
