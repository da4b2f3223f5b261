use ctxmgr_redact::{Redactor, shorten, shorten_json};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// Pieces that the detectors react to, so that random texts get past their first checks.
const PIECES: &[&str] = &[
    "password",
    "API_KEY",
    "token",
    "--password ",
    "Authorization: ",
    "Bearer ",
    "Cookie: ",
    "=",
    ": ",
    " = ",
    " is ",
    "\"",
    "\\\"",
    "'",
    "\\",
    "\\n",
    "\n",
    " ",
    "  ",
    "|",
    "<",
    ">",
    "</",
    "&",
    ";",
    ",",
    "(",
    ")",
    "[",
    "]",
    "$",
    "{",
    "}",
    ".",
    "-",
    "@",
    ":",
    "/",
    "é",
    "→",
    "hunter2",
    "word",
    "value",
    "q7Zk2mW9xR4tBq7Zk2mW9xR4tBq7Zk2mW9xR",
    "ghp_",
    "sk-",
    "eyJ",
    "https://",
    "curl -u ",
    "mysql -p",
    "<private>",
    "</private>",
    "<private ",
    "[redacted]",
    ";base64,",
    "-----BEGIN ",
    "-----END ",
    "PRIVATE KEY-----",
    "\x1b",
    "\x1b[31m",
    "\x1b[C",
    "\x1b]0;",
    "\x07",
    "\\u001b",
    "\\u001b[m",
    "密码",
    "是",
    "：",
    "「",
    "contraseña",
    "@tcp(",
    "echo ",
    " | sudo -S ",
    " <<< ",
    "sqlcmd -P ",
];
/// Every secret below is made of this, and nothing else has a capital Z or Q.
const SECRET_STUFF: &str = "Z7Q";

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..30).prop_map(|pieces| pieces.concat())
}

fn json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![text().prop_map(Value::from), any::<i64>().prop_map(Value::from)];
    leaf.prop_recursive(3, 40, 8, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..8).prop_map(Value::from),
            prop::collection::vec((select(PIECES), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

fn secret() -> impl Strategy<Value = String> {
    let stuff = |count| SECRET_STUFF.repeat(count);
    let key_lines = format!("{}\n", stuff(21)).repeat(50);
    select(vec![
        format!("ghp_{}", stuff(12)),
        format!("password=\"{0} {0}\"", stuff(4)),
        format!("postgres://app:{}@db", stuff(5)),
        format!("eyJ{}.eyJ{}.{}", stuff(6), stuff(300), stuff(14)),
        format!("-----BEGIN {0}-----\n{key_lines}-----END {0}-----", "PRIVATE KEY"),
        format!("gh\x1b[31mp_{0}\x1b[m{0}", stuff(6)),
        format!("<private>{}</private>", stuff(9)),
    ])
}

fn filler(len: usize) -> String {
    "word ".repeat(len / 5) + &" ".repeat(len % 5)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_text_is_accepted(text in any::<String>(), limit in 0..64_usize) {
        prop_assert!(Redactor::default().clipped(&text, limit).len() <= limit);
    }

    #[test]
    fn redacting_twice_changes_nothing(text in text()) {
        let redactor = Redactor::default();
        let once = redactor.text(&text);
        prop_assert_eq!(redactor.text(&once), once);
    }

    #[test]
    fn clipping_holds_the_limit_and_is_stable(text in text(), limit in 0..200_usize) {
        let redactor = Redactor::default();
        let once = redactor.clipped(&text, limit);
        prop_assert!(once.len() <= limit);
        prop_assert_eq!(redactor.clipped(&once, limit), once);
    }

    #[test]
    fn clipped_json_holds_the_limit_and_is_stable(mut value in json(), limit in 64..2000_usize) {
        let redactor = Redactor::default();
        shorten_json(&mut value, limit);
        redactor.json_clipped(&mut value, limit);
        prop_assert!(value.to_string().len() <= limit + 32, "{}", value);
        let once = value.clone();
        redactor.json_clipped(&mut value, limit + 32);
        prop_assert_eq!(value, once);
    }

    #[test]
    fn no_cut_leaves_part_of_a_secret(
        secret in secret(),
        // What is kept ends at 500, and what is read 8 KiB further on.
        cut in select(vec![500_usize, 500 + 8192]),
        overlap in 0.0..1.1_f64,
        other_side in select(vec![2_000_usize, 20_000]),
        at_start in any::<bool>(),
        shrinking_filler in any::<bool>(),
    ) {
        let near = cut.saturating_sub((secret.len() as f64 * overlap) as usize);
        let near = if shrinking_filler {
            format!(" api_key={} ", "k".repeat(near.saturating_sub(10)))
        } else {
            filler(near)
        };
        let far = filler(other_side);
        let mut text =
            if at_start { format!("{near}{secret} {far}") } else { format!("{far}{secret} {near}") };
        let redactor = Redactor::default();
        prop_assert!(!redactor.clipped(&text, 1000).contains(['Z', 'Q']));
        shorten(&mut text, 1000);
        prop_assert!(!redactor.clipped(&text, 1000).contains(['Z', 'Q']));
    }
}
