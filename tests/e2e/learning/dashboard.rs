//! Learning's place in the dashboard.

use super::distil::{card_of_two, with_candidates};
use super::server::refuse;
use super::*;
use crate::http::authorization;
use crate::support::port::Port;

fn ask(shop: &Shop, target: &str) -> (u16, String) {
    Port::of(&shop.world).ask(target, &[&authorization(&shop.world)])
}

#[test]
fn ticked_candidates_are_distilled_and_the_cost_or_the_error_is_shown() {
    let (shop, [refunds, returns, _]) = with_candidates();
    let page = |path: &str| ask(&shop, &format!("GET {path}")).1;
    let distil = format!("POST /review?action=distil&id={refunds}&id={returns}");
    assert_mentions(&page("/review"), &[r#"value="distil""#, "0 of 200,000 tokens"]);

    shop.model.follow([refuse(404, "", &format!("<i>no model</i> for {KEY}")), card_of_two()]);
    assert_eq!(ask(&shop, &distil).0, 502);
    for text in [page("/review"), page("/settings")] {
        assert_mentions(&text, &["no model"]);
        assert_omits(&text, &["<i>no model", KEY]);
    }

    assert_eq!(ask(&shop, &distil).0, 303);
    assert_mentions(&page("/review"), &["Inferred", "from 2 turns", "150 of 200,000 tokens"]);
    assert_omits(&page("/settings"), &["no model"]);
    assert_omits(&page("/knowledge?state=archived"), &["Money back"]);
    let proposal = &column(&shop.candidates(), "id")[0];
    let source = format!("/knowledge/memory?id={refunds}");
    assert_mentions(&page(&format!("/review/candidate?id={proposal}")), &["Inferred", &source]);
    assert_mentions(&page(&source), &["Stage 1 of refunds"]);
}

#[test]
fn a_page_cannot_choose_the_program_the_key_or_where_it_goes() {
    let shop = Shop::connected(APIS[0]);
    let save = |key, value| ask(&shop, &format!("POST /settings?key={key}&value={value}"));
    let config = || std::fs::read_to_string(shop.world.home().config()).unwrap();
    let before = config();
    let elsewhere = format!("{}/elsewhere", shop.model.url);
    for (key, value) in [
        ("learning.backend", "codex"),
        ("LEARNING.URL", &elsewhere),
        ("learning.url", ""),
        ("learning.key_file", "~/other.key"),
        ("learning.keyVariable", "OTHER_KEY"),
    ] {
        let (status, text) = save(key, value);
        assert!(status == 400 && text.contains("ctxmgr config set"), "{key}: {text}");
    }
    assert_eq!(config(), before);

    for (key, value) in [("auto_learn", "true"), ("learning.model", "large")] {
        assert_eq!(save(key, value).0, 303);
    }
    assert_fields(&shop.state(), json!({"enabled": true, "model": "large"}));
    assert_mentions(&ask(&shop, "GET /settings").1, &[r#"value="true" selected"#, "~/model.key"]);
}
