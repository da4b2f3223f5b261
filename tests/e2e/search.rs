//! Any text is a query, and finds what a person would expect.

use std::thread;

use serde_json::json;

use crate::support::World;

#[test]
fn queries_find_their_note_first() {
    let world = World::running();
    let shop = world.repository("shop");
    let notes: [(&str, &str, &[&str]); 8] = [
        (
            "Ticket",
            "PAY-4172: don't retry in src/pay/card.rs",
            &["PAY-4172", "don't", "src/pay/card.rs", "\"retry"],
        ),
        ("Chinese", "退款接口必须先校验订单状态", &["退款", "订单状态"]),
        ("Japanese", "本番ではサンドボックス決済を無効にする", &["サンドボックス", "決済"]),
        ("Accents", "Le café ferme à Zurich", &["cafe", "CAFÉ", "cafe\u{301}", "Zürich"]),
        ("Camel", "Call parseHttpHeader first", &["parse_http_header", "http header"]),
        ("Snake", "Raise max_queue_depth", &["maxQueueDepth", "queue depth"]),
        ("Invoice rounding", "Half up, per line", &["How are invoices rounded?", "round invoice"]),
        ("Invoice layout", "Letter paper", &["invoice paper zeppelin"]),
    ];
    for (title, content, _) in notes {
        world.save_card(&shop, title, content, json!({}));
    }
    for (title, _, queries) in notes {
        for query in queries {
            let found = world.titles_found(&shop, query);
            assert_eq!(found.first().map(String::as_str), Some(title), "{query}: {found:?}");
        }
    }
}

#[test]
fn a_crowd_of_searches_right_after_an_import_finds_all_of_it() {
    const NOTES: usize = 900;
    let world = World::running();
    let shop = world.repository("shop");
    let title = |number| format!("zq{number:03}");
    let note =
        |n| json!({"kind": "working-note", "project": shop, "title": title(n), "content": "old"});
    world.operate(&shop, "import", json!({"records": (0..NOTES).map(note).collect::<Vec<_>>()}));
    thread::scope(|scope| {
        for wanted in (0..NOTES).step_by(30).map(title) {
            let (world, shop) = (&world, &shop);
            scope.spawn(move || {
                let found = world.operate(shop, "search", json!({"query": wanted}));
                assert_eq!(found["results"][0]["title"], wanted);
            });
        }
    });
}

#[test]
fn search_syntax_is_only_text() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Money", "Integer cents.", json!({}));
    for query in ["C++", "a:b", "NOT", "*", "", "title:x", "NEAR(a b)", "^(", "x\" OR \"", "💥"] {
        assert!(world.titles_found(&shop, query).is_empty(), "{query}");
    }
    assert_eq!(world.titles_found(&shop, "NOT cents"), ["Money"]);
}

#[test]
fn the_snippet_is_the_part_that_matches() {
    let world = World::running();
    let shop = world.repository("shop");
    let filler = "Nothing of interest here. ".repeat(300);
    world.save_card(&shop, "Long", &format!("{filler}Refunds round down. {filler}"), json!({}));
    let found = world.ctxmgr(&["search", "--json", "refund"]).dir(&shop).json();
    let snippet = found["results"][0]["snippet"].as_str().unwrap();
    assert!(snippet.contains("Refunds round down") && snippet.len() < 400, "{snippet}");
}

#[test]
fn an_observation_is_found_by_its_neighbours_and_its_date() {
    let world = World::running();
    let turns = [
        ("question", "a", "2026-03-14", "Which database suits the ledger?"),
        ("answer", "a", "2026-03-14", "Postgres, for its constraints."),
        ("aside", "b", "2026-07-15", "Postgres needs an upgrade."),
    ];
    world.import_records(turns.map(|(title, session, day, content)| {
        json!({"kind": "observation", "project": "shop", "title": title, "content": content,
               "sessionId": session, "created": format!("{day}T12:00:00Z")})
    }));
    let found = |query| world.titles_found(&world.user_home(), query);
    assert_eq!(found("ledger"), ["question", "answer"]);
    assert_eq!(found("postgres in July")[0], "aside");
    assert_eq!(found("postgres in March 2026")[0], "answer");
}
