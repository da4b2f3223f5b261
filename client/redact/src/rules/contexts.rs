//! Lists secrets that are known by their surroundings: headers, SQL, credential files, webhooks
//! and infixes.

use super::{Kind, Rule};
use crate::{name, value};

/// Makes a rule whose first matching group is the secret.
pub const fn context(
    keywords: &'static [&'static str],
    pattern: &'static str,
    accepts: fn(&str) -> bool,
    sample: &'static str,
) -> Rule {
    Rule { kind: Kind::InContext { accepts }, keywords, needs: "", pattern, sample }
}

/// Accepts every match.
pub fn always(_: &str) -> bool {
    true
}

/// "Authorization: Bearer token" describes a header.
fn is_not_a_description(word: &str) -> bool {
    let word = word.trim_end_matches('.');
    let is_name = name::secrecy(word).is_some() && !value::has_digit(word) && word.len() <= 12;
    !is_name && !name::is_one_of(word, &["header", "scheme", "tokens", "and", "with", "realm"])
}

fn is_long_credential(word: &str) -> bool {
    word.len() >= 12 && value::looks_like_credential(word)
}

/// The rules for those secrets.
pub const RULES: &[Rule] = &[
    context(
        &["authorization"],
        r#"(?i)authorization[\\"'\]]* *[:=,]>? *[\\"'`]*(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|oauth|ssws) +([\w.~+/:|-]{3,}=*)"#,
        is_not_a_description,
        "Authorization: Basic «{a18}==»",
    ),
    context(
        &["bearer "],
        r"(?i)bearer +([\w.~+/|-]*[\w~+/-]=*)",
        is_long_credential,
        "Bearer «{a30}»",
    ),
    context(
        &["basic "],
        r"\bBasic +([A-Za-z0-9+/]{16,}=*)",
        value::looks_random,
        "Basic «{a30}==»",
    ),
    context(
        &["cookie:", "cookie\"", "cookie'", "cookie\\"],
        r#"(?i)cookie[\\"']*: *[\\"']*([\w.-]+=(?:"[^"\s]*"|[^\s;"'`\\]+)(?:; ?[\w.-]+=(?:"[^"\s]*"|[^\s;"'`\\]*))*)"#,
        always,
        "Cookie: «theme=dark; sid={a20}»",
    ),
    context(
        &["identified ", "password '"],
        r"(?:(?i:identified (?:with \w+ )?by|(?:with|login|encrypted) password)|PASSWORD) '([^']+)'",
        always,
        "CREATE USER app IDENTIFIED BY '«swordfish»';",
    ),
    context(
        &["hooks.slack.com/", "/api/webhooks/", "webhook.office.com/"],
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w@/-]{20,})",
        always,
        "https://hooks.slack.com/services/«T{u8}/B{u8}/{a24}»",
    ),
    // `.netrc`
    context(
        &["machine "],
        r"\bmachine +\S+ +login +\S+ +password +([^\s\x22'`\\]+)",
        always,
        "machine example.com login ann password «swordfish»",
    )
    .needing(" password "),
    // `.pgpass`
    context(
        &[":5432:"],
        r"[\w*]:5432:[A-Za-z_*][\w-]*:[A-Za-z_*][\w.@-]*:([^\s\x22'`:\\][^\s\x22'`\\]*)",
        always,
        "db:5432:shop:ann:«swordfish»",
    ),
    // A URL that is percent-encoded inside another
    context(
        &["%3A%2F%2F"],
        r"(?i)%3A%2F%2F[\w.-]*%3A((?:[\w.~!*-]|%2[013-9A-E]|%3[B-E])+)%40",
        always,
        "next=postgres%3A%2F%2Fann%3A«swordfish»%40db",
    ),
    // GitLab sessions
    context(&["_gitlab_session="], r"_gitlab_session=(\w{32,})", always, "_gitlab_session=«{h32}»"),
    // Authress
    context(
        &[".acc_", ".acc-"],
        r"\b((?:sc|ext|scauth|authress)_\w{5,}\.\w{4,6}\.acc[_-][\w-]{10,}\.[\w+/=-]{30,})",
        always,
        "«sc_{a12}.{a4}.acc_{a12}.{a60}»",
    ),
    // MaxMind
    context(&["_mmk"], r"(\w{6}_\w{29}_mmk)\b", always, "«{a6}_{a29}_mmk»"),
    // Telegram
    context(&[":AA"], r"(\d{6,}:AA[\w-]{30,})", always, "/bot«123456789:AA{a33}»/getMe"),
    // Microsoft Entra client secrets
    context(&["Q~"], r"([\w~.-]{3}\dQ~[\w~.-]{31,})", always, "«{a3}8Q~{a34}»"),
    // Azure storage, DevOps and service keys
    context(
        &["JQQJ99", "+ASt"],
        r"([A-Za-z0-9+/]{40,}(?:JQQJ99|\+ASt)[A-Za-z0-9+/]+=*)",
        always,
        "«{a52}JQQJ99{a26}»",
    ),
    // Terraform Cloud
    context(&[".atlasv1."], r"(\w{14}\.atlasv1\.[\w=-]{40,})", always, "«{a14}.atlasv1.{a67}»"),
    // Mailchimp
    context(
        &["-us1", "-us2", "-us3", "-us4", "-us5", "-us6", "-us7", "-us8", "-us9"],
        r"\b([0-9a-f]{32}-us\d\d?)\b",
        always,
        "«{h32}-us14»",
    ),
    // OpenShift
    context(&["sha256~"], r"(sha256~[\w-]{43,})", always, "«sha256~{a43}»"),
];
