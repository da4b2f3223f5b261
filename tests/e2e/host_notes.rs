//! What one host keeps in its own memory and rules files reaches the others, and never itself.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::notes::dashed;
use serde_json::json;

use crate::support::World;
use crate::support::player::Host;
use crate::support::stored::{assert_mentions, assert_omits, column};

const PROMPT: &str = "How are database migrations named?";
const NOTE: &str = "# Database migrations\n\nMigrations are named after their ticket.\n";

fn told(world: &World, host: Host, folder: &Path) -> String {
    let player = world.player(host, &ctxmgr_core::ids::short(), folder);
    player.start() + &player.prompt(PROMPT)
}

fn write(path: PathBuf, text: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

#[test]
fn a_hosts_memory_is_followed_through_edits_and_deletion() {
    let world = World::running();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    let folder = world.user_home().join(".claude/projects").join(dashed(shop.to_str().unwrap()));
    let file = write(folder.join("memory/migrations.md"), NOTE);
    assert_mentions(
        &told(&world, Host::Codex, &shop),
        &["after their ticket", "Claude Code's migrations.md"],
    );
    assert_omits(&world.agent("own", &shop).prompt(PROMPT), &["ticket"]);
    assert_omits(&told(&world, Host::Codex, &blog), &["ticket"]);

    write(
        file.clone(),
        format!("\u{feff}{}", NOTE.replace("their ticket", "the date").replace('\n', "\r\n")),
    );
    let text = told(&world, Host::Codex, &shop);
    assert!(text.contains("after the date") && !text.contains("ticket"), "{text}");
    fs::remove_file(file).unwrap();
    assert_omits(&told(&world, Host::Codex, &shop), &["Migrations"]);
    assert!(world.records("host-note").is_empty());
}

#[test]
fn gemini_clis_and_codexs_notes_reach_claude_code() {
    for path in
        [".gemini/tmp/shop/memory/db.md", ".codex/memories_v2/extensions/ad_hoc/notes/db.md"]
    {
        let world = World::running();
        let shop = world.repository("shop");
        write(world.user_home().join(".gemini/tmp/shop/.project_root"), shop.to_str().unwrap());
        write(world.user_home().join(path), NOTE);
        assert_mentions(&world.agent("s", &shop).prompt(PROMPT), &["after their ticket"]);
    }
}

#[test]
fn a_rules_file_is_told_only_to_the_hosts_that_do_not_load_it() {
    let cursor_rule =
        format!("---\ndescription: Migrations\nglobs: *.sql\nalwaysApply: false\n---\n{NOTE}");
    for (files, by_claude_and_codex) in [
        (&[("CLAUDE.md", NOTE)][..], [false, true]),
        (&[("AGENTS.md", NOTE)], [false, false]),
        (&[("AGENTS.md", NOTE), ("CLAUDE.md", "Be brief.")], [true, false]),
        (&[("AGENTS.md", NOTE), ("CLAUDE.md", "@AGENTS.md")], [false, false]),
        (&[("AGENTS.md", NOTE), ("CLAUDE.md", NOTE)], [false, false]),
        (&[(".cursor/rules/db.mdc", &cursor_rule)], [true, true]),
    ] {
        let world = World::running();
        let shop = world.repository("shop");
        files.iter().for_each(|(name, text)| drop(write(shop.join(name), text)));
        let texts = [world.agent("s", &shop).prompt(PROMPT), told(&world, Host::Codex, &shop)];
        assert_eq!(texts.map(|text| text.contains("ticket")), by_claude_and_codex, "{files:?}");
    }
}

#[test]
fn a_card_that_the_host_has_loaded_is_not_told_again_and_a_link_brings_nothing_in() {
    let world = World::running();
    let shop = world.repository("shop");
    write(shop.join("CLAUDE.md"), NOTE);
    std::os::unix::fs::symlink(world.file("diary.md", "Marzipan."), shop.join("GEMINI.md"))
        .unwrap();
    world.save_card(
        &shop,
        "Names",
        "Migrations are named after their ticket.",
        json!({"pinned": true}),
    );
    assert_eq!(world.agent("s", &shop).start(), "");
    assert_mentions(&world.player(Host::Codex, "c", &shop).start(), &["after their ticket"]);
    assert_eq!(world.files_containing("marzipan"), [] as [PathBuf; 0]);
}

#[test]
fn a_rule_for_some_paths_is_told_with_them() {
    let world = World::running();
    let shop = world.repository("shop");
    write(shop.join(".cursor/rules/db.mdc"), format!("---\nglobs: legacy/**\n---\n{NOTE}"));
    assert_mentions(&world.agent("s", &shop).prompt(PROMPT), &["ticket", "only for legacy/**"]);
}

#[test]
fn a_cursor_rule_can_be_imported() {
    let world = World::running();
    let shop = world.repository("shop");
    let file = write(shop.join("db.mdc"), format!("---\nglobs: *.sql\n---\n{NOTE}"));
    world.ctxmgr(&["import"]).arg(file).dir(&shop).ok();
    assert_eq!(column(&world.records("card"), "title"), ["Database migrations"]);
}
