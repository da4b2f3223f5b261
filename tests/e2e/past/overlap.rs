//! Sessions that hooks have reported, wholly or in part.

use ctxmgr_core::time::{self, DAY, HOUR};
use serde_json::json;

use super::{ERROR, Past, import, skipped};
use crate::support::World;
use crate::support::stored::{assert_fields, column, sorted};

#[test]
fn only_what_hooks_missed_is_added_and_repeats_stay_repeats() {
    let world = World::running();
    let shop = world.repository("shop");
    let (mut past, agent) = (Past::new("s", &shop, HOUR), world.agent("s", &shop));
    past.prompt("Before hooks.").fail("cargo test").reply("First.");
    past.at = time::now() - 50;
    past.prompt("With hooks.").fail("cargo test").reply("Second.");
    agent.prompt("With hooks.");
    agent.fail_command("cargo test", ERROR);
    agent.reply("Second.");
    agent.end();
    past.at = time::now();
    past.prompt("After hooks.").fail("cargo test").reply("Third.").save(&world);

    let report = import(&world);
    assert_eq!((&report["imported"], skipped(&report, "hooks")), (&json!(6), 3));
    assert_eq!(import(&world)["imported"], 0);
    assert_eq!(sorted(world.replies()), ["First.", "Second.", "Third."]);
    assert_eq!(column(&world.timeline(&shop, json!({})), "type"), ["test_fail"; 3]);
}

#[test]
fn a_turn_that_is_under_way_is_left_to_its_hooks() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    agent.prompt("List them.");
    Past::new("s", &shop, 0).prompt("List them.").run("ls", "a.rs").reply("One.").save(&world);

    assert_eq!(import(&world)["imported"], 0);
    agent.run_command("ls", "a.rs");
    agent.reply("One.");
    assert_eq!(import(&world)["imported"], 0);
    assert_eq!(world.events().len(), 3);
    assert!(world.records("session")[0]["endedAt"].is_null());
}

#[test]
fn a_reply_that_hooks_read_from_the_transcript_is_not_added_again() {
    let world = World::running();
    let copilot = world.copilot("s", &world.repository("shop"));
    copilot.prompt("Why?");
    copilot.reply("Because.");
    let report = world.ctxmgr(&["import", "--json"]).arg(&copilot.transcript).json();
    assert_eq!((&report["imported"], skipped(&report, "hooks")), (&json!(0), 2));
    assert_eq!(world.replies(), ["Because."]);
}

#[test]
fn dismissed_sessions_and_turns_off_the_record_stay_out() {
    let world = World::running();
    let shop = world.repository("shop");
    for id in ["dismissed", "resumed"] {
        Past::new(id, &shop, DAY).turn("Between us?", "Between us.").save(&world);
    }
    world.agent("dismissed", &shop).start();
    world.ctxmgr(&["session", "dismiss", "dismissed"]).ok();
    world.agent("resumed", &shop).send("SessionStart", json!({"source": "resume"}));

    let report = import(&world);
    assert_eq!([skipped(&report, "dismissed"), skipped(&report, "off the record")], [2, 2]);
    assert!(world.replies().is_empty());
}

#[test]
fn a_turn_that_was_forgotten_by_id_does_not_return_under_the_transcripts_ids() {
    let world = World::running();
    let shop = world.repository("shop");
    Past::new("s", &shop, 2_000).turn("Which bird?", "A heron.").save(&world);
    world.agent("s", &shop).turn("Which bird?", "A heron.");
    let id = column(&world.observations(), "id").remove(0);
    world.ctxmgr(&["forget", "--yes", "--id", &id]).dir(&shop).ok();

    assert_fields(&import(&world), json!({"imported": 0, "forgotten": 2}));
}
