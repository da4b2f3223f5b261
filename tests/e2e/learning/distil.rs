//! Several candidates, made into a few cards.

use std::thread;

use super::server::refuse;
use super::*;
use crate::cli::review::candidates;

pub(super) fn with_candidates() -> (Shop, [String; 3]) {
    let shop = Shop::connected(APIS[0]);
    let ids = candidates(&shop.world, &shop.folder, ["refunds", "returns", "icons"]);
    (shop, ids)
}

pub(super) fn card_of_two() -> Step {
    say(json!({"cards": [{"title": "Money back", "content": "Both check the order.",
                          "category": "note", "tags": ["orders"], "sources": ["t1", "t2"]}]}))
}

fn distil(shop: &Shop) -> String {
    shop.model.follow([card_of_two()]);
    let distilled = shop.ctxmgr(&["review", "distil", "--json"]).json();
    assert_fields(&distilled, json!({"considered": 3, "replaced": 2}));
    distilled["proposed"][0].as_str().unwrap().to_owned()
}

#[test]
fn a_proposal_stands_for_its_candidates_until_it_is_rejected() {
    let (shop, [refunds, returns, icons]) = with_candidates();
    let before = shop.candidates();
    let proposal = distil(&shop);
    assert_eq!(column(&shop.candidates(), "id"), [&*proposal, &*icons]);
    let shown = shop.ctxmgr(&["review", "show", &proposal]).ok();
    assert_mentions(&shown, &["card (inferred)", &refunds, &returns]);
    shop.ctxmgr(&["review", "reject", &proposal]).ok();
    assert_eq!(shop.candidates(), before);

    shop.ctxmgr(&["review", "approve", &distil(&shop)]).ok();
    assert_fields(
        &shop.world.records("card")[0],
        json!({"title": "Money back", "tags": ["orders"]}),
    );
    assert_eq!(column(&shop.candidates(), "id"), [icons]);
}

#[test]
fn a_failure_loses_no_candidate() {
    let (shop, _) = with_candidates();
    let before = shop.candidates();
    let untitled = say(json!({"cards": [{"content": "x", "sources": ["t1"]}]}));
    for step in [refuse(400, "", "too long"), Step::Say("Well…".into()), untitled] {
        shop.model.follow([step]);
        let failed = shop.ctxmgr(&["review", "distil", "--json"]).exits(1);
        assert_eq!(failed.json()["error"]["kind"], "model");
        assert_eq!(shop.candidates(), before);
    }
    thread::scope(|scope| {
        scope.spawn(|| shop.ctxmgr(&["review", "distil"]).run());
        shop.model.wait_for_requests(4);
        shop.world.kill_daemon();
    });
    shop.world.start_daemon();
    assert_eq!(shop.candidates(), before);
}

#[test]
fn a_verdict_during_the_call_stands() {
    let (shop, [refunds, returns, icons]) = with_candidates();
    thread::scope(|scope| {
        scope.spawn(|| shop.ctxmgr(&["review", "distil", &refunds, &returns]).ok());
        shop.model.wait_for_requests(1);
        shop.ctxmgr(&["review", "reject", &refunds]).ok();
        shop.model.follow([card_of_two()]);
    });
    assert_eq!(column(&shop.candidates(), "id"), [icons, returns]);
}

#[test]
fn forgetting_one_source_returns_the_other_to_review() {
    let (shop, [refunds, returns, icons]) = with_candidates();
    distil(&shop);
    shop.ctxmgr(&["forget", "--id", &refunds]).ok();
    assert_eq!(sorted(column(&shop.candidates(), "id")), sorted([returns, icons]));
    assert_eq!(shop.world.files_containing("Both check the order"), Vec::<PathBuf>::new());
}

#[test]
fn an_agent_gets_the_proposals_or_else_the_work() {
    let (shop, _) = with_candidates();
    let mut client = shop.world.mcp(&shop.folder);
    shop.model.follow([refuse(404, "", "no such model"), card_of_two()]);
    let failed = client.call("ctx", json!({"mode": "distillQueue"}));
    assert_mentions(failed["modelError"].as_str().unwrap(), &["no such model"]);
    assert_eq!(failed["candidates"].as_array().unwrap().len(), 3);
    let distilled = client.call("ctx", json!({"mode": "distillQueue"}));
    assert_eq!(
        column(distilled["candidates"].as_array().unwrap(), "suggestedTitle"),
        ["Money back"]
    );
}
