use ctxmgr_redact::{CUT_MARK, Redactor, shorten_json};
use serde_json::{Map, Value, json};

#[test]
fn keys_leaves_and_named_values_are_redacted() {
    let token = |letter: &str| ["ghp", "_", &letter.repeat(36)].concat();
    let mut value = json!({
        "nested": [{"out": format!("got {}", token("a"))}],
        "seen": {token("a"): 1, token("b"): 2},
        "password": 1234,
        "headers": {"Authorization": ["swordfish"]},
        "env": [{"name": "DB_PASSWORD", "value": "swordfish"}],
        "argv": ["tool", "--password", "swordfish", "run"],
        "api_key": "$API_KEY", "max_tokens": 400, "secret": true, "key": "name",
    });
    Redactor::default().json(&mut value);
    let expected = json!({
        "nested": [{"out": "got [redacted]"}],
        "seen": {"[redacted]": 1, "[redacted] (1)": 2},
        "password": "[redacted]",
        "headers": {"Authorization": ["[redacted]"]},
        "env": [{"name": "DB_PASSWORD", "value": "[redacted]"}],
        "argv": ["tool", "--password", "[redacted]", "run"],
        "api_key": "$API_KEY", "max_tokens": 400, "secret": true, "key": "name",
    });
    assert_eq!(value, expected);
}

#[test]
fn a_private_key_in_an_array_of_lines_is_redacted() {
    let [begin, end] = ["BEGIN", "END"].map(|side| format!("+-----{side} PRIVATE KEY-----"));
    let mut value = json!([begin, "+q7Zk2mW9xR4tB", "+Zk==", end, "next"]);
    Redactor::default().json(&mut value);
    assert_eq!(value, json!([begin, "[redacted]", "[redacted]", end, "next"]));
}

#[test]
fn short_fields_survive_beside_huge_ones() {
    let original = json!({
        "content": "a \"line\"\n".repeat(100_000),
        "rows": (0..50_000).collect::<Vec<_>>(),
        "index": (0..50_000).map(|n| (format!("k{n}"), n.into())).collect::<Map<_, _>>(),
        "file_path": "/home/ann/project/src/main.rs",
        "command": "PGPASSWORD=x1 psql",
    });
    for shorten_first in [false, true] {
        let mut value = original.clone();
        if shorten_first {
            shorten_json(&mut value, 4096);
            assert!(value.to_string().len() < 32 * 1024);
        }
        Redactor::default().json_clipped(&mut value, 4096);
        assert!((3500..=4096).contains(&value.to_string().len()));
        assert_eq!(value["file_path"], original["file_path"]);
        assert_eq!(value["command"], "PGPASSWORD=[redacted] psql");
        assert!(value["content"].as_str().unwrap().contains(CUT_MARK));
        assert_eq!(value["index"]["…"], CUT_MARK);
        let rows = value["rows"].as_array().unwrap();
        assert!(rows.contains(&Value::from(CUT_MARK)) && rows.ends_with(&[49_999.into()]));
    }
}
