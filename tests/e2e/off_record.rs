//! What the user keeps off the record stays off it, by whichever way it could come in.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::stored::{assert_mentions, assert_omits, column};
use crate::support::transcript::dated;
use crate::support::{McpClient, World};

const WORD: &str = "marzipan";
const DISABLE: &str = "CONTEXTMANAGER_DISABLE";

#[track_caller]
fn assert_unstored(world: &World) {
    assert_eq!(world.files_containing(WORD), [] as [PathBuf; 0]);
}

fn transcript(world: &World, session: &str, cwd: &Path, topic: &str) -> PathBuf {
    let line = |kind: &str| {
        let content = [json!({"type": "text", "text": format!("About the {topic} order")})];
        dated(
            json!({"type": kind, "sessionId": session, "cwd": cwd, "message": {"content": content}}),
        )
    };
    world.file(&format!("{session}.jsonl"), line("user") + &line("assistant"))
}

#[test]
fn a_disabled_session_is_not_imported_later() {
    let world = World::running();
    let shop = world.repository("shop");
    world.agent("hidden", &shop).hook("SessionStart", json!({})).env(DISABLE, "1").ok();
    for (session, topic) in [("hidden", WORD), ("open", "nougat")] {
        world.ctxmgr(&["import"]).arg(transcript(&world, session, &shop, topic)).ok();
    }
    assert_eq!(world.replies(), ["About the nougat order"]);
    assert_unstored(&world);
}

#[test]
fn a_disabled_session_can_read_but_not_save() {
    for world in [World::running(), World::new()] {
        let shop = world.repository("shop");
        let mut client = McpClient::connect(world.ctxmgr(&["mcp"]).dir(&shop).env(DISABLE, "1"));
        for (tool, arguments) in [
            ("contextmanager_save_card", json!({"title": "A", "content": WORD})),
            ("copilot.decision", json!({"what": WORD, "why": "Sweet"})),
            ("orchestrator_send", json!({"sessionId": "a", "message": WORD})),
        ] {
            let result = client.try_call(tool, arguments);
            assert_eq!(result["isError"], true, "{tool}");
            assert_mentions(&result.to_string(), &[DISABLE]);
        }
        if world.daemon_pid().is_some() {
            client.call("contextmanager_search_knowledge", json!({"query": "orders"}));
            world.save_card(&shop, "Tax", "Included.", json!({}));
            let edit = world.ctxmgr(&["card", "edit", "Tax", "--content", WORD]);
            edit.dir(&shop).env(DISABLE, "1").exits(1);
        }
        assert_unstored(&world);
    }
}

#[test]
fn a_dismissed_session_stays_dismissed_while_the_daemon_is_down() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Hours", "Nine to five.", json!({"pinned": true}));
    let (dismissed, rebound) = (world.agent("a", &shop), world.agent("b", &shop));
    for (agent, id) in [(&dismissed, "a"), (&rebound, "b")] {
        agent.start();
        world.ctxmgr(&["session", "dismiss", id]).ok();
    }
    world.ctxmgr(&["session", "bind", "b", "shop"]).ok();
    world.stop_daemon();
    assert_eq!(dismissed.compact(), "");
    dismissed.turn(WORD, WORD);
    assert_unstored(&world);
    assert_mentions(&rebound.compact(), &["Nine to five"]);
}

#[test]
fn a_session_that_enters_an_excluded_project_is_not_captured_there() {
    for world in [World::running(), World::new()] {
        world.write_config("[capture]\nexcludeProjects = ['clinic']");
        let (shop, clinic) = (world.repository("shop"), world.repository("clinic"));
        world.agent("s", &shop).turn("Paint the door", "Painted.");
        world.agent("s", &clinic).run_command(&format!("./{WORD}"), "");
        world.agent("s", &clinic).turn(WORD, WORD);
        world.agent("s", &shop).turn("Oil the hinge", "Oiled.");
        assert_unstored(&world);
        if world.daemon_pid().is_none() {
            world.start_daemon();
        }
        assert_eq!(world.replies(), ["Painted.", "Oiled."]);
    }
}

#[test]
fn a_fault_in_a_privacy_setting_pauses_capture_and_says_so() {
    for config in [
        "[capture]\nexcludePaths = ['vault' 'shop']",
        "[capture]\nexcludePaths = [\n  'vault'\n  'shop',\n]",
        "[capture]\nexcludePath = ['shop']",
        "[capture]\nexcludeProjects = [1]",
        "[redaction]\npatterns = ['(marz']",
    ] {
        for world in [World::running(), World::new()] {
            let shop = world.repository("shop");
            world.write_config(config);
            let agent = world.agent("s", &shop);
            for (event, fields) in
                [("SessionStart", json!({})), ("UserPromptSubmit", json!({"prompt": WORD}))]
            {
                let told = agent.send(event, fields)["systemMessage"].to_string();
                assert_mentions(&told, &["capture is paused", "config.toml line"]);
            }
            world.ctxmgr(&["card", "add", "A", WORD]).dir(&shop).exits(1);
            if world.daemon_pid().is_some() {
                let note = world.file("note.md", WORD);
                world.ctxmgr(&["import", "--project", "shop"]).arg(note).exits(1);
                world.ctxmgr(&["project", "create", "b", "--description", WORD]).exits(1);
            }
            assert_unstored(&world);
        }
    }
}

#[test]
fn what_was_queued_before_a_pause_is_stored_after_it() {
    let world = World::new();
    let agent = world.agent("s", &world.repository("shop"));
    world.write_config("maxKnowledgeCardsInContext = 99\nbroken = = 1");
    agent.turn("Paint the door", "Painted.");
    world.write_config("[capture]\nexcludePaths = ['a' 'b']");
    world.start_daemon();
    assert_mentions(&world.status()["queueError"].to_string(), &["capture is paused"]);
    world.write_config("[capture]\nexcludePaths = ['a', 'b']");
    assert_eq!(world.replies(), ["Painted."]);
    assert!(world.lines_set_aside().is_empty());
}

#[test]
fn an_excluded_name_that_matches_no_project_is_reported() {
    let world = World::running();
    world.agent("s", &world.repository("clinic")).start();
    world.write_config("[capture]\nexcludeProjects = ['Clinic', 'clinik']");
    let problems = column(world.status()["configProblems"].as_array().unwrap(), "message");
    assert!(matches!(&problems[..], [only] if only.contains("`clinik`")), "{problems:?}");
}

#[test]
fn outside_any_project_an_agent_reads_other_projects_only_when_it_asks() {
    let world = World::running();
    let (clinic, downloads) = (world.repository("clinic"), world.folder("Downloads"));
    world.save_card(&clinic, "Sweets", WORD, json!({}));
    let mut client = world.mcp(&downloads);
    let mut search =
        |arguments| client.call("contextmanager_search_knowledge", arguments).to_string();
    assert_omits(&search(json!({"query": "sweets"})), &[WORD]);
    assert_mentions(&search(json!({"query": "sweets", "project": "*"})), &[WORD]);
    assert_eq!(world.titles_found(&downloads, "sweets"), ["Sweets"]);
}
