//! The modes of `ctx`.

use serde_json::{Value, json};

use super::{SAVE_CARD, card, failure};
use crate::cli::review::candidates;
use crate::support::{McpClient, World};

fn ctx(client: &mut McpClient, arguments: Value) -> Value {
    client.call("ctx", arguments)
}

fn waiting(client: &mut McpClient) -> Value {
    ctx(client, json!({"mode": "list", "type": "Queue"}))["total"].take()
}

#[test]
fn what_is_learned_is_listed_searched_and_fetched() {
    let world = World::running();
    let client = &mut world.mcp(&world.repository("shop"));
    let lessons = [
        (
            "conventions",
            json!({"learnType": "convention", "category": "naming", "title": "Tax names", "content": "Prefix with vat."}),
        ),
        (
            "toolHints",
            json!({"learnType": "TOOLHINT", "toolName": "rg", "pattern": "tax", "example": "rg tax"}),
        ),
        (
            "working-notes",
            json!({"learn_type": "workingNote", "Subject": "Tax table", "insight": "Cached.", "related_files": "tax.rs"}),
        ),
    ];
    let mut ids = Vec::new();
    for (list, mut lesson) in lessons {
        lesson["mode"] = json!("Learn");
        let id = ctx(client, lesson)["id"].take();
        let listed = ctx(client, json!({"mode": "list", "type": list}));
        assert_eq!(json!([listed["total"], listed["memories"][0]["card"]["id"]]), json!([1, id]));
        ids.push(id);
    }
    let card_id = client.call(SAVE_CARD, card("Tax"))["cardId"].take();

    for (types, count) in [(json!(null), 4), (json!("Cards"), 1), (json!(["card", "toolHint"]), 2)]
    {
        let found = ctx(client, json!({"query": "tax", "entityTypes": types}));
        assert_eq!(found["results"].as_array().unwrap().len(), count, "{types}");
    }
    assert_eq!(ctx(client, json!({"mode": "getcard", "id": card_id}))["card"]["title"], "Tax");
    let fetched = ctx(client, json!({"mode": "fetch", "observationIds": [ids[2], "nothing"]}));
    assert_eq!(fetched["memories"][0]["card"]["files"], json!(["tax.rs"]));
    assert_eq!(fetched["missing"], json!(["nothing"]));
}

#[test]
fn a_retrospect_takes_a_list_one_object_or_json_text() {
    let world = World::running();
    let arguments = json!({
        "mode": "retrospect",
        "taskSummary": "Added VAT",
        "newConventions": [{"category": "naming", "title": "Tax names", "content": "Prefix with vat."}],
        "newToolHints": {"toolName": "rg", "pattern": "tax", "example": "rg tax"},
        "knowledgeCards": json!([card("Tax")]).to_string(),
    });
    ctx(&mut world.mcp(&world.repository("shop")), arguments);
    for kind in ["convention", "tool-hint", "card"] {
        assert_eq!(world.records(kind).len(), 1, "{kind}");
    }
}

#[test]
fn the_queue_is_distilled_by_the_caller() {
    let world = World::running();
    let shop = world.repository("shop");
    let ids = candidates(&world, &shop, ["refunds", "returns"]);
    let client = &mut world.mcp(&shop);
    let distilled = ctx(client, json!({"mode": "distillQueue"}));
    assert!(distilled["instructions"].as_str().unwrap().contains("approveQueueItem"));
    assert!(distilled["candidates"][1]["suggestedContent"].as_str().unwrap().ends_with("The end."));

    let approval = json!({
        "mode": "approveQueueItem", "candidateIds": ids,
        "cardTitle": "Money back", "cardContent": "Both need an order.", "cardTags": "orders",
    });
    assert_eq!(ctx(client, approval)["count"], 2);
    let card = &ctx(client, json!({"mode": "getCard", "cardTitle": "money back"}))["card"];
    assert_eq!(json!([card["content"], card["tags"]]), json!(["Both need an order.", ["orders"]]));
    assert_eq!(waiting(client), 0);
}

#[test]
fn candidates_are_edited_merged_rejected_and_cleared() {
    let world = World::running();
    let shop = world.repository("shop");
    let [refunds, icons, stock] = candidates(&world, &shop, ["refunds", "icons", "stock"]);
    let client = &mut world.mcp(&shop);
    ctx(client, json!({"mode": "editQueueItem", "id": refunds, "cardTitle": "Refund rules"}));
    let item = ctx(client, json!({"mode": "getQueueItem", "id": refunds}));
    assert_eq!(item["candidates"][0]["suggestedTitle"], "Refund rules");

    client.call(SAVE_CARD, card("Orders"));
    ctx(client, json!({"mode": "mergeQueueItem", "id": refunds, "into": "Orders"}));
    let content = world.records("card")[0]["content"].to_string();
    assert!(content.contains("All about Orders") && content.contains("refunds"), "{content}");

    ctx(client, json!({"mode": "rejectQueueItem", "candidateIds": icons}));
    failure(client.try_call("ctx", json!({"mode": "clearQueue", "id": stock})));
    assert_eq!(waiting(client), 1);
    ctx(client, json!({"mode": "clearQueue"}));
    assert_eq!(waiting(client), 0);
}

#[test]
fn without_the_daemon_only_valid_writes_are_queued() {
    let world = World::new();
    let client = &mut world.mcp(&world.repository("shop"));
    for (arguments, cause) in [
        (json!({}), "query"),
        (json!({"mode": "dance"}), "distillQueue"),
        (json!({"query": "x", "entityTypes": "poems"}), "working-note"),
        (json!({"mode": "learn"}), "learnType"),
        (json!({"mode": "learn", "learnType": "toolHint"}), "toolName"),
        (json!({"mode": "getQueueItem"}), "candidateIds"),
        (json!({"mode": "mergeQueueItem", "id": "x"}), "into"),
        (json!({"mode": "list"}), "not running"),
        (json!({"mode": "distillQueue"}), "not running"),
    ] {
        let error = failure(client.try_call("ctx", arguments));
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
    assert!(!world.home().queue().exists());

    let retrospect = json!({"mode": "retrospect", "knowledgeCards": [card("Tax")]});
    assert_eq!(ctx(client, retrospect)["queued"], true);
    world.start_daemon();
    world.wait_until_drained();
    assert_eq!(world.records("card").len(), 1);
}
