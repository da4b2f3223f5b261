use std::path::Path;

use serde_json::json;

use super::assert_has;
use crate::support::World;
use crate::support::agent::{Agent, context_in};

fn before_editing(agent: &Agent, file: &Path) -> String {
    let reply =
        agent.send("PreToolUse", json!({"tool_name": "Edit", "tool_input": {"file_path": file}}));
    assert!(!reply.to_string().to_lowercase().contains("decision"), "{reply}");
    context_in(&reply)
}

#[test]
fn an_agent_is_told_once_who_changed_the_file_and_whether_that_is_a_merge_conflict() {
    let world = World::unhurried();
    let (shop, fix, bakery) =
        (world.repository("shop"), world.path("fix"), world.repository("bakery"));
    world.git(&shop, &["worktree", "add", "-q", "-b", "fix", "../fix"]);
    let [ann, bob, cat, dan] = [("ann", &shop), ("bob", &shop), ("cat", &fix), ("dan", &bakery)]
        .map(|(id, cwd)| {
            let agent = world.agent(id, cwd);
            agent.prompt(&format!("The task of {id}"));
            agent
        });
    ann.edit("src/cart.rs");
    assert_eq!(before_editing(&ann, &shop.join("src/cart.rs")), "");
    assert_eq!(before_editing(&bob, &shop.join("src/tax.rs")), "");
    assert_eq!(before_editing(&dan, &bakery.join("src/cart.rs")), "");

    let told = before_editing(&bob, &shop.join("src/../src/cart.rs"));
    assert_has(
        &told,
        &["src/cart.rs was changed", " ago by Claude Code (agent ann)", "The task of ann"],
    );
    assert!(!told.contains("merge conflict"));
    ann.edit("src/cart.rs");
    assert_eq!(before_editing(&bob, &shop.join("src/cart.rs")), "");
    assert_has(before_editing(&cat, &fix.join("src/cart.rs")), &["agent ann", "merge conflict"]);

    cat.edit("src/cart.rs");
    let collisions =
        || world.ctxmgr(&["agents", "collisions", "--json"]).dir(&shop).json()["collisions"].take();
    assert_eq!(collisions()[0]["path"], "src/cart.rs");
    assert_eq!(collisions()[0]["mergeConflict"], true);
    ann.edit("src/tax.rs");
    ann.end();
    assert_eq!(before_editing(&bob, &shop.join("src/tax.rs")), "");
    assert_eq!(collisions(), json!([]));
}

#[test]
fn a_host_that_hears_nothing_before_a_tool_is_told_when_it_reads() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    world.agent("ann", &shop).edit("cart.rs");
    let hook = |event: &str, tool: &str| {
        let payload = json!({
            "session_id": "gem", "cwd": shop, "hook_event_name": event, "tool_name": tool,
            "timestamp": "2026-01-01T00:00:00Z", "tool_input": {"file_path": "cart.rs"},
        });
        context_in(&world.hook("gemini-cli", event).stdin(payload.to_string()).json())
    };
    assert_eq!(hook("BeforeTool", "replace"), "");
    assert_has(hook("AfterTool", "read_file"), &["cart.rs was changed"]);
    assert_eq!(hook("AfterTool", "replace"), "");
}

#[test]
fn claims_warn_and_end_with_their_agent() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let [ann, bob] = ["ann", "bob"].map(|id| world.agent(id, &shop));
    ann.start();
    bob.start();
    let meta = json!({"task": "Payments", "claims": [shop.join("src/pay/"), "docs/*.md"]});
    let entry = ann.operate("set-agent-meta", json!({"meta": meta}));
    assert_eq!(entry["agent"]["claims"], json!(["src/pay", "docs/*.md"]));
    assert_has(before_editing(&bob, &shop.join("src/pay/card.rs")), &["is claimed by", "Payments"]);
    assert_eq!(before_editing(&bob, &shop.join("src/payroll.rs")), "");
    ann.end();
    assert_eq!(before_editing(&bob, &shop.join("docs/a.md")), "");
    ann.send("SessionStart", json!({"source": "resume"}));
    assert_eq!(before_editing(&bob, &shop.join("docs/a.md")), "");
}

#[test]
fn a_file_belongs_to_the_checkout_that_it_lies_in_wherever_its_agent_started() {
    let world = World::unhurried();
    let (shop, fix, notes) = (world.repository("shop"), world.path("fix"), world.path("notes.md"));
    world.git(&shop, &["worktree", "add", "-q", "-b", "fix", "../fix"]);
    world.git(&shop, &["worktree", "add", "-q", "-b", "inner", ".claude/worktrees/inner"]);
    let (inner, vendored) = (shop.join(".claude/worktrees/inner"), world.repository("shop/lib"));
    let [ann, bob, cat] = [("ann", &shop), ("bob", &shop), ("cat", &fix)].map(|(id, cwd)| {
        let agent = world.agent(id, cwd);
        agent.start();
        agent
    });
    for file in [shop.join("a.rs"), inner.join("b.rs"), fix.join("c.rs"), notes.clone()] {
        ann.edit(file.to_str().unwrap());
    }
    ann.edit("src/d.rs");
    assert_eq!(before_editing(&bob, &shop.join("d.rs")), "");
    assert_eq!(before_editing(&bob, &vendored.join("a.rs")), "");
    assert_has(before_editing(&cat, &shop.join("a.rs")), &["a.rs was changed", "same checkout"]);
    assert_has(before_editing(&bob, &inner.join("a.rs")), &["merge conflict"]);
    assert_has(before_editing(&bob, &shop.join("b.rs")), &["inner, so", "merge conflict"]);
    assert_has(before_editing(&cat, &fix.join("c.rs")), &["same checkout"]);
    assert_has(before_editing(&cat, &notes), &["notes.md was changed", "Read the file again"]);

    bob.edit("b.rs");
    cat.edit("c.rs");
    cat.edit(notes.to_str().unwrap());
    let listed = world.ctxmgr(&["agents", "collisions", "--json"]).dir(&shop).json();
    let verdict = |path: &str| {
        let mut all = listed["collisions"].as_array().unwrap().iter();
        all.find(|one| one["path"] == path).unwrap()["mergeConflict"].clone()
    };
    assert_eq!(["b.rs", "c.rs", notes.to_str().unwrap()].map(verdict), [true, false, false]);
}
