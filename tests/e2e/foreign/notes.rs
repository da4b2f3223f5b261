use serde_json::json;

use super::{assert_second_import_changes_nothing, import, record, utf16};
use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, column, sorted};

#[test]
fn a_folder_of_notes_becomes_cards_and_the_rest_is_counted() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "README", "A card of the same title.", json!({}));
    let front = "---\r\ntags: ops, aws\r\nowner: pay\r\npinned: true\r\n---\r\n";
    world.file(
        "notes/ops/deploy.md",
        utf16(&format!("{front}# Deploys\r\n\r\nNever on Fridays.\r\n")),
    );
    let readme = world.file("notes/README.md", "Start here.");
    world.file("notes/ops/README.md", "Operations.");
    world.file("notes/empty.md", "# Only a title\n");
    world.file("notes/logo.png", [0xFF]);
    let latin = world.file("notes/latin.md", b"# Menu\ncaf\xE9");
    std::os::unix::fs::symlink(&shop, world.path("notes/link")).unwrap();

    let notes = world.path("notes");
    let summary = import(&world, &notes).dir(&shop).exits(1).json();
    assert_eq!(
        (&summary["imported"], summary["skipped"].as_object().unwrap().len()),
        (&json!(3), 3)
    );
    assert_mentions(&summary["rejected"].to_string(), &["latin.md", "line 2 is not UTF-8"]);
    let card = json!({
        "project": "shop", "folder": "ops", "tags": ["ops", "aws"], "content": "Never on Fridays.",
        "pinned": false, "details": {"frontMatter": "owner: pay\npinned: true"},
    });
    assert_fields(&record(&world, "title", "Deploys"), card);

    std::fs::remove_file(latin).unwrap();
    std::fs::write(readme, "Start there.").unwrap();
    let again = import(&world, &notes).args(["--project", "shop"]).json();
    assert_fields(&again, json!({"imported": 0, "merged": 1, "unchanged": 2}));
    assert_eq!(import(&world, &notes).args(["--project", "other"]).json()["imported"], 3);
}

#[test]
fn auto_memory_goes_to_the_project_that_its_folder_is_named_after() {
    let world = World::running();
    let shop = world.repository("my_work/web.shop");
    let dashed = shop.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = format!("user/.claude/projects/{dashed}/memory");
    world.file(
        &format!("{folder}/MEMORY.md"),
        "# Memory index\n\n- [Real database](db.md) — no mocks\n\n## Build\nUse pnpm.\n",
    );
    world.file(
        &format!("{folder}/db.md"),
        "---\nname: real-database\ndescription: Tests: no mocks\nmetadata:\n  node_type: memory\n  \
         type: feedback\n---\n\nA mock hid a bad migration.\n",
    );
    world.file("user/.claude/projects/C--Dev-Clinic/memory/x.md", "Rooms are booked by the hour.");
    world.file(
        "user/.claude/projects/C--Dev-Clinic/s.jsonl",
        json!({"cwd": r"C:\Dev\Clinic"}).to_string(),
    );

    let all = world.path("user/.claude/projects");
    import(&world, &all).ok();
    assert_eq!(sorted(column(&world.records("project"), "name")), ["Clinic", "web.shop"]);
    let card =
        json!({"tags": ["feedback"], "content": "Tests: no mocks\n\nA mock hid a bad migration."});
    assert_fields(&record(&world, "title", "real-database"), card);
    assert_eq!(record(&world, "title", "Memory index")["content"], "## Build\nUse pnpm.");
    assert_eq!(world.titles_found(&shop, "migration"), ["real-database"]);
    assert_second_import_changes_nothing(&world, &world.path(&folder));
}

#[test]
fn a_note_may_go_back_to_an_earlier_text_but_undoes_no_edit_made_here() {
    let world = World::running();
    let content_after = |day: u32, text: &str| {
        let note =
            world.file("notes/a.md", format!("---\nid: a\nupdated: 2026-01-0{day}\n---\n{text}"));
        import(&world, &note).json();
        record(&world, "kind", "card")["content"].clone()
    };
    for (day, text) in [(1, "Mondays."), (2, "Fridays."), (3, "Mondays.")] {
        assert_eq!(content_after(day, text), text);
    }
    world.ctxmgr(&["card", "edit", "a", "--project", "notes", "--content", "Never."]).ok();
    assert_eq!(content_after(4, "Mondays."), "Never.");
}

#[test]
fn an_imported_note_goes_stale_when_its_symbol_changes() {
    let world = World::running();
    let shop = world.repository("shop");
    world.file("shop/tax.py", "def round_tax(x):\n    return round(x)\n");
    let note =
        world.file("notes/tax.md", "---\nfiles: [tax.py]\n---\n`round_tax` rounds per line.");
    import(&world, &note).dir(&shop).json();
    let staleness =
        || world.ctxmgr(&["card", "show", "tax", "--json"]).dir(&shop).json()["staleness"].clone();
    assert_eq!(staleness(), "fresh");
    world.file("shop/tax.py", "def round_tax(x):\n    return int(x) + 1\n");
    assert_eq!(staleness(), "possibly-stale");
}
