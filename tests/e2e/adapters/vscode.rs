use serde_json::{Value, json};

use super::{GOAL, shop};
use crate::support::World;
use crate::support::fixtures::fixture;
use crate::support::player::Host::VsCode;
use crate::support::stored::{assert_fields, column};
use crate::support::transcript::{append, copilot_line, copilot_turn};

fn stops(world: &World) -> Vec<Value> {
    world.events().into_iter().filter(|event| event["type"] == "stop").collect()
}

#[test]
fn each_completed_turn_is_one_stop_event_whichever_hooks_run() {
    let (world, shop) = shop();
    let agent = world.player(VsCode, "s", &shop);
    let stop = || agent.send("Stop", json!({"stop_hook_active": false}));
    let recorded = fixture("transcripts/vscode.jsonl");
    let (unfinished, rest) = recorded.split_at(recorded.find("now includes").unwrap());
    append(&agent.transcript, unfinished);
    agent.run("ls", "", 0);
    assert_eq!(stops(&world).len(), 0);

    // No stop hook runs after these.
    append(&agent.transcript, &(rest.to_owned() + &copilot_turn("And shipping?", "Done.")));
    agent.prompt("And discounts?");
    assert_eq!(column(&stops(&world), "prompt"), ["Fix the cart total.", "And shipping?"]);

    agent.reply("Done.");
    stop();
    agent.compact();
    world.stop_daemon();
    stop();
    // Written anew, as VS Code does for a chat whose file it has cleared away.
    let lines = std::fs::read_to_string(&agent.transcript).unwrap();
    let anew = lines.split_once('\n').unwrap().1.replace("06.000Z", "06.250Z");
    std::fs::write(&agent.transcript, anew).unwrap();
    world.start_daemon();
    let replies = ["The cart total now includes tax.", "Done.", "Done."];
    assert_eq!(column(&stops(&world), "response"), replies);
    assert_eq!(world.replies(), replies);
}

#[test]
fn a_reply_finds_its_prompt_when_the_transcript_has_none() {
    let (world, shop) = shop();
    let agent = world.player(VsCode, "s", &shop);
    agent.send("UserPromptSubmit", json!({"prompt": GOAL}));
    agent.reply("The total now includes tax.");
    assert_eq!(column(&world.observations(), "title"), [GOAL]);
}

#[test]
fn a_turn_from_the_transcript_is_redacted_and_stays_forgotten() {
    let (world, shop) = shop();
    let agent = world.player(VsCode, "s", &shop);
    agent.prompt("Name the bucket.");
    agent.reply("It is heron <private>plum-otter</private>.");
    assert_eq!(world.replies().len(), 1);
    assert!(world.files_containing("plum-otter").is_empty());

    world.operate(&shop, "forget", json!({"matching": "heron"}));
    let lines = std::fs::read_to_string(&agent.transcript).unwrap();
    std::fs::write(&agent.transcript, copilot_line("user", "Hello.") + &lines).unwrap();
    agent.prompt(GOAL);
    agent.reply("Done.");
    assert_eq!(column(&stops(&world), "response"), ["Done."]);
    assert!(world.files_containing("heron").is_empty());
}

#[test]
fn the_other_spelling_of_its_fields_is_read_and_a_stop_without_a_transcript_is_kept() {
    let (world, shop) = shop();
    let payload = json!({
        "timestamp": "2026-03-01T10:00:00.000Z",
        "cwd": shop,
        "sessionId": "s",
        "hookEventName": "Stop",
        "transcript_path": null,
    });
    world.patient_hook("copilot-cli", "agentStop").stdin(payload.to_string()).json();
    assert_fields(&stops(&world)[0], json!({"sessionId": "s", "origin": "vscode-extension"}));
}
