//! Judges by its look whether a value is a credential, a placeholder or code.

use crate::{name, script};

/// Words that follow a secret's name in code, schemas and prose.
const ORDINARY_WORDS: &[&str] = &[
    "any",
    "bool",
    "boolean",
    "bytes",
    "default",
    "disabled",
    "empty",
    "enabled",
    "false",
    "hidden",
    "include",
    "incorrect",
    "inherit",
    "int",
    "integer",
    "invalid",
    "missing",
    "nil",
    "no",
    "none",
    "null",
    "number",
    "object",
    "off",
    "omit",
    "on",
    "optional",
    "redacted",
    "required",
    "str",
    "string",
    "text",
    "true",
    "undefined",
    "unknown",
    "unset",
    "yes",
];
/// Numbers that appear in the names of types and algorithms.
const TECHNICAL_NUMBERS: &[&str] = &["8", "16", "32", "64", "128", "256", "384", "512", "25519"];

/// Tells whether a value hides nothing, as `$TOKEN`, `{{ token }}`, `<your key>`, `%s` and `****`
/// do.
pub fn is_placeholder(value: &str) -> bool {
    match value.as_bytes() {
        []
        | [b'$' | b'#' | b'%', b'{' | b'(', ..]
        | [b'{', b'{', ..]
        | [b'%', b's' | b'v']
        | [b'%', b's', b':' | b' ', ..] => true,
        [b'$', rest @ ..] if rest.len() <= 1 => true,
        [b'$', ..] => is_variable(value[1..].trim_start_matches("env:")),
        [b'%', .., b'%'] | [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'] => true,
        _ => {
            value.chars().all(|c| "*xX.…•-_?".contains(c))
                || name::is_one_of(value, ORDINARY_WORDS)
                || is_name_of_secret_variable(value)
                || ["your_", "your-", "YOUR_"].iter().any(|start| value.starts_with(start))
        }
    }
}

/// `$ecr3tPw` and `$2b$12$…` are not variables.
fn is_variable(name: &str) -> bool {
    let name = name.split(['/', ':', '-']).next().unwrap_or(name);
    is_identifier(name) && (name::is_upper_case(name) || !has_digit(name))
}

fn is_name_of_secret_variable(value: &str) -> bool {
    value.contains('_')
        && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        && name::secrecy(value).is_some()
}

/// Tells whether a word after an option belongs to a sentence about it, as in "the -p flag".
pub fn describes_option(word: &str) -> bool {
    const PROSE: &[&str] = &[
        "and",
        "argument",
        "can",
        "flag",
        "for",
        "from",
        "instead",
        "must",
        "option",
        "options",
        "parameter",
        "switch",
        "the",
        "value",
        "was",
        "when",
        "will",
        "with",
    ];
    name::is_one_of(word, PROSE)
}

/// Tells whether a value looks like a file's path.
pub fn is_path(value: &str) -> bool {
    let is_absolute = value.starts_with('/') && !has_mixed_case_and_digit(value);
    is_absolute
        || ["./", "../", "~/", "/home/", "/Users/", "/tmp/"].iter().any(|at| value.starts_with(at))
}

/// Tells whether a value is one word of letters mixed with digits or symbols, such as `hunter2`.
pub fn looks_like_credential(value: &str) -> bool {
    let inner = value.trim_matches(['*', '!', '#', '@']);
    value.chars().nth(5).is_some()
        && value.chars().all(|c| c.is_ascii_graphic() || script::is_spaced_letter(c))
        && value.chars().any(char::is_alphabetic)
        && (has_digit(value) || inner.contains(['!', '@', '#', '$', '%', '^', '*']))
        && !value.contains("://")
        && !is_path(value)
        && !is_technical_name(value)
}

/// Tells whether a value is long, and switches between letters and digits or cases more than names
/// do.
pub fn looks_random(value: &str) -> bool {
    let pairs =
        value.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let switches = pairs.filter(|pair| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    value.len() >= 16 && looks_like_credential(value) && switches.count() >= 5
}

/// Tells whether a value is a call, index, generic type, path or reference.
pub fn is_expression(value: &str) -> bool {
    let operand = value.trim_start_matches(['&', '*', '!', '@', ':']);
    let len = operand.bytes().take_while(|&b| b.is_ascii_alphanumeric() || b"_.".contains(&b));
    let (path, rest) = operand.split_at(len.count());
    if path.is_empty() {
        return rest.is_empty() || rest.starts_with(['(', '[', '{', '<', '|', '>', '=']);
    }
    let continues_as_code = ["(", "[", "<", "{", "::", "->", "?.", "!(", "!["]
        .iter()
        .any(|next| rest.starts_with(next));
    let is_field = path.trim_end_matches('.').contains('.')
        && !path.ends_with(|c: char| c.is_ascii_digit())
        && rest.len() <= 1;
    let is_reference = operand.len() < value.len() && rest.is_empty() && !has_digit(path);
    path.split_terminator('.').all(is_identifier)
        && (continues_as_code || is_field || is_reference)
        && !looks_random(path)
}

/// Tells whether a word could be a name in code.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Tells whether a value contains a digit.
pub fn has_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
}

fn has_mixed_case_and_digit(value: &str) -> bool {
    has_digit(value) && value.bytes().filter(u8::is_ascii_uppercase).count() > value.len() / 8
}

/// `Ed25519PrivateKey`, `base64-encoded`, `SHA-256`.
fn is_technical_name(value: &str) -> bool {
    const STEMS: &[&str] = &[
        "aes", "array", "base", "bytes", "curve", "ed", "hs", "int", "rs", "sha", "u", "uint",
        "utf", "x",
    ];
    let Some(start) = value.find(|c: char| c.is_ascii_digit()) else { return false };
    let len = value[start..].bytes().take_while(u8::is_ascii_digit).count();
    TECHNICAL_NUMBERS.contains(&&value[start..start + len])
        && name::is_one_of(name::split_last_word(&value[..start]).1, STEMS)
        && !has_digit(&value[start + len..])
}
