//! Browsing, labels, merging, removing several at once, and activity.

use ctxmgr_core::ErrorKind;
use ctxmgr_core::api::{Call, Caller};
use serde_json::{Value, json};

use super::{card, id, stocked};
use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, column, sorted};

fn titles(page: &Value) -> Vec<String> {
    let cards = page["memories"].as_array().unwrap().iter().map(|found| found["card"].clone());
    column(&cards.collect::<Vec<_>>(), "title")
}

fn refusal(world: &World, operation: &str, args: Value) -> ErrorKind {
    let answer: Result<Value, _> =
        world.client().call(&Call::new(operation, Caller::default(), args));
    answer.unwrap_err().kind
}

#[test]
fn browsing_pages_through_what_passes_every_filter() {
    let (world, shop) = stocked();
    let labels = json!({"folder": "back/pay", "tags": ["Cards"], "pinned": true});
    world.save_card(&shop, "Visa", "Thirty retries.", labels);
    world.save_card(&shop, "Dumps", "Nightly.", json!({"folder": "backups"}));
    world.save_card(&shop, "Old", "Thirty francs.", json!({"archived": true}));
    world.save_card(&world.repository("blog"), "Tone", "Plain.", json!({}));
    world.operate(&shop, "log-decision", json!({"what": "Use SQLite", "why": "One file."}));
    let browse = |args| world.operate(&shop, "browse", args);

    let page = browse(json!({"offset": 1, "limit": 2}));
    assert_eq!((titles(&page), &page["total"]), (vec!["Dumps".into(), "Visa".into()], &json!(6)));
    assert_eq!(browse(json!({"project": "*"}))["total"], 7);
    for (filter, expected) in [
        (json!({"folder": "Back/"}), &["Visa"][..]),
        (json!({"folder": "%"}), &[]),
        (json!({"tag": "cards"}), &["Visa"]),
        (json!({"state": "pinned"}), &["Visa"]),
        (json!({"state": "archived"}), &["Old"]),
        (json!({"kinds": ["decision"]}), &["Use SQLite"]),
        (json!({"query": "thirty"}), &["Refunds", "Visa"]),
        (json!({"query": "thirty", "tag": "cards"}), &["Visa"]),
        (json!({"query": "thirty", "state": "archived"}), &["Old"]),
        (json!({"project": "blog"}), &["Tone"]),
        (json!({"offset": 99}), &[]),
    ] {
        assert_eq!(sorted(titles(&browse(filter.clone()))), expected, "{filter}");
    }
    assert_eq!(refusal(&world, "browse", json!({"limit": 201})), ErrorKind::InvalidInput);
}

#[test]
fn browsing_finds_the_memories_whose_files_have_changed() {
    let (world, shop) = stocked();
    world.file("shop/src/cart.py", "def total(): return 1\n");
    world.save_card(&shop, "Totals", "See `src/cart.py`.", json!({}));
    let stale = || titles(&world.operate(&shop, "browse", json!({"state": "stale"})));
    assert!(stale().is_empty());
    std::fs::remove_file(shop.join("src/cart.py")).unwrap();
    crate::support::wait_until("the card to be stale", || stale() == ["Totals"]);
}

#[test]
fn a_stale_card_is_found_behind_any_number_of_turns() {
    let (world, shop) = stocked();
    world.file("shop/cart.py", "def total(): return 1\n");
    world.file("shop/till.py", "def ring(): return 1\n");
    world.save_card(&shop, "Totals", "See `cart.py`.", json!({"tags": ["cart"]}));
    world.import_records((0..600).map(|n| {
        let (title, ties) = (format!("Turn {n}"), json!([{"path": "till.py"}]));
        json!({"kind": "observation", "project": "shop", "title": title, "content": title, "ties": ties})
    }));
    assert_eq!(world.records("observation")[0]["ties"][0]["path"], "till.py");
    std::fs::remove_file(shop.join("cart.py")).unwrap();
    let stale = json!({"state": "stale"});
    assert_eq!(titles(&world.operate(&shop, "browse", stale.clone())), ["Totals"]);
    let counts =
        json!({"kinds": [{"name": "card", "count": 1}], "tags": [{"name": "cart", "count": 1}]});
    assert_fields(&world.operate(&shop, "list-labels", stale), counts);
}

#[test]
fn labels_count_the_memories_in_use_whatever_their_case() {
    let (world, shop) = stocked();
    world.save_card(&shop, "Visa", "A.", json!({"folder": "pay", "tags": ["cards", "eu"]}));
    world.save_card(&shop, "Amex", "B.", json!({"folder": "pay", "tags": ["Cards"]}));
    world.save_card(&shop, "Old", "C.", json!({"tags": ["gone"], "archived": true}));
    world.save_card(&world.repository("blog"), "Tone", "D.", json!({"tags": ["words"]}));
    world.operate(&shop, "create-folder", json!({"folderName": "empty"}));
    let labels = world.operate(&shop, "list-labels", json!({})).to_string().to_lowercase();
    let expected = json!({
        "kinds": [{"name": "card", "count": 5}],
        "tags": [{"name": "cards", "count": 2}, {"name": "eu", "count": 1}],
        "folders": [{"name": "pay", "count": 2}, {"name": "empty", "count": 0}],
    });
    assert_fields(&serde_json::from_str(&labels).unwrap(), expected);
}

#[test]
fn a_merge_appends_archives_and_can_be_undone() {
    let (world, shop) = stocked();
    let run = |args: &[&str]| world.ctxmgr(&["card"]).args(args).dir(&shop).ok();
    world.save_card(&shop, "Taxes", "Rounded per line.", json!({"tags": ["vat"], "pinned": true}));
    world.save_card(&shop, "Cents", "Integer cents.", json!({}));
    let merged = run(&["merge", "taxes", "Cents", "Taxes", "Money", "--into", "money"]);
    assert_mentions(&merged, &["Merged into", "Money"]);
    let content = "Integer cents.\n\n## Taxes\n\nRounded per line.";
    let expected = json!({"content": content, "tags": ["vat"], "pinned": true, "revision": 2});
    assert_fields(&card(&world, "Money"), expected);
    assert_eq!(world.titles_found(&shop, "rounded"), ["Money"]);

    run(&["edit", "Money", "--restore", "1"]);
    run(&["archive", "Taxes", "--off"]);
    assert_eq!(world.titles_found(&shop, "rounded"), ["Taxes"]);
}

#[test]
fn a_merge_that_would_lose_or_revive_something_changes_nothing() {
    let (world, shop) = stocked();
    world.save_card(&world.repository("blog"), "Tone", "Plain.", json!({"isGlobal": true}));
    world.save_card(&shop, "Everywhere", "Be kind.", json!({"isGlobal": true}));
    world.save_card(&shop, "Myth", "Floats are fine.", json!({}));
    world.ctxmgr(&["why", "--wrong", &id(&world, "Myth")]).dir(&shop).ok();
    world.ctxmgr(&["why", "--mute", &id(&world, "Refunds")]).dir(&shop).ok();
    let long = "word ".repeat(ctxmgr_core::limits::MEMORY_BYTES / 5);
    world.save_card(&shop, "Long", &long, json!({}));
    let before = world.records("card");
    for (other, into, cause) in [
        ("Gone", "Money", "no memory"),
        ("Tone", "Money", "another project"),
        ("Everywhere", "Money", "global"),
        ("Myth", "Money", "marked as wrong"),
        ("Money", "Myth", "marked as wrong"),
        ("Refunds", "Money", "muted"),
        ("Long", "Money", "the memory"),
    ] {
        let ran = world.ctxmgr(&["card", "merge", "Taxes", other, "--into", into]).dir(&shop).run();
        assert!(ran.code != Some(0) && ran.stderr.contains(cause), "{other}: {ran:?}");
    }
    assert!(world.records("card") == before);
}

#[test]
fn several_memories_are_removed_all_or_none_and_without_a_trace() {
    let (world, shop) = stocked();
    let [money, taxes] = ["Money", "Taxes"].map(|title| id(&world, title));
    let remove = |ids| refusal(&world, "remove-memories", json!({"ids": ids}));
    assert_eq!(remove(vec![money.as_str(), "gone"]), ErrorKind::NotFound);
    assert_eq!(remove(vec![]), ErrorKind::InvalidInput);
    assert_eq!(remove(vec![money.as_str(); 1001]), ErrorKind::InvalidInput);
    assert_eq!(world.records("card").len(), 3);

    let removed = world.operate(&shop, "remove-memories", json!({"ids": [money, taxes, money]}));
    assert_eq!(removed["removed"], 2);
    assert_eq!(column(&world.records("card"), "title"), ["Refunds"]);
    assert!(world.files_containing("Rounded per line").is_empty());
}

#[test]
fn activity_counts_the_events_and_injections_of_a_project() {
    let (world, shop) = stocked();
    world.save_card(&shop, "Money", "Integer cents.", json!({"pinned": true}));
    let agent = world.agent("day", &shop);
    assert_mentions(&agent.start(), &["Integer cents."]);
    agent.run_command("ls", "");
    world.agent("other", &world.repository("blog")).prompt("Write a post");
    world.wait_until_drained();
    let given = world.ctxmgr(&["why", "--session", "day", "--json"]).dir(&shop).json();

    for (args, slots, events, sessions) in [
        (json!({}), 24, 2, 1),
        (json!({"period": "fortnight"}), 14, 2, 1),
        (json!({"project": "*"}), 24, 3, 2),
    ] {
        let activity = world.operate(&shop, "activity", args);
        let found = activity["slots"].as_array().unwrap();
        let sum = |field| found.iter().map(|slot| slot[field].as_i64().unwrap()).sum::<i64>();
        assert_eq!((found.len(), sum("events"), sum("injections")), (slots, events, 1));
        assert_eq!(given["tokens"], sum("tokens"));
        let host = json!({"origin": "claude-code-plugin", "events": events, "sessions": sessions});
        assert_fields(&activity["hosts"][0], host);
    }
}
