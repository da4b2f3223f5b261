//! Lists secrets that are known by their surroundings: headers, command lines, webhooks and
//! infixes.

use super::{Kind, Rule};
use crate::{name, value};

const fn context(
    keywords: &'static [&'static str],
    pattern: &'static str,
    accepts: fn(&str) -> bool,
    sample: &'static str,
) -> Rule {
    Rule { kind: Kind::InContext { accepts }, keywords, pattern, sample }
}

/// One shell word, quoted or not, as the secret.
macro_rules! then_argument {
    ($before:literal) => {
        concat!($before, r#"(?:\\?"([^"\\]+)|'([^']+)|([^\s"'`\\;|-][^\s"'`\\;|]*))"#)
    };
}

fn always(_: &str) -> bool {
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
        &["curl "],
        r#"(?s)\s(?:-[a-zA-Z]*[uU] ?|--user[ =]|--proxy-user[ =])(?:\\?"[^\s:"]*:([^"\\]+)|'[^\s:']*:([^']+)|[^\s:"']*:([^\s"'`\\/][^\s"'`\\]*))"#,
        always,
        "curl -s -u deploy:«swordfish» https://example.com",
    ),
    context(
        &["mysql", "mariadb"],
        then_argument!(r"\b(?:mysql|mariadb)[a-z-]* (?:[^|;&]*? )??-p"),
        // `docker run --name mysql -p3306:3306`
        |word| word.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_err()),
        "mysql -u root -p«swordfish» shop",
    ),
    context(
        &["sshpass ", " login ", "mongo"],
        then_argument!(
            r"\b(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)) (?:[^|;&]*? )??-p ?"
        ),
        always,
        "docker login -u deploy -p «swordfish» example.com",
    ),
    context(
        &["config set ", "configure set "],
        then_argument!(
            r"config(?:ure)? set (?:--?[a-z]+ )*[^\s=]*(?i:token|password|secret|secret_access_key|api[_.-]?key|_auth) +"
        ),
        always,
        "aws configure set aws_secret_access_key «swordfish» --profile ci",
    ),
    context(
        &["secret set ", "secrets set "],
        then_argument!(r"secrets? set (?:[^|;&]*? )??(?:--body|-b|--value)[ =]"),
        always,
        "gh secret set DEPLOY --body «swordfish» --repo shop",
    ),
    context(
        &["redis-cli "],
        then_argument!(r"redis-cli (?:[^|;&]*? )??-a "),
        always,
        "redis-cli -h cache -a «swordfish» ping",
    ),
    context(
        &[" pass:"],
        then_argument!(r"-pass(?:in|out|word)? pass:"),
        always,
        "openssl rsa -passin pass:«swordfish» -in key.pem",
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
