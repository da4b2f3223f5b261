//! Excluded projects and paths are not captured, whether or not the daemon runs.

use std::path::PathBuf;

use serde_json::json;

use crate::support::World;
use crate::support::stored::{assert_mentions, assert_omits, column, old_line};
use crate::support::transcript::{append, copilot_turn};

const WORD: &str = "marzipan";

fn with_daemon_up_and_down(config: &str, work: impl Fn(&World)) {
    for world in [World::running(), World::new()] {
        world.write_config(config);
        work(&world);
        let shop = world.repository("shop");
        world.agent("kept", &shop).run_command("./kept", "");
        assert_eq!(world.files_containing(WORD), [] as [PathBuf; 0]);
        if world.daemon_pid().is_none() {
            world.start_daemon();
        }
        assert_eq!(column(&world.events(), "sessionId"), ["kept"]);
    }
}

#[test]
fn an_excluded_project_leaves_nothing() {
    with_daemon_up_and_down("[capture]\nexcludeProjects = ['Clinic']", |world| {
        world.repository("clinic");
        let agent = world.agent("s", &world.folder("clinic/src"));
        agent.start();
        agent.run_command("./patients", WORD);
        agent.turn(WORD, WORD);
        agent.compact();
    });
}

#[test]
fn an_excluded_path_leaves_nothing() {
    with_daemon_up_and_down("[capture]\nexcludePaths = ['vault', '*.pem']", |world| {
        world.agent("inside", &world.repository("vault/app")).turn(WORD, WORD);
        let agent = world.agent("s", &world.repository("shop"));
        agent.use_tool("Read", json!({"file_path": "certs/site.pem"}), json!(WORD));
        agent.use_tool("Write", json!({"file_path": "vault/a", "content": WORD}), json!({}));
        agent.run_command("cat 'vault/my notes' | head", WORD);
    });
}

#[test]
fn an_old_stop_line_loses_its_excluded_calls() {
    let world = World::running();
    world.write_config("[capture]\nexcludePaths = ['*.pem']");
    let call = json!({"toolName": "Read", "input": {"file_path": "a.pem"}, "output": WORD});
    let turn = json!({"prompt": "Look", "response": "Seen.", "toolCalls": [call]});
    world.append_to_queue(old_line("Stop", &world.repository("shop"), turn));
    assert_eq!(world.replies(), ["Seen."]);
    assert_omits(&json!(world.export()).to_string(), &[WORD]);
}

#[test]
fn a_transcript_does_not_make_up_for_an_exclusion() {
    let world = World::running();
    let clinic = world.repository("clinic");
    world.save_card(&clinic, "Hours", "Nine to five.", json!({"pinned": true}));
    let copilot = world.copilot("s", &clinic);
    append(&copilot.transcript, &copilot_turn("One?", "Before."));
    copilot.stop();
    world.write_config("[capture]\nexcludeProjects = ['clinic']");
    assert_mentions(&copilot.prompt(WORD), &["Nine to five"]);
    copilot.reply(WORD);
    world.write_config("");
    copilot.prompt("Three?");
    copilot.reply("After.");
    assert_eq!(world.replies(), ["Before.", "After."]);
    assert_eq!(world.files_containing(WORD), [] as [PathBuf; 0]);
}

#[test]
fn a_rename_does_not_end_an_exclusion() {
    let world = World::running();
    world.write_config("[capture]\nexcludeProjects = ['clinic']\n");
    world.agent("a", &world.repository("clinic")).start();
    let refused = world.ctxmgr(&["project", "rename", "clinic", "surgery"]).exits(1);
    assert!(refused.stderr.contains("capture.excludeProjects"), "{}", refused.stderr);
}

#[test]
fn turns_from_before_a_resume_stay_off_the_record() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    let line = |kind: &str, text: &str, at: i64| {
        let timestamp = ctxmgr_core::time::rfc3339(at);
        format!("{}\n", json!({"type": kind, "message": {"content": text}, "timestamp": timestamp}))
    };
    let turn = |topic: &str, at: i64| {
        line("user", &format!("Describe the {topic}"), at) + &line("assistant", topic, at)
    };
    let now = ctxmgr_core::time::now;
    let earlier = turn("pangolin", now() - 60_000);
    agent.send("SessionStart", json!({"source": "resume"}));
    let transcript = world.file("transcript.jsonl", earlier + &turn("cart", now() + 1_000));
    agent.send("PreCompact", json!({"transcript_path": transcript}));
    world.wait_until_drained();
    let titles = crate::support::stored::column(&world.records("observation"), "title");
    assert_eq!(titles, ["Describe the cart"]);
}
