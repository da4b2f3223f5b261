//! Which folders share a memory.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::stored::{assert_fields, column, sorted};
use crate::support::{Run, World};

fn remember(world: &World, folder: &Path) -> String {
    world.save_card(folder, "Exports", "Exports go to bucket heron.", json!({"pinned": true}))
}

/// Whether a new session in `folder` is told what [`remember`] saved.
fn recalls(world: &World, folder: &Path) -> bool {
    world.agent(&ctxmgr_core::ids::short(), folder).start().contains("heron")
}

fn names(world: &World) -> Vec<String> {
    sorted(column(&world.records("project"), "name"))
}

fn remembered_shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("work/shop");
    remember(&world, &shop);
    (world, shop)
}

fn clone_with_remote(world: &World, source: &Path, name: &str, remote: &str) -> PathBuf {
    world.git(&world.path(""), &["clone", "--quiet", source.to_str().unwrap(), name]);
    world.git(&world.path(name), &["remote", "set-url", "origin", remote]);
    world.path(name)
}

#[test]
fn a_subfolder_shares_the_project_and_a_namesake_does_not() {
    let (world, _) = remembered_shop();
    assert!(recalls(&world, &world.folder("work/shop/src/deep")));
    assert!(!recalls(&world, &world.repository("hobby/shop")));
    assert!(!recalls(&world, &world.repository("work/shop/vendor/lib")));
    assert_eq!(names(&world), ["lib", "shop", "shop-2"]);
}

#[test]
fn a_project_follows_a_move_and_a_copy_whose_original_is_gone() {
    let (world, shop) = remembered_shop();
    let (moved, copied) = (world.path("moved"), world.path("copied"));
    fs::rename(&shop, &moved).unwrap();
    assert!(recalls(&world, &moved));
    Run::new(world.command("cp")).arg("-R").args([&moved, &copied]).ok();
    fs::remove_dir_all(&moved).unwrap();
    assert!(recalls(&world, &copied));
    assert_eq!(names(&world), ["shop"]);
    assert_eq!(world.records("project")[0]["rootPaths"], json!([copied]));
}

#[test]
fn a_note_from_a_removed_worktree_is_found_and_says_its_branch() {
    let world = World::running();
    let shop = world.repository("shop");
    world.git(&shop, &["worktree", "add", "--quiet", "-b", "fix/refunds", "../shop-fix"]);
    remember(&world, &world.path("shop-fix"));
    world.git(&shop, &["worktree", "remove", "../shop-fix"]);
    let found = world.ctxmgr(&["search", "--json", "heron"]).dir(&shop).json();
    assert_fields(&found["results"][0], json!({"projectName": "shop", "branch": "fix/refunds"}));
    assert!(world.agent("s", &shop).start().contains("branch fix/refunds"));
}

#[test]
fn a_second_clone_shares_the_project_and_a_fork_does_not() {
    let world = World::running();
    let source = world.repository("source");
    let first = clone_with_remote(&world, &source, "a", "git@git.invalid:acme/shop.git");
    let second = clone_with_remote(&world, &source, "b", "https://git.invalid/acme/shop");
    let fork = clone_with_remote(&world, &source, "c", "https://git.invalid/dev/shop");
    remember(&world, &first);
    assert!(recalls(&world, &second));
    fs::remove_dir_all(first).unwrap();
    assert!(!recalls(&world, &fork));
}

#[test]
fn a_clone_is_recognised_after_the_remote_has_changed() {
    let world = World::running();
    let source = world.repository("source");
    let first = clone_with_remote(&world, &source, "a", "https://git.invalid/old/shop");
    remember(&world, &first);
    world.git(&first, &["remote", "set-url", "origin", "https://git.invalid/new/shop"]);
    assert!(recalls(&world, &first));
    let second = clone_with_remote(&world, &source, "b", "https://git.invalid/new/shop");
    assert!(recalls(&world, &second));
}

#[test]
fn a_repository_without_a_commit_keeps_its_memory_when_it_gets_one() {
    let world = World::running();
    let fresh = world.empty_repository("fresh");
    remember(&world, &fresh);
    assert!(!recalls(&world, &world.empty_repository("other/fresh")));
    world.git(&fresh, &["commit", "--quiet", "--allow-empty", "--message", "first"]);
    assert!(recalls(&world, &fresh));
}

#[test]
fn a_new_repository_at_an_old_path_starts_empty() {
    let (world, shop) = remembered_shop();
    fs::rename(&shop, world.path("kept")).unwrap();
    assert!(!recalls(&world, &world.repository("work/shop")));
    assert!(recalls(&world, &world.path("kept")));
    assert!(!recalls(&world, &shop));
}

#[test]
fn a_save_makes_a_project_of_a_plain_folder_with_its_waiting_session() {
    let world = World::running();
    let notes = world.folder("notes");
    world.agent("s", &notes).start();
    assert!(names(&world).is_empty());
    remember(&world, &notes);
    assert_eq!(column(&world.events(), "project"), ["notes"]);
    assert!(recalls(&world, &world.folder("notes/2026")));
    world.git(&notes, &["init", "--quiet"]);
    assert!(recalls(&world, &notes));
}

#[test]
fn reading_and_the_home_folder_create_no_project() {
    let world = World::running();
    let shop = world.repository("shop");
    for command in [&["status"][..], &["export"], &["search", "x"], &["context", "x"]] {
        world.ctxmgr(command).dir(&shop).ok();
    }
    world.empty_repository("user");
    world.agent("home", &world.user_home()).start();
    world.agent("root", Path::new("/")).start();
    world.ctxmgr(&["card", "add", "Title", "Content"]).exits(1);
    assert!(names(&world).is_empty());
}

#[test]
fn create_project_adopts_and_names_an_automatic_one() {
    let (world, shop) = remembered_shop();
    world.mcp(&shop).call("contextmanager_create_project", json!({"name": "Storefront"}));
    assert_eq!(names(&world), ["Storefront"]);
    assert!(recalls(&world, &shop));
}

#[test]
fn no_read_path_shows_another_project_unless_asked() {
    let world = World::running();
    let (clinic, bakery) = (world.repository("clinic"), world.repository("bakery"));
    let id = remember(&world, &clinic);
    world.agent("other", &clinic).prompt("look at heron");
    world.save_card(&bakery, "Nightly exports", "Exports run nightly.", json!({}));

    for folder in [&bakery, &world.repository("unseen")] {
        let mut mcp = world.mcp(folder);
        let mut seen = [
            ("search_knowledge", json!({"query": "exports"})),
            ("get_knowledge_card", json!({"title": "Exports"})),
            ("get_knowledge_card", json!({"id": id})),
            ("list_sessions", json!({})),
        ]
        .map(|(tool, args)| mcp.try_call(&format!("contextmanager_{tool}"), args).to_string())
        .to_vec();
        for command in [
            &["search", "exports"][..],
            &["context", "exports"],
            &["card", "list", "--json"],
            &["card", "show", &id],
            &["card", "history", &id],
            &["session", "list", "--json"],
            &["export", "--project", "bakery"],
        ] {
            seen.push(world.ctxmgr(command).dir(folder).run().stdout);
        }
        seen.push(world.agent(folder.to_str().unwrap(), folder).prompt("where do exports go?"));
        assert!(seen.iter().all(|text| !text.contains("heron")), "{seen:#?}");
    }
    assert_eq!(world.titles_found(&bakery, "exports"), ["Nightly exports"]);
    let everywhere = world.ctxmgr(&["search", "--project", "*", "exports"]).dir(&bakery).ok();
    assert!(everywhere.contains("heron"));
}

#[test]
fn notes_imported_under_a_name_reach_the_repository_of_that_name() {
    let world = World::running();
    let shop = world.repository("shop");
    world.file("notes/exports.md", "# Exports\nExports go to bucket heron.");
    world.ctxmgr(&["import", "--project", "shop"]).arg(world.path("notes")).dir(&shop).ok();
    world.agent("s", &shop).start();
    assert_eq!(names(&world), ["shop"]);
    assert_eq!(world.titles_found(&shop, "heron"), ["Exports"]);
    assert!(world.titles_found(&world.repository("other/shop"), "heron").is_empty());
}

#[test]
fn a_plain_folder_keeps_its_cards_through_git_init_but_not_through_deletion() {
    let world = World::running();
    let (kept, gone) = (world.folder("kept"), world.folder("gone"));
    remember(&world, &gone);
    remember(&world, &kept);
    assert!(recalls(&world, &world.repository("kept")));
    fs::remove_dir(&gone).unwrap();
    assert!(!recalls(&world, &world.repository("gone")));
    assert!(!recalls(&world, &gone));
}

#[test]
fn a_replaced_goal_or_instruction_can_be_seen_restored_and_forgotten() {
    let (world, shop) = remembered_shop();
    let project = |args: &[&str]| world.ctxmgr(&["project"]).args(args).dir(&shop);
    project(&["update", "--goals", "Sell tea.", "--instruction", "Ask Heron first."]).ok();
    project(&["update", "--goals", "Sell coffee.", "--instruction", ""]).ok();
    let former =
        || column(project(&["history", "--json"]).json()["history"].as_array().unwrap(), "text");
    assert_eq!(former(), ["Ask Heron first.", "Sell tea."]);
    assert!(!project(&["show", "--json"]).ok().contains("tea"));

    assert_eq!(project(&["restore", "1", "--json"]).json()["project"]["goals"], "Sell tea.");
    assert!(project(&["restore", "9"]).exits(1).stderr.contains("ctxmgr project history"));
    world.ctxmgr(&["forget", "--matching", "ask heron", "--yes"]).dir(&shop).ok();
    assert_eq!(former(), ["Sell coffee.", "Sell tea."]);

    let copy = World::running();
    copy.import_records(world.export());
    assert!(copy.ctxmgr(&["project", "history", "shop"]).ok().contains("Sell coffee."));
}

#[test]
fn a_new_repository_is_not_taken_for_a_deleted_one_that_had_no_commit() {
    let world = World::running();
    let folder = world.empty_repository("try");
    remember(&world, &folder);
    fs::remove_dir_all(&folder).unwrap();
    // A file's time may lag the clock by a tick.
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert!(!recalls(&world, &world.repository("try")));
}

#[test]
fn a_remote_that_git_rewrites_is_the_one_that_it_stands_for() {
    let world = World::running();
    let source = world.repository("source");
    remember(&world, &clone_with_remote(&world, &source, "a", "https://git.invalid/acme/shop"));
    let second = clone_with_remote(&world, &source, "b", "work:shop");
    world.git(&second, &["config", "url.https://git.invalid/acme/.insteadOf", "work:"]);
    assert!(recalls(&world, &second));
}
