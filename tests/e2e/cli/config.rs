//! `ctxmgr config`.

use std::fs;

use serde_json::json;

use crate::support::World;

const TIER1: &str = "intelligence.tier1MaxTokens";

#[test]
fn a_setting_is_set_and_unset_without_the_daemon() {
    let world = World::new();
    let path = world.home().config();
    assert_eq!(world.ctxmgr(&["config", "path"]).ok().trim_end(), path.to_str().unwrap());
    assert!(world.ctxmgr(&["config", "check"]).ok().contains("the defaults apply"));
    assert_eq!(world.ctxmgr(&["config", "get", TIER1]).ok(), "400\n");

    world.write_config("# mine\nmaxKnowledgeCardsInContext = 5\n");
    assert_eq!(world.ctxmgr(&["config", "set", TIER1, "250"]).ok(), format!("{TIER1} = 250\n"));
    let listed = world.ctxmgr(&["config", "list", "--json"]).json();
    let settings = listed["settings"].as_array().unwrap().iter().take(3);
    let origins: Vec<_> = settings.map(|s| json!([s["value"], s["origin"], s["line"]])).collect();
    assert_eq!(json!(origins), json!([[250, "file", 5], [400, "default", null], [5, "file", 2]]));
    assert!(world.ctxmgr(&["config", "list"]).ok().contains("config.toml line 2"));

    assert_eq!(world.ctxmgr(&["config", "unset", TIER1]).ok(), format!("{TIER1} = 400\n"));
    assert!(fs::read_to_string(path).unwrap().starts_with("# mine\n"));
}

#[test]
fn a_bad_value_is_refused_and_nothing_is_written() {
    let world = World::new();
    for (key, value, cause) in [
        (TIER1, "-5", "from 100 to 1000"),
        (TIER1, "many", "from 100 to 1000"),
        ("redaction.patterns", "(", "redaction.patterns"),
        ("colour", "1", "not a setting"),
    ] {
        let ran = world.ctxmgr(&["config", "set", "--json", key, value]).exits(1);
        assert_eq!(ran.json()["error"]["kind"], "config");
        assert!(ran.stderr.contains(cause), "{ran:?}");
    }
    assert!(!world.home().config().exists());
}

#[test]
fn faults_name_their_line_and_key_and_spare_other_settings() {
    let world = World::new();
    world.write_config(
        "maxKnowledgeCardsInContext = 99\n[intelligence]\ntier1MaxTokens = 200\nt = 1",
    );
    let ran = world.ctxmgr(&["config", "check", "--json"]).exits(1);
    assert!(ran.stderr.contains("line 1: `maxKnowledgeCardsInContext` must be"), "{ran:?}");
    assert!(ran.stderr.contains("line 4: `intelligence.t` is not a setting"), "{ran:?}");
    assert_eq!(ran.json()["problems"].as_array().unwrap().len(), 2);
    assert_eq!(ran.json()["error"]["kind"], "config");

    let got = world.ctxmgr(&["config", "get", TIER1]).exits(0);
    assert_eq!(got.stdout, "200\n");
    assert!(got.stderr.starts_with("warning: config.toml line 1"), "{got:?}");
    world.start_daemon();
    assert!(world.ctxmgr(&["status"]).exits(0).stderr.contains("config.toml line 4"));
}
