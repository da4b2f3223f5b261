//! The forms as a browser without scripts sends them, and input that no page offers.

use serde_json::json;

use super::{Visitor, card, id, stocked};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};

#[test]
fn markdown_is_sanitised_in_the_preview_and_on_the_page() {
    let (world, shop) = stocked();
    let content = "**Bold** <b onclick=x>raw</b> [a](javascript:x) [b](/sign-out) \
                   ![c](https://example.org/c.png)\n\n<iframe src=x></iframe>";
    let id = world.save_card(&shop, "Markup", content, json!({}));
    let visitor = Visitor::of(&world);
    let preview = visitor.post("/knowledge/preview", &[("content", content)]).body;
    assert_mentions(&preview, &["<strong>Bold</strong>", "&lt;b onclick=x&gt;", "&lt;iframe"]);
    assert_omits(&preview, &["<b ", "javascript:", "/sign-out", "<img", "<iframe"]);
    assert_mentions(&visitor.get(&format!("/knowledge/memory?id={id}")).body, &[&preview]);
}

#[test]
fn an_edit_of_an_outdated_text_changes_nothing() {
    let (world, shop) = stocked();
    let (visitor, money) = (Visitor::of(&world), id(&world, "Money"));
    world.save_card(&shop, "Money", "Theirs.", json!({}));
    let save = |revision| {
        let form =
            [("action", "save"), ("id", &money), ("revision", revision), ("content", "A\r\nB")];
        visitor.post("/knowledge/memory", &form).status
    };
    assert_eq!((save("1"), &card(&world, "Money")["content"]), (409, &json!("Theirs.")));
    assert_eq!((save("2"), &card(&world, "Money")["content"]), (303, &json!("A\nB")));
    let history = world.ctxmgr(&["card", "history", "Money"]).dir(&shop).ok();
    assert_mentions(&history, &["Theirs.", "Integer cents."]);
}

#[test]
fn an_edit_changes_only_the_switches_that_were_switched() {
    let (world, shop) = stocked();
    let (visitor, money) = (Visitor::of(&world), id(&world, "Money"));
    world.ctxmgr(&["card", "pin", "Money"]).dir(&shop).ok();
    let form = [("action", "save"), ("id", &money), ("content", "Cents.")];
    visitor.post("/knowledge/memory", &form);
    assert_fields(&card(&world, "Money"), json!({"content": "Cents.", "pinned": true}));
    visitor.post("/knowledge/memory", &[&form[..], &[("was", "pinned")]].concat());
    assert_eq!(card(&world, "Money")["pinned"], false);
}

#[test]
fn a_new_memory_of_any_kind_never_overwrites_its_namesake() {
    let (world, _) = stocked();
    let visitor = Visitor::of(&world);
    for kind in ["card", "convention", "working-note", "tool-hint"] {
        let create = |title, content| {
            let form = [("kind", kind), ("in", "shop"), ("tool", "Bash"), ("tags", "new")];
            let form = [&form[..], &[("title", title), ("content", content)]].concat();
            visitor.post("/knowledge/new", &form).status
        };
        assert_eq!(
            [create("Lint first", "One."), create(" lint  FIRST", "Two.")],
            [303, 409],
            "{kind}"
        );
        let saved =
            world.records(kind).into_iter().find(|it| it["tags"] == json!(["new"])).unwrap();
        assert!(saved["content"].as_str().unwrap().ends_with("One."), "{saved}");
    }
}

#[test]
fn a_new_card_or_decision_starts_without_a_history() {
    let (world, _) = stocked();
    let visitor = Visitor::of(&world);
    for kind in ["card", "decision"] {
        let form = [("kind", kind), ("in", "shop"), ("title", kind), ("content", "Why.")];
        visitor.post("/knowledge/new", &[&form[..], &[("tags", "a, b"), ("folder", "")]].concat());
        assert_fields(
            &card(&world, kind),
            json!({"kind": kind, "tags": ["a", "b"], "revision": 1}),
        );
    }
}

#[test]
fn a_title_to_merge_into_is_looked_up_in_the_memorys_own_project() {
    let (world, _) = stocked();
    world.save_card(&world.repository("blog"), "Money", "Donations.", json!({}));
    let form = [("action", "merge"), ("id", &id(&world, "Taxes")), ("into", "money")];
    assert_eq!(Visitor::of(&world).post("/knowledge", &form).status, 303);
    assert_eq!(card(&world, "Money")["content"], "Integer cents.\n\n## Taxes\n\nRounded per line.");
}

#[test]
fn a_form_that_asks_for_nothing_is_refused_with_the_cause() {
    let (world, _) = stocked();
    let (visitor, money) = (Visitor::of(&world), id(&world, "Money"));
    let before = card(&world, "Money");
    let id = ("id", money.as_str());
    for (path, form, cause) in [
        ("/knowledge", &[("action", "pin")][..], "nothing is ticked"),
        ("/knowledge", &[("action", "paint"), id], "no action"),
        ("/knowledge", &[("action", "tag"), id, ("tags", " ")], "no tag"),
        ("/knowledge", &[("action", "move"), id, ("name", " ")], "no folder"),
        ("/knowledge", &[("action", "merge"), id, ("into", "")], "no card is named"),
        ("/knowledge", &[("action", "pin"), id, ("all", "2")], "now has 3"),
        ("/review", &[("action", "merge"), id, ("into", "")], "no card is named"),
        ("/knowledge", &[("action", "merge"), id], "two memories"),
        ("/knowledge/memory", &[("action", "restore"), id, ("restore", "x")], "no revision"),
        ("/knowledge/memory", &[("action", "save"), id, ("content", " ")], "content"),
        ("/knowledge/new", &[("title", "A"), ("content", "B")], "needs a project"),
        ("/sessions", &[("action", "bind"), ("id", "s")], "no project"),
    ] {
        let reply = visitor.post(path, form);
        assert!(reply.status == 400 && reply.body.contains(cause), "{form:?}: {reply:?}");
    }
    assert_eq!(card(&world, "Money"), before);
}

#[test]
fn odd_addresses_get_a_page_or_a_clear_refusal() {
    let (world, _) = stocked();
    let visitor = Visitor::of(&world);
    for (path, status) in [
        ("/knowledge?offset=4294967295", 200),
        ("/knowledge?offset=-1&kind=x&state=x", 200),
        ("/knowledge?q=%22%20OR%20*%00%FF&tag=%25&folder=%27", 200),
        ("/sessions?offset=4294967295", 200),
        ("/review?limit=0", 200),
        ("/?period=x", 200),
        ("/?project=gone", 404),
        ("/knowledge/edit", 404),
        ("/sessions/session?id=gone", 404),
        ("/sessions/session", 404),
        ("/review/candidate?id=gone", 404),
    ] {
        let page = visitor.get(path);
        assert_eq!(page.status, status, "{path}: {}", page.body);
        assert_mentions(page.header("content-type"), &["text/html"]);
    }
}
