//! Tells from an error's words that a service turned a request away before a model had read it.

use crate::analysis::language::Words;

/// What services and agents' programs say of a key or a login that they do not accept.
const NO_ACCESS: &str = "401, 403, api key, apikey, unauthorized, unauthenticated, \
    authentication, auth method, log in, logged in, login, sign in";
/// What they say of a limit on the account.
const AT_LIMIT: &str = "429, too many requests, rate limit, usage limit, quota, \
    resource exhausted, credit balance";

/// A code such as `API_KEY_INVALID` counts as its separate words.
fn mentions(error: &str, phrases: &str) -> bool {
    Words::of(&error.replace(['_', '\'', '’'], " ")).has(phrases)
}

/// Whether an error is about the key or the login.
pub fn is_about_access(error: &str) -> bool {
    mentions(error, NO_ACCESS)
}

/// Whether an error is about the account, so that any question would have met it.
pub fn is_about_account(error: &str) -> bool {
    is_about_access(error) || mentions(error, AT_LIMIT)
}

#[test]
fn an_accounts_trouble_is_told_from_a_questions() {
    for error in [
        "unexpected status 401 Unauthorized: bad key, url: http://h/v1/responses",
        "exceeded retry limit, last status: 429 Too Many Requests",
        r#"{"error":{"code":400,"status":"INVALID_ARGUMENT","reason":"API_KEY_INVALID"}}"#,
        "You've hit your usage limit.",
    ] {
        assert!(is_about_account(error), "{error}");
    }
    for error in ["The prompt has 14290 tokens, of 4096.", "stream closed early", ""] {
        assert!(!is_about_account(error), "{error}");
    }
}
