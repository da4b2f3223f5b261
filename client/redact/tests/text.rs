mod common;

use common::assert_hides;
use ctxmgr_redact::Redactor;

#[test]
fn assigned_secrets_go_and_the_words_around_stay() {
    assert_hides(&[
        "PGPASSWORD=«plum-otter-41» psql",
        "export DB_PASS='«two words»' && run",
        "DB_PASSWORD=«plum.otter» run",
        "secret_key: «/q7Zk2mW9xR4tBq7Zk»",
        "secret_key: '«+q7Zk2mW9xR4tBq7Zk»'",
        "CI_TOKEN=«swordfish» make",
        "API_KEY=«abc&def» ./run",
        "SECRET_KEY_BASE=«swordfish»",
        "STRIPE_KEY=«q7Zk2mW9xR4tBq7Zk»",
        "DB_PASSWORD=${DB_PASSWORD:-«swordfish»}",
        "password=«supersecret»",
        r#"{"password": "«a \"quoted\" one»", "user": "ann"}"#,
        r#"{"body":"{\"apiKey\":\"«swordfish»\",\"n\":1}"}"#,
        r#"{"client_secret": "«cut off her»"#,
        r#"{"password":«123456»,"n":1}"#,
        r#"{"name": "DB_PASSWORD", "value": "«swordfish»"}"#,
        r"one\ntoken=«plum-otter-41»\ntwo",
        "db:\n  password: «swordfish»\n  port: 5432",
        "    12→  password: «swordfish»",
        "password: |\n  «one\n  two»\nport: 1",
        "- name: DB_PASSWORD\n  value: «swordfish»",
        "[db]\npassword = «swordfish»\n",
        "aws_secret_access_key = «wJ4lr/K7MD+bPxR9fiCY»",
        "api_key = '«swordfish»'",
        "<password>«swordfish»</password>",
        r#"<add key="ApiKey" value="«swordfish»"/>"#,
        r#"const API_KEY: &str = "«swordfish»";"#,
        r#"password := "«swordfish»""#,
        r#"os.environ["API_KEY"] = "«swordfish»""#,
        r#"connect(user="ann", password="«swordfish»")"#,
        r#"setPassword("«hunter2»")"#,
        "Server=db;User Id=sa;Password=«Sw0rd!fish»;Encrypt=true",
        "https://example.com/?access_token=«swordfish»&page=2",
        "https://example.com/?a=1&sig=«q7Zk2mW9xR4tBq7Zk%3D»&b=2",
        "X-Api-Key: «plum-otter-41»",
        "**Password:** «hunter2»",
    ]);
}

#[test]
fn commands_urls_and_prose_lose_their_passwords() {
    assert_hides(&[
        "tool --password «swordfish» --verbose",
        "tool --token=«plum-otter-41»",
        "curl https://example.com \\\n  -u 'ann:«two words»'",
        "curl -H 'Authorization: Bearer «swordfish»' example.com",
        r#"{"Authorization": "Bearer «swordfish»"}"#,
        "sshpass -p '«swordfish»' ssh host",
        "postgres://app:«swordfish»@db:5432/shop",
        "redis://:«p@ssword»@cache",
        "amqp://app:«ab/cd+ef»@queue/",
        "my password is «hunter2».",
        "The password for the staging database is «plum-otter-41», keep it safe",
        "the password is '«two words»'",
        "the API key is «plum-otter-41»",
        "machine example.com login ann password «hunter2»",
        "the password for staging: «plum-otter-41»",
    ]);
}

#[test]
fn ordinary_code_and_prose_stay() {
    assert_hides(&[
        "let token = next_token();",
        "password: String",
        "pub secret: Option<Vec<u8>>,",
        "private_key: Ed25519PrivateKey",
        "def login(password: str = None):",
        r#"password = os.environ["X"]"#,
        "apiKey: process.env.API_KEY,",
        "api_key=$API_KEY",
        r#"TOKEN="$(cat token.txt)""#,
        "TOKEN=$(cat token.txt)",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "password: {{ vault_password }}",
        "API_KEY=<your key>",
        "max_tokens = 400",
        "the value to pass to wasip3_task_set2",
        "def login(user, password=None):",
        "API_KEY=settings.API_KEY",
        r#"Plugin::Password => "native_password","#,
        "const typeToken: DescType = 0x746f6b65;",
        "token_count: 12",
        "self.secret = secret",
        "connect(password=password, token=t)",
        r#"input("Password: ") + "x""#,
        r#"["username", "password", "email"]"#,
        r#"Token { token: "identifier" }"#,
        "commit 3fa9c07e1b5d83fa9c07e1b5d83fa9c07e1b5d83",
        "id: 123e4567-e89b-12d3-a456-426614174000",
        "sha256: 3fa9c07e1b5d83fa9c07e1b5d83fa9c07e1b5d83fa9c07e1b5d83fa9c07e1b5d",
        r#""tool_use_id": "toolu_01q7Zk2mW9xR4tBq7Zk2mW9x""#,
        "PWD=/home/ann/project2 password_file=/run/secrets/db",
        "src/auth/token.rs:42: error",
        "Auth token: refresh it before retrying",
        "The password is stored in the vault; the token is base64-encoded.",
        "Send Authorization: Bearer <token>, or use the --password flag.",
        "http://localhost:8080/users/ann@example.com ssh://git@example.com/a",
        "postgres://app:${DB_PASSWORD}@db/shop",
        "test_parses_a_very_long_and_descriptive_name live_reload_is_enabled_for_every_open_document",
        "s.parseConfigurationFileV2 s.replaceAllOccurrencesOfX(a) API-DOCUMENTATIONANDREFERENCE",
        "commit 4b1dc07e1b5d83fa9c07e1b5d83fa9c07e1b5d83, -p 127.0.0.1:5432:5432",
        "next=http%3A%2F%2Fhost%3A8080%2Fann%40example.com",
        "mysql -u root -p shop; mkdir -p a/b",
        "task-management-and-scheduling-system sk-learn-compatible-estimators",
        r#"if line == "-----BEGIN PRIVATE KEY-----" { parse(line) }"#,
        "ssh -i <private key> host, Vec<PrivateKey>, <private-ip>",
    ]);
}

#[test]
fn private_keys_go_whole_or_halved() {
    let line = "q7Zk2mW9xR4tB+/a".repeat(4);
    for label in ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let (begin, end) = (format!("-----BEGIN {label}-----"), format!("-----END {label}-----"));
        for newline in ["\n", "\r\n", "\\n", "\n    "] {
            let body = [&line, &line, "Zk2m=="].join(newline);
            assert_hides(&[
                &format!("see «{begin}{newline}{body}{newline}{end}» then"),
                &format!("see «{begin}{newline}{body}»\nand so on"),
                &format!("see: «{body}{newline}{end}» then"),
            ]);
        }
        assert_hides(&[&format!("1→«{begin}\n2→Proc-Type: 4,ENCRYPTED\n3→{line}\n4→{line}»")]);
    }
}

#[test]
fn private_spans_go() {
    for (text, expected) in [
        ("a <private>b</private> c", "a [private] c"),
        ("a <PRIVATE >b\nb</ Private > c", "a [private] c"),
        ("a <private>b<private>c</private>d</private> e", "a [private] e"),
        ("a <private why=\"x > y\">b</private> c", "a [private] c"),
        ("a <private note>b</private> c", "a [private] c"),
        ("a <private>b</private> c <private>d", "a [private] c [private]"),
        ("a <private>b<private>c</private>d", "a [private]"),
        ("a </private> <private/> b", "a </private> <private/> b"),
    ] {
        assert_eq!(Redactor::default().text(text), expected);
    }
}

#[test]
fn user_patterns_replace_the_match_or_its_secret_group() {
    let patterns = [r"ACME-\d+", r"pin (?<secret>\S+)", "red|priv"].map(String::from);
    let redactor = Redactor::new(&patterns).unwrap();
    let redacted = redactor.text("ACME-12, pin 9é9 <private>x");
    assert_eq!(redacted, "[redacted], pin [redacted] [private]");
    assert_eq!(redactor.text(&redacted), redacted);
}

#[test]
fn a_bad_user_pattern_is_refused_without_being_quoted() {
    for bad in ["swordfish(", "(swordfish)*", ""] {
        let error = Redactor::new(&["fine".into(), bad.into()]).unwrap_err();
        assert_eq!(error.index, 1);
        assert!(!error.to_string().contains("swordfish"), "{error}");
    }
}

#[test]
fn apply_reaches_nested_values() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let redacted = shared(Redactor::default()).apply(vec![Some("<private>x".to_owned()), None]);
    assert_eq!(redacted.into_inner(), [Some("[private]".to_owned()), None]);
}
