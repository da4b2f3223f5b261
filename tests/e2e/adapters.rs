//! What works on all of Codex, Gemini CLI, VS Code and Cursor, and what each host does its own way.

mod codex;
mod cursor;
mod gemini_cli;
mod opencode;
mod pi;
mod qwen_code;
mod recorded;
mod vscode;

use std::path::PathBuf;

use serde_json::json;

use crate::support::World;
use crate::support::agent::merged;
use crate::support::fixtures::recording;
use crate::support::player::Host;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column};

const GOAL: &str = "Make the cart total include tax.";
const ERROR: &str = "error: environment variable `TAX_RATE` not defined at compile time";

fn shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    (world, shop)
}

#[test]
fn a_turn_becomes_a_timeline_and_one_observation() {
    for host in Host::ALL {
        let (world, shop) = shop();
        let agent = world.player(host, "s", &shop);
        agent.start();
        agent.prompt(GOAL);
        agent.plan("Round to cents");
        agent.run("./deploy.sh", "no route", 3);
        agent.edit("src/cart.rs", "1", "2");
        agent.run("cargo test", "test result: ok. 3 passed", 0);
        agent.reply("The total now includes tax.");
        agent.compact();

        let kinds = column(&world.timeline(&shop, json!({})), "type");
        assert_eq!(kinds, ["todo_update", "bash_failure", "file_edit", "test_pass"], "{host:?}");
        let events = world.events();
        events.iter().for_each(|event| assert_eq!(event["origin"], host.origin()));
        let failure = events.iter().find(|event| event["failed"] == true).unwrap();
        assert_fields(failure, json!({"exitCode": 3, "output": "no route"}));
        let [observation] = &world.observations()[..] else { panic!("{host:?}") };
        let content = "The total now includes tax.";
        assert_fields(
            observation,
            json!({"title": GOAL, "content": content, "files": ["src/cart.rs"]}),
        );
    }
}

#[test]
fn each_moment_of_recall_comes_once_where_the_model_is_shown_it() {
    for host in Host::ALL {
        let (world, shop) = shop();
        world.file("shop/src/tax.rs", "fn rate() {}\n");
        world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
        world.save_card(&shop, "Payment retries", "Payments retry three times.", json!({}));
        let note = json!({"subject": "Rounding", "insight": "Half to even.", "relatedFiles": ["src/tax.rs"]});
        world.operate(&shop, "learn-working-note", note);
        let agent = world.player(host, "s", &shop);

        assert_mentions(&agent.start(), &["integer cents"]);
        let told = [agent.prompt("How do payment retries work?"), agent.run("ls", "", 0)];
        let moment = usize::from(host == Host::Cursor);
        assert_mentions(&told[moment], &["three times"]);
        assert_omits(&told[moment], &["integer cents"]);
        assert_eq!(told[1 - moment], "", "{host:?}");

        let told = agent.read("src/tax.rs");
        let moment = host.pick([0, 1, 0, 1]);
        assert_mentions(&told[moment], &["Half to even"]);
        assert_eq!(told[1 - moment], "", "{host:?}");
        assert_eq!(agent.read("src/tax.rs"), ["", ""]);
        assert_eq!(agent.prompt("How do payment retries work?") + &agent.run("ls", "", 0), "");
    }
}

#[test]
fn a_fix_made_on_one_host_is_recalled_on_the_next() {
    for (maker, next) in Host::ALL.into_iter().zip(Host::ALL.into_iter().cycle().skip(1)) {
        let (world, shop) = shop();
        let first = world.player(maker, "first", &shop);
        first.run("cargo build", ERROR, 101);
        first.edit(".cargo/config.toml", "tax_rate", "TAX_RATE");
        first.run("cargo build", "Finished", 0);
        let told = world.player(next, "second", &shop).run("cargo build", ERROR, 101);
        assert_mentions(&told, &["`tax_rate` became `TAX_RATE`"]);
    }
}

#[test]
fn state_comes_back_once_after_a_compaction() {
    for host in Host::ALL {
        let (world, shop) = shop();
        let agent = world.player(host, "s", &shop);
        agent.prompt(GOAL);
        agent.plan("Round to cents");
        agent.edit("src/cart.rs", "1", "2");
        agent.run("cargo test", "test cart_total ... FAILED", 101);
        agent.compact();
        let told = agent.prompt("Go on.") + &agent.run("ls", "", 0);
        assert_mentions(&told, &[GOAL, "Round to cents", "src/cart.rs", "cargo test"]);
        assert_eq!(told.matches("before compaction").count(), 1, "{host:?}");
        assert_eq!(agent.prompt("Go on.") + &agent.run("ls", "", 0), "");
    }
}

#[test]
fn with_the_daemon_down_the_cached_context_goes_only_where_it_is_shown() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    world.stop_daemon();
    for host in Host::ALL {
        let agent = world.player(host, host.name(), &shop);
        let told = [agent.prompt(GOAL), agent.start()];
        let has_card = told.map(|text| text.contains("integer cents"));
        assert_eq!(has_card, [host != Host::Cursor, host == Host::Cursor], "{host:?}");
    }
    world.start_daemon();
    assert_eq!(world.events().len(), 8);
}

#[test]
fn a_borrowed_hook_file_changes_neither_origin_nor_dialect_and_stores_nothing_twice() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
    let files = [
        ("claude-code", "SessionStart", "UserPromptSubmit"),
        ("copilot-cli", "sessionStart", "userPromptSubmitted"),
        ("cursor", "sessionStart", "beforeSubmitPrompt"),
        ("gemini-cli", "SessionStart", "BeforeAgent"),
    ];
    for host in Host::ALL {
        for (owner, start, prompt) in files.into_iter().filter(|file| file.0 != host.name()) {
            let id = format!("{}-{owner}", host.name());
            let agent = world.player(host, &id, &shop);
            let send = |borrowed, own: [&str; 4], fields| {
                let payload = agent.payload(host.pick(own), fields);
                agent.heard(
                    host.pick(own),
                    world.patient_hook(owner, borrowed).stdin(payload).json(),
                )
            };
            let own = ["SessionStart", "SessionStart", "SessionStart", "sessionStart"];
            assert_mentions(&send(start, own, json!({"source": "startup"})), &["integer cents"]);
            let own = ["UserPromptSubmit", "BeforeAgent", "UserPromptSubmit", "beforeSubmitPrompt"];
            send(prompt, own, json!({"prompt": GOAL}));
            agent.prompt(GOAL);

            let mut events = world.events();
            events.retain(|event| event["sessionId"] == id);
            events.iter().for_each(|event| assert_eq!(event["origin"], host.origin()));
            assert_eq!(column(&events[..2], "type"), ["session-start", "prompt"], "{id}");
            // Only a machine too busy to run two hooks in two seconds may store a third.
            let at = |event: &serde_json::Value| event["at"].as_i64().unwrap();
            assert!(events.get(2).is_none_or(|twin| at(twin) - at(&events[1]) > 2_000), "{id}");
        }
    }
}

#[test]
fn the_first_two_hosts_are_known_in_the_hook_files_of_the_others() {
    let (world, shop) = shop();
    let senders =
        [("claude-code", "claude-code-plugin"), ("copilot-claude-format", "copilot-cli-plugin")];
    for (dialect, origin) in senders {
        for owner in ["vscode", "codex"] {
            let payload = recording(dialect, "user-prompt-submit", &shop);
            let payload = merged(payload, json!({"session_id": format!("{dialect}-{owner}")}));
            let hook = world.patient_hook(owner, "UserPromptSubmit").env("COPILOT_CLI", "1");
            hook.stdin(payload.to_string()).json();
            assert_fields(
                world.events().last().unwrap(),
                json!({"origin": origin, "type": "prompt"}),
            );
        }
    }
}
