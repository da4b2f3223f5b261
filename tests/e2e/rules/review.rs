//! Review offers the check that a stated rule plainly has.

use super::*;

#[test]
fn a_stated_rule_is_offered_its_check_and_gets_it_only_when_asked() {
    let shop = Shop::new();
    let state = |prompt: &str| {
        shop.world.agent("talk", &shop.repo).prompt(prompt);
        shop.run(&["review", "--json"]).json()["candidates"][0]["id"].as_str().unwrap().to_owned()
    };
    let id = state("From now on, never run npm install here.");
    assert_mentions(&shop.run(&["review"]).ok(), &["for a check against running `npm install`"]);
    shop.run(&["review", "approve", &id, "--block"]).ok();
    assert!(shop.denies("npm install"));

    shop.run(&["review", "approve", &state("Never edit files in gen/ by hand.")]).ok();
    let told = &shop.run(&["rule", "--json"]).json()["rules"][1];
    assert_fields(told, json!({"effect": "told-only", "suggestedCheck": {"path": ["gen/"]}}));

    let id = state("Always use British spelling in the docs.");
    let refusal = shop.run(&["review", "approve", &id, "--check"]).run();
    assert_mentions(&refusal.stderr, &["no ready-made check"]);
    assert_eq!(shop.run(&["review", "--json"]).json()["total"], 1);
}
