use serde_json::json;

use super::{assert_second_import_changes_nothing, import, sample};
use crate::support::World;
use crate::support::stored::{assert_fields, column};

const SAMPLE: &str = "session-copilot-store.json";

#[test]
fn a_store_gives_decisions_snapshots_and_a_timeline_and_raises_no_alert() {
    let world = World::running();
    // Moved since: the store still names its old place.
    let shop = world.repository("shop");
    let store = world.file("shop/.claude/copilot/store.json", sample(SAMPLE, &world.path("gone")));
    assert_eq!(import(&world, &store).json()["imported"], 5);

    let ask = |args: &[&str]| world.ctxmgr(args).arg("--json").dir(&shop).json();
    let decision = json!({
        "id": "d-1", "sessionId": "s-1", "timestamp": "2026-11-02T09:20:00Z", "confidence": "high",
        "what": "Store money as integer cents", "alternativesRejected": ["f64", "decimal strings"],
    });
    assert_fields(&ask(&["decisions"])["decisions"][0], decision);
    let snapshot =
        json!({"id": "n-1", "nextSteps": ["Round tax per line"], "keyDecisionIds": ["d-1"]});
    let resumed = ask(&["resume", "--session", "s-1"]);
    assert_fields(&resumed["snapshot"], snapshot);
    assert_eq!(resumed["patternAlerts"], json!([]));
    assert_eq!(world.titles_found(&shop, "Ontario"), ["Partial refunds"]);
    assert_eq!(
        column(ask(&["timeline"])["events"].as_array().unwrap(), "id"),
        ["n-1", "p-1", "e-1", "d-1"]
    );
    assert_second_import_changes_nothing(&world, &store);
}

#[test]
fn excluded_projects_and_secrets_stay_out() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Known", "A project already.", json!({}));
    world.ctxmgr(&["config", "set", "capture.excludeProjects", "shop"]).ok();
    let text =
        sample(SAMPLE, &shop).replace("Floats drifted", "PGPASSWORD=plum-otter-41 psql drifted");
    let summary = import(&world, &world.file("store.json", text)).json();
    assert_eq!(summary["skipped"], json!({"captures from excluded projects or paths": 3}));
    assert_eq!(world.records("decision").len(), 1);
    assert!(world.files_containing("plum-otter-41").is_empty());
}
