//! An event belongs to the repository in which it happened.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::World;
use crate::support::stored::{assert_mentions, assert_omits, column, sorted};

fn two_repositories() -> (World, PathBuf, PathBuf) {
    let world = World::running();
    let (shop, blog) = (world.repository("work/shop"), world.repository("work/blog"));
    world.save_card(&shop, "Money", "Prices are integer cents.", json!({"pinned": true}));
    world.save_card(&blog, "Drafts", "Drafts live in the attic.", json!({"pinned": true}));
    (world, shop, blog)
}

/// All that a project holds, and all that its next session and its recap are told.
fn seen_from(world: &World, folder: &Path) -> String {
    let exported = world.ctxmgr(&["export", "--project", "."]).dir(folder).ok();
    let records = exported.lines().filter(|line| !line.contains(r#""kind":"session""#));
    let recap = world.ctxmgr(&["recap"]).dir(folder).ok();
    let start = world.agent(&ctxmgr_core::ids::short(), folder).start();
    [records.collect(), recap, start].concat()
}

#[track_caller]
fn assert_kept_apart(world: &World, shop: &Path, blog: &Path) {
    let (in_shop, in_blog) = (seen_from(world, shop), seen_from(world, blog));
    assert_omits(&in_shop, &["feed"]);
    assert_omits(&in_blog, &["refund"]);
    assert_mentions(&world.ctxmgr(&["recap"]).dir(shop).ok(), &["Round each refund", "refund.rs"]);
    assert_mentions(&world.ctxmgr(&["recap"]).dir(blog).ok(), &["Add an Atom feed", "feed.rs"]);
}

#[test]
fn a_session_that_changes_repository_leaves_each_its_own_work() {
    let (world, shop, blog) = two_repositories();
    let (here, there) = (world.agent("s", &shop), world.agent("s", &blog));
    here.prompt("Round each refund down to the cent");
    here.edit("refund.rs");
    here.reply("Each refund is rounded down now.");
    assert_mentions(&there.prompt("Add an Atom feed for the newest posts"), &["attic"]);
    there.edit("feed.rs");
    there.reply("The feed lists twenty posts.");
    there.end();
    assert_kept_apart(&world, &shop, &blog);

    let copy = World::running();
    copy.import_records(world.export());
    assert_omits(&copy.ctxmgr(&["recap", "--project", "blog"]).ok(), &["refund"]);
    world.ctxmgr(&["forget", "--project", "blog", "--yes"]).ok();
    assert_mentions(&world.ctxmgr(&["recap"]).dir(&shop).ok(), &["Round each refund"]);
}

#[test]
fn a_session_above_several_repositories_works_for_each() {
    let (world, shop, blog) = two_repositories();
    let agent = world.agent("s", &world.path("work"));
    agent.prompt("Round each refund down to the cent");
    assert_mentions(&agent.edit("shop/refund.rs"), &["integer cents"]);
    agent.reply("Each refund is rounded down now.");
    agent.prompt("Add an Atom feed for the newest posts");
    let command = json!({"command": "cd blog && ls"});
    assert_mentions(&agent.use_tool("Bash", command, json!({"stdout": ""})), &["attic"]);
    agent.edit("blog/feed.rs");
    agent.reply("The feed lists twenty posts.");
    agent.end();
    assert_kept_apart(&world, &shop, &blog);
}

#[test]
fn a_call_counts_for_a_known_project_that_it_changes_and_makes_no_new_one() {
    let (world, shop, blog) = two_repositories();
    let (agent, scratch) = (world.agent("s", &shop), world.repository("scratch"));
    agent.prompt("Round each refund down to the cent");
    agent.edit("../blog/feed.rs");
    agent.run_command(&format!("cd {} && git log", scratch.display()), "");
    agent.reply("Each refund is rounded down now.");
    assert_eq!(column(&world.timeline(&blog, json!({})), "summary"), ["Edited feed.rs"]);
    assert_eq!(world.observations()[0]["project"], "shop");
    assert_eq!(sorted(column(&world.records("project"), "name")), ["blog", "shop"]);
}

#[test]
fn a_session_in_a_submodule_is_also_told_its_parents_knowledge() {
    let (world, shop, blog) = two_repositories();
    let add =
        ["-c", "protocol.file.allow=always", "submodule", "add", "-q", blog.to_str().unwrap()];
    world.git(&shop, &add);
    let id = world.save_card(&shop, "Invoices", "Invoice numbers never repeat.", json!({}));
    world.agent("earlier", &shop).turn("How are invoice numbers made?", "By a counter in Redis.");
    let inner = shop.join("blog");
    assert_mentions(&world.agent("s", &inner).start(), &["integer cents"]);
    assert_eq!(world.titles_found(&inner, "invoice numbers"), ["Invoices"]);
    assert_mentions(&world.ctxmgr(&["card", "show", &id]).dir(&inner).ok(), &["never repeat"]);
    assert_omits(&world.agent("alone", &blog).start(), &["integer cents"]);
}
