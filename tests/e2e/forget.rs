//! What is forgotten leaves no byte behind, and does not come back.

mod agents;

use std::fs;
use std::path::PathBuf;

use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use crate::support::World;
use crate::support::agent::merged;
use crate::support::stored::{assert_mentions, column, old_line};
use crate::support::transcript::{append, copilot_turn};

/// The search index holds words by their stems, so the stem is what is looked for.
const WORD: &str = "Zanzibarquoting";
const STEM: &str = "zanzibarquot";

/// A project to forget things in, beside data that must stay as it is.
struct Scene {
    world: World,
    shop: PathBuf,
    bystanders: Vec<Value>,
}

impl Scene {
    fn new() -> Self {
        let world = World::running();
        let (shop, clinic) = (world.repository("shop"), world.repository("clinic"));
        for (id, folder) in [("bystander", &shop), ("nurse", &clinic)] {
            let agent = world.agent(id, folder);
            agent.prompt("Paint the door");
            agent.edit("door.css");
            agent.reply("Painted.");
            agent.end();
            world.save_card(folder, "Colours", "Doors are green.", json!({"pinned": true}));
        }
        Self { bystanders: world.export(), world, shop }
    }

    fn queue(&self, hook_type: &str, fields: Value) {
        self.world.append_to_queue(old_line(hook_type, &self.shop, fields));
    }

    /// Puts the word into all that the session `s` can leave behind.
    fn fill_session(&self) {
        let copilot = self.world.copilot("s", &self.shop);
        copilot.prompt(&format!("Ask {WORD} about tax"));
        for _ in 0..3 {
            copilot.run_command(&format!("./call {WORD}"), "error: busy", 1);
        }
        copilot.reply("Nobody answered.");
        copilot.prompt("Read the log");
        copilot.run_command("./log", &format!("caller: {}", WORD.to_uppercase()), 0);
        copilot.reply(&"The log names one caller. ".repeat(20));
        copilot.prompt("Who was it?");
        copilot.reply(&format!("It was {WORD}."));
        let agent = self.world.agent("s", &self.shop);
        agent.operate("log-decision", json!({"what": "Call back", "why": WORD}));
        agent.operate("save-snapshot", json!({"workingOn": "Calls", "notes": WORD}));
        agent.operate("log-entry", json!({"summary": WORD}));
        copilot.compact();
        let turn = json!({"sessionId": "s", "prompt": WORD, "response": "Queued."});
        self.queue("Stop", turn);
        self.world.append_to_queue(format!("{{\"sessionId\":\"s\",\"prompt\":\"{WORD} torn\n"));
    }

    #[track_caller]
    fn assert_gone(&self, after: &str) {
        self.world.wait_until_drained();
        assert_eq!(self.world.files_containing(STEM), [] as [PathBuf; 0], "after {after}");
        let records = self.world.export();
        // A project's own record changes with its profile, or goes with it.
        let whole_shop = !records.iter().any(|record| record["name"] == "shop");
        for record in &self.bystanders {
            let may_go = record["name"] == "shop" || (whole_shop && record["project"] == "shop");
            assert!(may_go || records.contains(record), "after {after}, lost {record}");
        }
    }

    /// Forgets after a dry run, then tries every way of bringing the word back.
    #[track_caller]
    fn forget_for_good(&self, selectors: Value) {
        let Self { world, shop, .. } = self;
        let home = world.home();
        world.stop_daemon();
        fs::copy(home.database(), world.path("copy.db")).unwrap();
        world.start_daemon();
        world.wait_until_drained();
        let (export, queue) = (world.export(), fs::read(home.queue()).unwrap());
        assert!(!world.files_containing(STEM).is_empty());

        let dry = world.operate(shop, "forget", merged(selectors.clone(), json!({"dryRun": true})));
        assert_eq!(world.export(), export);
        assert!(fs::read(home.queue()).unwrap() == queue && !home.tombstones().exists());
        let real = world.operate(shop, "forget", selectors);
        assert_eq!(real["removedCount"], dry["removedCount"]);
        self.assert_gone("forgetting");

        world.import_records(export);
        self.assert_gone("an import");

        world.append_to_queue(queue);
        world.wait_until_drained();
        // The copy's own bytes stay in the queue until it is rotated.
        fs::write(home.queue(), "").unwrap();
        self.assert_gone("a replay");

        let copilot = world.copilot("s", shop);
        let lines = fs::read_to_string(&copilot.transcript).unwrap_or_default();
        fs::write(&copilot.transcript, format!("\n{lines}")).unwrap();
        let agent = world.agent("s", &world.user_home());
        agent.send("PreCompact", json!({"transcript_path": copilot.transcript}));
        self.assert_gone("reading the transcript again");

        world.stop_daemon();
        fs::copy(world.path("copy.db"), home.database()).unwrap();
        world.start_daemon();
        self.assert_gone("a restore");
        world.stop_daemon();

        world.start_daemon();
        world.agent("s", shop).turn("Say it anew", &format!("{WORD} again."));
        world.save_card(shop, "Contact", WORD, json!({}));
        assert_mentions(&world.titles_found(shop, WORD).join("|"), &["Say it anew", "Contact"]);
    }
}

#[test]
fn by_text_wherever_it_is() {
    let scene = Scene::new();
    let Scene { world, shop, .. } = &scene;
    scene.fill_session();
    world.save_card(shop, "Contact", WORD, json!({"pinned": true}));
    world.save_card(shop, "Supplier", &format!("Ask {WORD}."), json!({}));
    world.save_card(shop, "Supplier", "Ask the office.", json!({}));
    world.operate(shop, "update-project", json!({"goals": format!("Please {WORD}")}));
    let intent = json!({"action": "save-card", "title": "Queued", "content": WORD});
    scene.queue("WriteIntent", json!({"writeIntent": intent}));
    scene.forget_for_good(json!({"matching": WORD.to_lowercase()}));
    assert_eq!(world.titles_found(shop, "office"), ["Supplier"]);
}

#[test]
fn by_session() {
    let scene = Scene::new();
    scene.fill_session();
    scene.forget_for_good(json!({"sessionId": "s"}));
}

#[test]
fn by_project() {
    let scene = Scene::new();
    let Scene { world, shop, .. } = &scene;
    scene.fill_session();
    world.save_card(shop, WORD, "A contact.", json!({"pinned": true}));
    world.operate(shop, "update-project", json!({"goals": WORD}));
    let intent = json!({"action": "save-card", "title": "Queued", "content": WORD});
    scene.queue("WriteIntent", json!({"writeIntent": intent}));
    scene.forget_for_good(json!({"project": "shop"}));
}

#[test]
fn by_age_which_spares_cards() {
    let scene = Scene::new();
    let Scene { world, shop, .. } = &scene;
    let then = time::now() - 40 * DAY;
    scene.queue("Stop", json!({"prompt": WORD, "response": "Long ago.", "timestamp": then}));
    scene.queue("SessionEnd", json!({"timestamp": then}));
    let old = |kind, content| json!({"kind": kind, "project": "shop", "title": kind, "content": content, "created": then});
    world.import_records([old("decision", WORD), old("card", "Ancient wisdom")]);
    scene.forget_for_good(json!({"olderThanDays": 30}));
    assert_eq!(world.titles_found(shop, "wisdom"), ["card"]);
}

#[test]
fn a_card_by_id() {
    let scene = Scene::new();
    let card = json!({"action": "save-card", "title": "Contact", "content": WORD, "pinned": true});
    scene.queue("WriteIntent", json!({"writeIntent": card}));
    let id = scene.world.save_card(&scene.shop, "Contact", &format!("Mx {WORD}"), json!({}));
    scene.forget_for_good(json!({"id": id}));
}

#[test]
fn a_decision_by_id() {
    let scene = Scene::new();
    let agent = scene.world.agent("s", &scene.shop);
    agent.prompt("Choose a supplier");
    let logged = agent.operate("log-decision", json!({"what": WORD, "why": "cheap"}));
    agent.end();
    scene.forget_for_good(json!({"id": logged["decision"]["id"]}));
}

#[test]
fn an_observation_by_id() {
    let scene = Scene::new();
    let copilot = scene.world.copilot("s", &scene.shop);
    let (prompt, reply) = (format!("Who is {WORD}?"), format!("{WORD} supplies all of our paper."));
    copilot.prompt(&prompt);
    copilot.reply(&reply);
    scene.queue("PreCompact", json!({"sessionId": "s", "prompt": prompt, "response": reply}));
    // In the same millisecond, that line would count as part of the next turn.
    scene.world.wait_until_drained();
    copilot.prompt("Thank you kindly");
    copilot.reply("Welcome.");
    let observations = scene.world.observations();
    let observation = observations.iter().find(|each| each["content"] == reply).unwrap();
    scene.forget_for_good(json!({"id": observation["id"]}));
    assert!(scene.world.replies().contains(&"Welcome.".to_owned()));
}

#[test]
fn a_timeline_entry_by_id() {
    let command = json!({"command": format!("./call {WORD}")});
    for from_queue in [false, true] {
        let scene = Scene::new();
        let copilot = scene.world.copilot("s", &scene.shop);
        copilot.prompt("Make the call");
        if from_queue {
            let call = json!({"sessionId": "s", "toolName": "bash", "toolInput": command});
            scene.queue("PostToolUse", call);
        } else {
            copilot.send("preToolUse", json!({"toolName": "bash", "toolArgs": command}));
            copilot.use_tool("bash", command.clone(), "ringing");
        }
        let entries = scene.world.timeline(&scene.shop, json!({"sessionId": "s"}));
        copilot.reply(&"The call was made. ".repeat(20));
        copilot.compact();
        scene.forget_for_good(json!({"id": entries[0]["id"]}));
    }
}

#[test]
fn no_copy_survives_in_a_database_of_many_pages() {
    let scene = Scene::new();
    let turn = |n: usize| {
        let word = if n.is_multiple_of(3) { WORD } else { "other" };
        // Enough different terms to cross pages of the index, with others after them.
        let unique = ctxmgr_core::ids::digest(n.to_string());
        let prompt = format!("{unique} {word}{unique} {word}{n}{unique} zz{unique}");
        let turn = json!({"prompt": prompt, "response": "ok ".repeat(1 + n * 37 % 150)});
        old_line("Stop", &scene.shop, turn)
    };
    scene.world.append_to_queue((0..600).map(turn).collect::<String>());
    scene.world.wait_until_drained();
    scene.world.operate(&scene.shop, "forget", json!({"matching": WORD}));
    scene.assert_gone("forgetting");
    assert_eq!(scene.world.replies().len(), 400 + 2);
}

#[test]
fn a_repeated_prompt_does_not_revive_a_forgotten_turn() {
    let scene = Scene::new();
    let copilot = scene.world.copilot("s", &scene.shop);
    append(&copilot.transcript, &copilot_turn("continue", WORD));
    copilot.stop();
    scene.world.operate(&scene.shop, "forget", json!({"sessionId": "s"}));
    copilot.prompt("continue");
    copilot.reply("New work.");
    scene.assert_gone("a new turn");
    assert_eq!(scene.world.replies().last().unwrap(), "New work.");
}

#[test]
fn nothing_goes_without_a_selector_or_outside_the_project() {
    let Scene { world, shop, bystanders } = Scene::new();
    for nothing in [json!({}), json!({"project": "*"}), json!({"acknowledged": false})] {
        assert_eq!(world.operate(&shop, "forget", nothing)["removedCount"], 0);
    }
    assert_eq!(world.export(), bystanders);
    world.operate(&shop, "forget", json!({"matching": "are  GREEN"}));
    assert_eq!(column(&world.records("card"), "project"), ["clinic"]);
    world.operate(&shop, "forget", json!({"matching": "are green", "project": "*"}));
    assert!(world.records("card").is_empty());
}

#[test]
fn a_queued_save_stays_forgotten_in_a_database_from_before_it() {
    for selectors in [json!({"matching": WORD}), json!({"id": null}), json!({"project": "shop"})] {
        let scene = Scene::new();
        let Scene { world, shop, .. } = &scene;
        world.stop_daemon();
        fs::copy(world.home().database(), world.path("copy.db")).unwrap();
        let card = json!({"action": "save-card", "title": "Contact", "content": WORD});
        let line = old_line("WriteIntent", shop, json!({"writeIntent": card}));
        world.append_to_queue(&line);
        world.start_daemon();
        let id = &world.operate(shop, "get-memory", json!({"title": "Contact"}))["card"]["id"];
        let by_id = selectors.get("id").map(|_| json!({"id": id}));
        world.operate(shop, "forget", by_id.unwrap_or(selectors));

        world.stop_daemon();
        fs::copy(world.path("copy.db"), world.home().database()).unwrap();
        world.append_to_queue(&line);
        world.start_daemon();
        world.wait_until_drained();
        fs::write(world.home().queue(), "").unwrap();
        scene.assert_gone("a restore and a replay");
    }
}

#[test]
fn forgetting_the_history_of_all_projects_leaves_imports_of_cards_possible() {
    let Scene { world, shop, .. } = Scene::new();
    world.operate(&shop, "forget", json!({"project": "*", "olderThanDays": 0}));
    assert!(world.events().is_empty() && world.replies().is_empty());
    world
        .import_records([json!({"kind": "card", "project": "shop", "title": "A", "content": "b"})]);
    assert_eq!(world.records("card").len(), 3);
}

#[test]
fn an_old_database_is_migrated_and_its_backup_is_not_a_way_back() {
    let world = World::new();
    let (shop, home) = (world.repository("shop"), world.home());
    world.old_database(&format!(
        r#"INSERT INTO sessions (seq, id, project_id, origin, label, cwd, started_at,
                                 last_activity_at, event_count)
           VALUES (1, 's1', 'p1', 'claude-code-plugin', '', '/no/old', 5, 5, 1);
           INSERT INTO events VALUES (1, 'e1', 1, 'p1', 5, 'tool-end', 'h', 'f', NULL,
               '{{"id":"e1","at":5,"origin":"claude-code-plugin","hookSource":"h","sessionId":"s1",
                 "type":"tool-end","tool":"Bash","input":{{"command":"cargo test"}},"failed":true}}');
           INSERT INTO timeline VALUES (1, 1, 'p1', 5, 'bash_success', '', '', '', '[]', '[]');
           INSERT INTO memories (id, project_id, kind, title_key, fields, content)
           VALUES ('c1', 'p1', 'card', 'contact', '{{"id":"c1","title":"Contact","created":5,
                   "updated":5,"archived":false,"isGlobal":false}}', '{WORD}')"#
    ));
    let backup = home.backups().join("format-13.db");
    world.start_daemon();
    assert_eq!(column(&world.records("card"), "content"), [WORD]);
    let entries = world.timeline(&shop, json!({"project": "old"}));
    assert_eq!(column(&entries, "type"), ["bash_failure"]);
    assert!(world.files_containing(STEM).contains(&backup));
    fs::copy(&backup, world.path("copy.db")).unwrap();

    world.operate(&shop, "forget", json!({"matching": WORD, "project": "old"}));
    assert_eq!(world.files_containing(STEM), [] as [PathBuf; 0]);
    world.stop_daemon();
    fs::copy(world.path("copy.db"), home.database()).unwrap();
    world.start_daemon();
    assert_eq!(world.files_containing(STEM), [] as [PathBuf; 0]);
    assert_eq!(world.events().len(), 1);
}

#[test]
fn the_turn_that_forgets_a_phrase_does_not_bring_it_back() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    let prompt = "Please forget everything about jerboa";
    let line = json!({"type": "user", "message": {"content": prompt}, "timestamp": "2026-01-01T00:00:00Z"});
    let transcript = world.file("transcript.jsonl", format!("{line}\n"));
    for reply in ["Erased it.", "Everything about jerboa is gone."] {
        agent.prompt(prompt);
        agent.operate("forget", json!({"matching": "jerboa"}));
        agent.send("Stop", json!({"last_assistant_message": reply, "transcript_path": transcript}));
        world.wait_until_drained();
        assert_eq!(world.files_containing("jerboa"), [] as [std::path::PathBuf; 0], "{reply}");
    }
}

#[test]
fn a_misspelt_selector_erases_nothing() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Tax", "Included.", json!({}));
    let result =
        world.mcp(&shop).try_call("copilot.forget", json!({"project": "shop", "olderThan": 30}));
    assert_eq!(result["isError"], true);
    assert_eq!(world.records("card").len(), 1);
}

#[test]
fn forgetting_a_card_or_a_session_reads_no_other_sessions_events() {
    let world = World::running();
    let shop = world.repository("shop");
    let id = world.save_card(&shop, "Tax", "Included.", json!({}));
    for session in ["other", "selected"] {
        world
            .agent(session, &shop)
            .turn("How is tea taxed?", &format!("Ask the {session} office."));
    }
    // Whatever reads one of these fails.
    world.sql("UPDATE events SET event = '{}' WHERE session = (SELECT seq FROM sessions WHERE id = 'other')");
    let forget = |args: &[&str]| world.ctxmgr(&["forget", "--yes", "--json"]).args(args).dir(&shop);
    assert_eq!(forget(&["--id", &id]).json()["memories"], 1);
    assert_eq!(forget(&["--session", "selected"]).json()["events"], 2);
    forget(&["--matching", "tea"]).exits(1);
}
