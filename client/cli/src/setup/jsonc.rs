//! Tells whether a host can read a settings file.

use serde::de::IgnoredAny;

/// Checks JSON that may have comments and trailing commas. Errors keep their line numbers.
pub fn check(text: &str) -> serde_json::Result<()> {
    let mut bytes = text.trim_start_matches('\u{feff}').as_bytes().to_vec();
    let mut comma = None;
    let mut at = 0;
    while at < bytes.len() {
        let rest = &bytes[at..];
        if let Some(length) = comment_length(rest) {
            bytes[at..at + length]
                .iter_mut()
                .filter(|byte| **byte != b'\n')
                .for_each(|byte| *byte = b' ');
            at += length;
            continue;
        }
        let (byte, length) = (rest[0], if rest[0] == b'"' { string_length(rest) } else { 1 });
        match (byte, comma) {
            (b'}' | b']', Some(trailing)) => bytes[trailing] = b' ',
            (b',', _) => comma = Some(at),
            _ if byte.is_ascii_whitespace() => {}
            _ => comma = None,
        }
        at += length;
    }
    if bytes.trim_ascii().is_empty() {
        return Ok(());
    }
    serde_json::from_slice::<IgnoredAny>(&bytes).map(drop)
}

fn comment_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'/', ..] => Some(text.iter().position(|byte| *byte == b'\n').unwrap_or(text.len())),
        [b'/', b'*', rest @ ..] => rest.windows(2).position(|pair| pair == b"*/").map(|at| at + 4),
        _ => None,
    }
}

fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn accepts_what_people_write_in_settings() {
        for text in
            ["", "\u{feff}{}", "// mine\n{\"a\": [1, /* é */ ],\n}", r#"{"url": "http://x/*\",}"}"#]
        {
            assert!(check(text).is_ok(), "{text}");
        }
    }

    #[test]
    fn refuses_damage_and_names_its_line() {
        for text in ["{\"a\": {", "{a: 1}", "{} /* open", "{\"a\": \"\\"] {
            assert!(check(text).is_err(), "{text}");
        }
        assert_eq!(check("/* one\ntwo */\n{oops}").unwrap_err().line(), 3);
    }
}
