//! `ctxmgr card`, `search` and `context`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Run, World};

struct Shop {
    world: World,
    folder: PathBuf,
}

impl Shop {
    fn open() -> Self {
        let world = World::running();
        Self { folder: world.repository("shop"), world }
    }

    fn ctxmgr(&self, args: &[&str]) -> Run {
        self.world.ctxmgr(args).dir(&self.folder)
    }

    fn card(&self, args: &[&str]) -> Run {
        self.ctxmgr(&["card"]).args(args)
    }

    fn show(&self, name: &str) -> Value {
        self.card(&["show", name, "--json"]).json()["card"].take()
    }

    fn titles(&self, filter: &[&str]) -> Value {
        let list = self.card(&["list", "--json"]).args(filter).json();
        list["memories"].as_array().unwrap().iter().map(|m| m["card"]["title"].clone()).collect()
    }
}

#[test]
fn a_card_is_added_edited_restored_and_removed() {
    let shop = Shop::open();
    let options = ["--tag", "money,cards", "--category", "pattern", "--folder", "backend/pay"];
    let saved = shop.card(&["add", "Retries", "Three times.", "--json"]).args(options).json();
    assert_eq!([&saved["outcome"], &saved["projectName"]], ["created", "shop"]);
    let id = saved["id"].as_str().unwrap();
    let card = shop.show("RETRIES");
    assert_eq!(card, shop.show(id));
    assert_eq!(card["tags"], json!(["money", "cards"]));
    assert_eq!(
        [&card["category"], &card["folder"], &card["origin"]],
        ["pattern", "backend/pay", "cli"]
    );

    shop.card(&["edit", id, "--content", "- Five times.", "--tag", ""]).ok();
    assert!(shop.card(&["show", id]).ok().ends_with("\n\n- Five times.\n"));
    assert_eq!(shop.show(id)["tags"], json!([]));
    let history = shop.card(&["history", "retries"]).ok();
    assert!(history.starts_with("Revision 2") && history.ends_with("Three times.\n"), "{history}");

    shop.card(&["edit", id, "--restore", "1"]).ok();
    assert_eq!(shop.show(id)["content"], "Three times.");
    assert_eq!(shop.card(&["remove", "retries"]).ok(), format!("Removed card {id}: Retries\n"));
    assert_eq!(shop.card(&["show", id, "--json"]).exits(1).json()["error"]["kind"], "not-found");
}

#[test]
fn content_comes_from_a_file_or_a_pipe_however_it_was_saved() {
    let shop = Shop::open();
    let utf16 = "\u{FEFF}één\r\ntwee\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let file = shop.world.file("note.txt", utf16.collect::<Vec<u8>>());
    shop.card(&["add", "File", "--file"]).arg(file).ok();
    shop.card(&["add", "Pipe"]).stdin("één\ntwee\n").ok();
    shop.card(&["add", "Dash", "-"]).stdin("\u{FEFF}één\r\ntwee").ok();
    for title in ["File", "Pipe", "Dash"] {
        assert_eq!(shop.show(title)["content"], "één\ntwee", "{title}");
    }

    let refusal = |run: Run| run.arg("--json").exits(1).json()["error"]["kind"].take();
    assert_eq!(refusal(shop.card(&["add", "Empty"])), "invalid-input");
    assert_eq!(refusal(shop.card(&["add", "Lost", "--file", "missing.txt"])), "io");
    for bytes in [(1 << 20) + 1, 5 << 20] {
        assert_eq!(refusal(shop.card(&["add", "Big"]).stdin("x".repeat(bytes))), "too-large");
    }
}

#[test]
fn flags_go_on_and_off_and_lists_filter() {
    let shop = Shop::open();
    shop.card(&["add", "Tax", "Round per line.", "--tag", "money"]).ok();
    shop.card(&["add", "Icons", "Use the sprite.", "--folder", "web"]).ok();
    for (command, flag) in [("pin", "pinned"), ("select", "selected"), ("archive", "archived")] {
        shop.card(&[command, "tax"]).ok();
        assert_eq!(shop.show("tax")[flag], true);
        shop.card(&[command, "tax", "--off"]).ok();
        assert_eq!(shop.show("tax")[flag], false);
    }
    assert_eq!(shop.titles(&["--tag", "money"]), json!(["Tax"]));
    assert_eq!(shop.titles(&["--folder", "web"]), json!(["Icons"]));
    assert!(shop.card(&["list", "--limit", "1"]).ok().contains("1 more"));

    shop.card(&["archive", "icons"]).ok();
    assert_eq!(shop.titles(&[]), json!(["Tax"]));
    assert_eq!(shop.titles(&["--archived"]), json!(["Icons"]));
    assert_eq!(shop.ctxmgr(&["search", "sprite"]).ok(), "Nothing found.\n");
}

#[test]
fn another_project_sees_only_global_cards_unless_it_asks() {
    let shop = Shop::open();
    let blog = shop.world.repository("blog");
    let in_blog = |args: &[&str]| shop.world.ctxmgr(args).dir(&blog);
    in_blog(&["project", "create", "blog"]).ok();
    shop.card(&["add", "Exports", "They go to bucket heron."]).ok();

    assert_eq!(in_blog(&["search", "exports"]).ok(), "Nothing found.\n");
    in_blog(&["card", "show", "exports"]).exits(1);
    for project in ["*", "SHOP", "../shop"] {
        assert!(in_blog(&["search", "--project", project, "exports"]).ok().contains("heron"));
    }
    in_blog(&["card", "edit", "exports", "--project", "shop", "--global"]).ok();
    assert!(in_blog(&["search", "exports"]).ok().contains("heron"));
    shop.card(&["edit", "exports", "--no-global"]).ok();
    assert_eq!(in_blog(&["search", "exports"]).ok(), "Nothing found.\n");
}

#[test]
fn confirming_a_convention_puts_it_in_context() {
    let shop = Shop::open();
    let rule = json!({"category": "naming", "title": "Migrations", "content": "Four digits."});
    let id =
        shop.world.mcp(&shop.folder).call("contextmanager_learn_convention", rule)["id"].take();
    assert_eq!(shop.ctxmgr(&["context", "--json", "hello"]).json()["items"], json!([]));

    shop.card(&["edit", "migrations", "--confidence", "confirmed"]).ok();
    assert_eq!(shop.titles(&["--kind", "convention"]), json!(["Migrations"]));
    let context = shop.ctxmgr(&["context", "--json", "say", "hello"]).json();
    assert_eq!([&context["items"][0]["id"], &context["items"][0]["tier"]], [&id, &json!(1)]);
    assert!(shop.ctxmgr(&["context"]).ok().contains("Four digits."));
}

#[test]
fn any_text_is_a_query() {
    let shop = Shop::open();
    shop.card(&["add", "Pushing", "PAY-4172: don't use --force here."]).ok();
    for words in [&["why", "not", "force?"][..], &["--", "--force"], &["PAY-4172"]] {
        let hit = shop.ctxmgr(&["search", "--json"]).args(words).json()["results"][0].take();
        assert_eq!([&hit["title"], &hit["kind"], &hit["projectName"]], ["Pushing", "card", "shop"]);
        assert!(hit["id"].is_string() && hit["snippet"].is_string() && hit["score"].is_number());
    }
    for query in [&b""[..], b"\"", b"*", b"\xFF\xFE"] {
        let ask = |command| shop.ctxmgr(&[command, "--json"]).arg(OsStr::from_bytes(query)).json();
        assert!(ask("search")["results"].is_array() && ask("context")["items"].is_array());
    }
}

#[test]
fn stored_text_cannot_steer_the_terminal() {
    let shop = Shop::open();
    shop.card(&["add", "Colours \u{1b}[31m", "Clear \u{1b}[2J screen", "--pin"]).ok();
    let id = shop.show("Colours \u{1b}[31m")["id"].as_str().unwrap().to_owned();
    let commands: [&[&str]; 5] = [
        &["card", "list"],
        &["card", "show", &id],
        &["card", "history", &id],
        &["search", "colours"],
        &["context", "colours"],
    ];
    for args in commands {
        let shown = shop.ctxmgr(args).ok();
        assert!(shown.contains("Colours") && !shown.contains('\u{1b}'), "{shown:?}");
    }
}

#[test]
fn a_card_is_queued_redacted_while_the_daemon_is_down() {
    let world = World::new();
    let shop = world.repository("shop");
    let add = |title, text| world.ctxmgr(&["card", "add", title, text]).dir(&shop);
    assert!(add("Deploy", "Ask <private>plum-otter</private> first.").ok().starts_with("Queued"));
    assert_eq!(add("Tests", "Run them.").arg("--json").json()["queued"], true);
    add("Empty", " ").exits(1);
    assert_eq!(world.files_containing("plum-otter"), [] as [PathBuf; 0]);

    world.start_daemon();
    world.wait_until_drained();
    assert_eq!(world.records("card").len(), 2);
    assert!(world.ctxmgr(&["card", "show", "deploy"]).dir(&shop).ok().contains("first."));
}
