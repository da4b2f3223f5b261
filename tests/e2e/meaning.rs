//! Search and injection with the real embedding model, and search's filters.

use std::path::{Path, PathBuf};

use ctxmgr_core::model::FILES;
use serde_json::{Value, json};

use crate::support::stored::{assert_mentions, assert_omits, column};
use crate::support::{World, model};

/// Its daemon waits for the model however busy the machine is.
pub fn world_with(model: &Path) -> World {
    let world = World::new()
        .with_env("CONTEXTMANAGER_MODEL_DIR", model)
        .with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
    world.start_daemon();
    world
}

fn shop(world: &World) -> PathBuf {
    let shop = world.repository("shop");
    for (title, content) in [
        (
            "Payment retries",
            "Failed card charges are retried three times with exponential backoff.",
        ),
        ("Icon set", "Toolbar icons are SVG files drawn on a 24 pixel grid."),
        ("Migration names", "Database migrations start with a four-digit number."),
    ] {
        world.save_card(&shop, title, content, json!({}));
    }
    world.wait_until_drained();
    shop
}

const PARAPHRASE: &str =
    "how often do we attempt to bill a customer again after a declined transaction?";

#[test]
fn a_paraphrase_brings_its_card_once_and_chatter_brings_nothing() {
    let world = world_with(&model::folder());
    let shop = shop(&world);
    let agent = world.agent("a", &shop);
    for prompt in [
        "thanks",
        "sure, do it",
        "write a haiku about autumn leaves",
        "set up nginx as a reverse proxy",
    ] {
        assert_eq!(agent.prompt(prompt), "", "{prompt}");
    }
    let given = agent.prompt(PARAPHRASE);
    assert_mentions(&given, &["retried three times"]);
    assert_omits(&given, &["Icon set", "Migration names"]);
    assert_eq!(agent.prompt(PARAPHRASE), "");

    let log: String =
        (0..2000).map(|n| format!("\n12:{n:04} INFO worker-{n} took {n}ms")).collect();
    assert_mentions(
        &world.agent("b", &shop).prompt(&format!("{PARAPHRASE}{log}")),
        &["retried three times"],
    );
    let elsewhere = world.repository("bakery");
    assert_eq!(world.agent("c", &elsewhere).prompt(PARAPHRASE), "");
    assert_eq!(world.titles_found(&elsewhere, PARAPHRASE), [""; 0]);
}

#[test]
fn earlier_turns_with_the_same_question_do_not_crowd_out_its_card() {
    let world = world_with(&model::folder());
    let shop = shop(&world);
    for n in 0..7 {
        world.agent(&format!("asked-{n}"), &shop).turn(PARAPHRASE, &format!("Perhaps {n} times."));
    }
    world.wait_until_drained();
    assert_mentions(&world.agent("a", &shop).prompt(PARAPHRASE), &["retried three times"]);
}

#[test]
fn words_serve_until_a_sound_model_arrives() {
    let folder = tempfile::tempdir().unwrap();
    let world = world_with(folder.path());
    let shop = shop(&world);
    assert_mentions(&world.ctxmgr(&["status"]).ok(), &["words alone", "ctxmgr model fetch"]);
    assert_eq!(world.titles_found(&shop, PARAPHRASE), [""; 0]);
    assert_mentions(&world.agent("a", &shop).prompt("log the payment retries"), &["three times"]);

    for file in FILES {
        std::fs::write(folder.path().join(file.name), "damaged").unwrap();
    }
    world.wait_until_drained();
    assert_mentions(&world.ctxmgr(&["status"]).ok(), &["wrong checksum"]);
    assert_eq!(world.titles_found(&shop, "retries"), ["Payment retries"]);

    for file in FILES {
        let staged = folder.path().join("staged");
        std::fs::copy(file.find_in(&model::folder()).unwrap(), &staged).unwrap();
        std::fs::rename(staged, folder.path().join(file.name)).unwrap();
    }
    world.wait_until_drained();
    assert_eq!(world.status()["model"]["state"], "ready");
    assert_eq!(world.titles_found(&shop, PARAPHRASE)[0], "Payment retries");
}

#[test]
fn vectors_follow_edits_and_outlast_a_kill() {
    let world = world_with(&model::folder());
    let shop = shop(&world);
    let id =
        world.save_card(&shop, "Office", "The espresso machine needs descaling weekly.", json!({}));
    world.wait_until_drained();
    assert_eq!(world.titles_found(&shop, "coffee maker upkeep"), ["Office"]);

    world.save_card(&shop, "Office", "Bicycles are parked in the basement garage.", json!({}));
    world.kill_daemon();
    world.start_daemon();
    world.wait_until_drained();
    assert_eq!(world.titles_found(&shop, "coffee maker upkeep"), [""; 0]);
    assert_eq!(world.titles_found(&shop, "where to leave my bike"), ["Office"]);

    // The next memory takes the forgotten one's place in the table, and must not get its vector.
    world.operate(&shop, "forget", json!({"id": id}));
    world.save_card(&shop, "Fonts", "Headings are set in a serif typeface.", json!({}));
    assert_eq!(world.titles_found(&shop, "where to leave my bike"), [""; 0]);
}

#[test]
fn a_long_text_is_found_by_any_part_and_that_part_is_shown() {
    let world = world_with(&model::folder());
    let shop = shop(&world);
    let filler = |from: usize| -> String {
        (from..from + 30)
            .map(|n| {
                format!("Section {n} covers heading levels, table borders and page margins.\n")
            })
            .collect()
    };
    let fact = "\nVisitors who arrive by car can park free in the garage behind the building. Cyclists find racks beside the entrance.\n\n";
    world.save_card(&shop, "Handbook", &format!("{}{fact}{}", filler(0), filler(30)), json!({}));
    world.wait_until_drained();
    let found = world.operate(
        &shop,
        "search",
        json!({"query": "where should guests leave their vehicles"}),
    );
    assert_eq!(found["results"][0]["title"], "Handbook");
    assert_mentions(found["results"][0]["snippet"].as_str().unwrap(), &["park free"]);
}

#[test]
fn a_save_names_the_memory_that_it_resembles() {
    let world = world_with(&model::folder());
    let shop = shop(&world);
    let save = |title: &str, content: &str| {
        world
            .mcp(&shop)
            .call("contextmanager_save_card", json!({"title": title, "content": content}))
    };
    let saved = save(
        "Retrying declined payments",
        "When a credit card charge fails we try again up to 3 times, waiting longer each time.",
    );
    assert_eq!(column(saved["similar"].as_array().unwrap(), "title"), ["Payment retries"]);
    assert_eq!(save("Logging", "Logs are JSON lines on standard error.")["similar"], Value::Null);
}

#[test]
fn a_mistyped_word_finds_its_memory_without_the_model() {
    let world = World::running();
    let shop = shop(&world);
    assert_eq!(world.titles_found(&shop, "exponentail"), ["Payment retries"]);
    world.stop_daemon();
    world.start_daemon();
    crate::support::wait_until("the words to be learned", || {
        world.titles_found(&shop, "migartions") == ["Migration names"]
    });
    assert_mentions(
        &world.agent("a", &shop).prompt("how do paymnet retries work"),
        &["three times"],
    );
}

#[test]
fn filters_narrow_words_and_meaning_alike() {
    let world = world_with(&model::folder());
    let record = |title: &str, more: Value| {
        crate::support::agent::merged(
            json!({"kind": "card", "project": "shop", "title": title, "content": "Refunds round down."}),
            more,
        )
    };
    world.import_records([
        record("A", json!({"created": "2026-03-01T12:00:00Z", "files": ["src/Tax.rs"], "origin": "claude-code-plugin"})),
        record("B", json!({"kind": "decision", "branch": "feat/x", "origin": "copilot-cli-plugin"})),
    ]);
    world.wait_until_drained();
    for query in ["refunds", "reimbursement rounded"] {
        for (filter, expected) in [
            (["--kind", "decision"], "B"),
            (["--file", "tax.rs"], "A"),
            (["--origin", "copilot-cli"], "B"),
            (["--branch", "feat/x"], "B"),
            (["--since", "1d"], "B"),
            (["--until", "2026-03-01"], "A"),
        ] {
            let found = world.ctxmgr(&["search", "--json", query]).args(filter).json();
            assert_eq!(
                column(found["results"].as_array().unwrap(), "title"),
                [expected],
                "{filter:?}"
            );
        }
    }
    assert_mentions(
        &world.ctxmgr(&["search", "x", "--since", "soon"]).exits(1).stderr,
        &["`since`"],
    );
}
