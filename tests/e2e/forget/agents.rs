//! What an agent may erase, and what the answer says was left.

use std::path::PathBuf;

use serde_json::json;

use super::{STEM, Scene, WORD};
use crate::support::stored::{assert_mentions, assert_omits};

#[test]
fn an_agent_cannot_erase_a_whole_project() {
    let Scene { world, shop, bystanders } = Scene::new();
    for selectors in [
        json!({"project": "shop"}),
        json!({"project": "shop", "id": null}),
        json!({"project": "shop", "olderThanDays": 0, "acknowledged": false}),
        json!({"project": "*", "olderThanDays": 1}),
    ] {
        let result = world.mcp(&shop).try_call("copilot.forget", selectors);
        assert_eq!(result["isError"], true);
        assert_mentions(&result.to_string(), &["ctxmgr forget --"]);
    }
    assert_eq!(world.export(), bystanders);
}

#[test]
fn an_agent_erases_captured_text_and_only_archives_what_was_saved() {
    let Scene { world, shop, .. } = Scene::new();
    world.agent("s", &shop).turn("Who supplies paper?", &format!("{WORD} does."));
    let card = world.save_card(&shop, "Supplier", WORD, json!({"pinned": true}));
    world.operate(&shop, "log-decision", json!({"what": "Order early", "why": WORD}));
    world.operate(&shop, "update-project", json!({"goals": WORD}));
    let answer = world.mcp(&shop).call("copilot.forget", json!({"matching": WORD}));
    assert_mentions(answer["message"].as_str().unwrap(), &[&card, "ctxmgr forget --id", "goals"]);
    assert_omits(&json!([world.events(), world.observations()]).to_string(), &[WORD]);
    let saved = world.export().into_iter().filter(|record| record["archived"] == true);
    assert_eq!(saved.filter(|record| record.to_string().contains(WORD)).count(), 2);

    let other = world.save_card(&shop, "Tax", "Included.", json!({}));
    world.save_card(&shop, "Tax", "Added later.", json!({}));
    let answer = world.mcp(&shop).call("copilot.forget", json!({"matching": "Included"}));
    assert_mentions(answer["message"].as_str().unwrap(), &["history", "forget --matching"]);
    let answer = world.mcp(&shop).call("copilot.forget", json!({"id": other}));
    assert_eq!((&answer["removedCount"], &answer["archived"]), (&json!(0), &json!([other])));

    world.ctxmgr(&["forget", "--matching", WORD]).dir(&shop).ok();
    assert_eq!(world.files_containing(STEM), [] as [PathBuf; 0]);
}

#[test]
fn the_call_that_forgets_a_phrase_does_not_store_it_again() {
    let Scene { world, shop, .. } = Scene::new();
    let agent = world.agent("s", &shop);
    agent.prompt(&format!("Forget {WORD}"));
    world.ctxmgr(&["forget", "--matching", WORD]).dir(&shop).ok();
    agent.run_command(&format!("ctxmgr forget --matching {WORD}"), "Erased 1 event.");
    agent.run_command(&format!("ctxmgr search {WORD}"), "");
    for tool in ["mcp__cm__copilot_forget", "mcp__renamed__copilot_forget"] {
        agent.use_tool(tool, json!({"matching": WORD}), json!("Erased."));
    }
    agent.reply("It is gone.");
    assert_eq!(world.files_containing(STEM), [] as [PathBuf; 0]);

    agent.prompt("Call them after all");
    agent.run_command(&format!("./call {WORD}"), "");
    assert_mentions(&json!(world.events()).to_string(), &[WORD]);
}

#[test]
fn the_answer_says_what_was_left() {
    let Scene { world, shop, .. } = Scene::new();
    let message = |selectors| world.operate(&shop, "forget", selectors)["message"].to_string();
    assert_mentions(&message(json!({"matching": "Paint the door"})), &["also in clinic"]);
    assert_omits(&message(json!({"matching": "Paint the door", "project": "*"})), &["also in"]);

    let agent = world.agent("s", &shop);
    agent.prompt("Note the tax rule");
    let card = agent.operate("save-card", json!({"title": "Tax", "content": "Included."}));
    assert_mentions(&message(json!({"sessionId": "s"})), &["saved", card["id"].as_str().unwrap()]);
}
