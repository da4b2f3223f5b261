//! What a `<private>` span said is not stored when the agent repeats it.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::stored::assert_mentions;
use crate::support::transcript::dated;
use crate::support::{McpClient, World};

const WORD: &str = "bluefalcon";
const PROMPT: &str = "Point the client at <private>the bluefalcon cluster</private> and test it";
const REPLY: &str = "The client now talks to BlueFalcon, and the smoke test passes.";

#[track_caller]
fn assert_unstored(world: &World) {
    for spelling in [WORD, "BlueFalcon"] {
        assert_eq!(world.files_containing(spelling), [] as [PathBuf; 0]);
    }
}

#[test]
fn it_stays_out_of_commands_replies_and_saves_with_or_without_the_daemon() {
    for world in [World::running(), World::new()] {
        let shop = world.repository("shop");
        let agent = world.agent("s", &shop);
        agent.prompt(PROMPT);
        agent.fail_command(&format!("ping -c1 {WORD}.internal"), &format!("error: {WORD} is down"));
        let edit = json!({"file_path": shop.join("client.toml"), "new_string": WORD});
        agent.use_tool("Edit", edit, json!({}));
        agent.reply(REPLY);
        agent.turn("Now summarise what you did to the client", REPLY);
        let card = json!({"title": "Cluster", "content": format!("We deploy to {WORD}.")});
        McpClient::connect(world.ctxmgr(&["mcp"]).dir(&shop))
            .call("contextmanager_save_card", card);
        assert_unstored(&world);

        if world.daemon_pid().is_none() {
            world.start_daemon();
        }
        world.wait_until_drained();
        assert_mentions(&world.replies()[0], &["talks to [private], and the smoke test passes"]);
        assert_mentions(&json!(world.export()).to_string(), &["ping -c1 [private].internal"]);
        assert_unstored(&world);
    }
}

#[test]
fn a_fork_hides_it_too_and_another_session_does_not() {
    let world = World::running();
    let shop = world.repository("shop");
    world.agent("s", &shop).prompt(&format!(
        "{} {PROMPT} {}",
        "log ".repeat(20_000),
        "end ".repeat(20_000)
    ));
    let fork = world.agent("fork", &shop);
    fork.send("SessionStart", json!({"source": "fork"}));
    fork.turn("What did you change in the client?", REPLY);
    assert_unstored(&world);
    world.agent("other", &shop).turn("Which bird is on the logo?", "It is the bluefalcon.");
    assert!(world.replies().contains(&"It is the bluefalcon.".to_owned()));
}

#[test]
fn it_stays_out_of_an_imported_session() {
    let world = World::running();
    let shop = world.repository("shop");
    let line = |cwd: &Path, kind: &str, text: &str| {
        let message = json!({"content": [{"type": "text", "text": text}]});
        dated(json!({"type": kind, "sessionId": "past", "cwd": cwd, "message": message}))
    };
    let file =
        world.file("past.jsonl", line(&shop, "user", PROMPT) + &line(&shop, "assistant", REPLY));
    world.ctxmgr(&["import"]).arg(file).ok();
    assert_eq!(world.replies().len(), 1);
    assert_unstored(&world);
}
