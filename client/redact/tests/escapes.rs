mod common;

use common::assert_hides;
use ctxmgr_redact::Redactor;

const SPELLINGS: [&str; 9] =
    ["\x1b", r"\u001b", r"\u001B", r"\\u001b", r"\x1b", r"\033", r"\e", r"\u{1b}", "^["];

fn token() -> String {
    ["ghp", "_", &"q7Zk2mW9xR4t".repeat(3)].concat()
}

#[test]
fn colours_hide_no_secret_however_they_are_spelled() {
    let cases = [
        "␛[35m.env␛[m␛[36m:␛[mDB_␛[01;31m␛[KPASSWORD␛[m␛[K=«swordfish»",
        "␛[32m+␛[m␛[32m  password: «swordfish»␛[m\n",
        "␛[34m\"api_key\"␛[0m: ␛[32m\"«swordfish»\"␛[0m",
        "password=␛[1m«sword␛[0mfish»␛[0m next",
        "␛[31mpostgres␛[m://app:«sword␛[1mfish»@db",
        "mysql ␛[31m-p␛[m«swordfish» shop",
        "tool --password␛[1C«swordfish» -v",
        // These hold no secret.
        "␛[31mpassword␛[m_file2=/run/db; password: ␛[32mString␛[0m",
        "api_key=\"␛[33m$API_KEY␛[0m\"; mysql -p␛[0m shop",
    ];
    for spelling in SPELLINGS {
        for case in cases {
            assert_hides(&[&case.replace('␛', spelling)]);
        }
    }
}

#[test]
fn no_sequence_at_any_place_in_a_token_hides_it() {
    let token = token();
    for sequence in [
        "\x1b[38;2;1;2;3m",
        "\x1b[?25l",
        "\x1b(B\x1b[m",
        "\x1b7",
        "\x1b[2 q",
        "\x1b]8;;file:///a\x1b\\",
        "\x1b]0;title\x07",
        r"\u001b]8;;\u001b\\",
        r"\u001b]0;title\u0007",
    ] {
        for (start, end) in (1..token.len()).map(|at| token.split_at(at)) {
            assert_hides(&[&format!("a «{start}{sequence}{end}» b")]);
        }
    }
}

#[test]
fn secrets_in_control_strings_and_after_broken_sequences_go() {
    assert_hides(&[
        "\x1b]8;;https://ann:«swordfish»@example.com\x1b\\link\x1b]8;;\x1b\\",
        "\x1b]0;PGPASSWORD=«swordfish» psql\x07",
        "\x1b]0;PGPASSWORD=«swordfish» psql",
        &format!("\x1b«{}»", token()),
        &format!("word\x1b[32m«sk-{}»", "q7Zk2mW9xR4t".repeat(4)),
    ]);
}

#[test]
fn a_coloured_diff_loses_its_private_key() {
    let [begin, end] = ["BEGIN", "END"].map(|side| format!("-----{side} PRIVATE KEY-----"));
    let lines = [begin, "q7Zk2mW9xR4tB+/a".repeat(4), end].join("\x1b[m\n\x1b[32m+\x1b[m\x1b[32m");
    assert_hides(&[&format!("\x1b[32m«{}»\x1b[m", lines.replace("VATE", "\x1b[1mVATE"))]);
}

#[test]
fn private_spans_and_user_patterns_see_through_colours() {
    let redactor = Redactor::new(&[r"ACME-\d+".into()]).unwrap();
    let text = "a <\x1b[31mprivate\x1b[m>b</\x1b[31mprivate\x1b[m> \x1b[31mACME\x1b[m-12";
    assert_eq!(redactor.text(text), "a [private] \x1b[31m[redacted]");
}
