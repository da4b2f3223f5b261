//! A session is a series of tasks, and what is told of it is the current one.

use serde_json::json;

use crate::support::World;
use crate::support::agent::Agent;
use crate::support::stored::{assert_mentions, assert_omits};

const FIRST: &str = "Correct the rounding of refunds";
const SECOND: &str = "Add rate limiting to the login endpoint";
const OPTIONS: &str = "There are two ways.\n\n1. A fixed window in memory\n2. A token bucket in Redis\n\nWhich do you want?";
const PLAN: &str = "# Plan: Move invoices to the ledger service\n\n## Steps\n1. Backfill the heron table\n2. Switch the readers\n";

/// The line of the state that starts with this label.
#[track_caller]
fn line<'a>(state: &'a str, label: &str) -> &'a str {
    let mut lines = state.lines().map(str::trim);
    lines.find_map(|line| line.strip_prefix(label)?.strip_prefix(": ")).expect(state)
}

fn finish_first(agent: &Agent) {
    agent.prompt(FIRST);
    agent.edit("src/refund.rs");
    agent.reply("Refunds now round down per line.");
    agent.prompt("commit it");
    agent.run_command("git commit -am 'Round refunds down'", "[main 1a2b3c4] Round refunds down");
    agent.reply("Committed.");
}

fn work_on_second(agent: &Agent) {
    agent.turn(SECOND, OPTIONS);
    for follow_up in ["do option 2", "also exempt the health probe", "1", "make it five a minute"] {
        agent.prompt(follow_up);
        agent.edit("src/login.rs");
        agent.reply("Changed.");
    }
}

#[test]
fn the_goal_is_the_current_task_and_not_the_first() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("a", &shop);
    finish_first(&agent);
    work_on_second(&agent);

    let state = agent.compact();
    assert_eq!(line(&state, "Goal"), SECOND);
    let instructions = "also exempt the health probe / make it five a minute";
    assert_eq!(line(&state, "Latest instructions"), instructions);
    assert_eq!(line(&state, "Decisions"), "Chose: A token bucket in Redis");
    assert_eq!(line(&state, "Files"), "src/login.rs");
    assert_eq!(line(&state, "Before this task"), format!("{FIRST} (committed)"));

    agent.prompt("yes, do option 1");
    assert_mentions(&world.agent("b", &shop).start(), &[&format!("working on \"{SECOND}\"")]);
}

#[test]
fn a_discussion_that_leads_to_other_work_is_the_goal() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    agent.prompt("Write up the known limits of the cart");
    agent.edit("docs/cart.md");
    agent.reply("The page lists three limits.");
    agent.turn("but why are coupons counted twice?", "Each line applies them again.");
    agent.turn("and is that so for vouchers?", "Yes.");
    agent.prompt("yeah, apply both once per order");
    agent.edit("src/coupon.rs");
    let goal = "but why are coupons counted twice? Then: yeah, apply both once per order";
    assert_eq!(line(&agent.compact(), "Goal"), goal);
}

#[test]
fn a_prompt_may_commit_one_task_and_ask_for_the_next() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    agent.prompt(FIRST);
    agent.edit("src/refund.rs");
    agent.reply("Corrected.");
    agent.prompt(&format!("Commit that. Then {SECOND}"));
    agent.run_command("git commit -am 'Round down'", "[main 1a2b3c4] Round down");
    agent.edit("src/login.rs");
    let state = agent.compact();
    assert_eq!(line(&state, "Goal"), SECOND);
    assert_eq!(line(&state, "Before this task"), format!("{FIRST} (committed)"));
}

#[test]
fn a_stated_switch_is_a_new_goal_and_a_chore_in_another_language_is_not() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    let switch = "Actually forget that. Instead log the rounding of refunds";
    for prompt in [FIRST, switch] {
        agent.prompt(prompt);
        agent.edit("src/refund.rs");
        agent.reply("Changed.");
    }
    for prompt in ["ejecuta las pruebas", "danke, sieht gut aus", "运行测试"] {
        agent.turn(prompt, "Listo.");
    }
    assert_eq!(line(&agent.compact(), "Goal"), switch);
}

#[test]
fn a_new_subject_is_a_new_task_without_a_commit_and_an_aside_is_not() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    agent.prompt(FIRST);
    agent.edit("src/refund.rs");
    agent.reply("Corrected.");
    agent.turn("Which database driver powers the warehouse export?", "It uses pgx.");
    assert_eq!(line(&agent.compact(), "Goal"), FIRST);
    work_on_second(&agent);
    assert_eq!(line(&agent.compact(), "Goal"), SECOND);
}

#[test]
fn a_bare_command_or_a_log_is_no_goal() {
    let world = World::running();
    let shop = world.repository("shop");
    let log = "2026-03-01 10:00:01 ERROR pool=3 exhausted\n    at db.connect (db.js:4:2)\n";
    let asked = "Find out why the connection pool runs dry";
    let sessions = [
        vec!["/review".to_owned(), asked.to_owned()],
        vec![log.to_owned(), asked.to_owned()],
        vec![format!("{}\n{asked}", log.repeat(40))],
    ];
    for (id, prompts) in sessions.iter().enumerate() {
        let agent = world.agent(&id.to_string(), &shop);
        prompts.iter().for_each(|prompt| agent.turn(prompt, "Looked."));
        assert_eq!(line(&agent.compact(), "Goal"), asked);
    }
    let agent = world.agent("bare", &shop);
    agent.turn("/review", "Looked.");
    assert_omits(&agent.compact(), &["Goal"]);
}

#[test]
fn an_accepted_plan_survives_compaction_and_can_be_searched_and_forgotten() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("a", &shop);
    agent.prompt("how should we restructure billing?");
    let question = "Keep the old table?";
    let answers =
        json!({"questions": [{"question": question}], "answers": {question: "For a month"}});
    agent.use_tool("AskUserQuestion", json!({"questions": [{"question": question}]}), answers);
    agent.use_tool("ExitPlanMode", json!({"plan": PLAN}), json!({"plan": PLAN}));
    agent.edit("src/invoice.rs");

    let state = agent.compact();
    assert_eq!(line(&state, "Goal"), "Move invoices to the ledger service");
    assert_mentions(
        line(&state, "Accepted plan"),
        &["Backfill the heron table", "Switch the readers"],
    );
    assert_mentions(line(&state, "Decisions"), &[question, "For a month"]);
    assert!(world.titles_found(&shop, "heron backfill").contains(&line(&state, "Goal").to_owned()));

    world.ctxmgr(&["forget", "--matching", "heron table", "--yes"]).dir(&shop).ok();
    assert_omits(&agent.compact(), &["heron", "Move invoices"]);

    let fresh = world.agent("b", &shop);
    fresh.prompt("Implement the following plan:\n\n# Shard the carts\n1. Hash by tenant");
    let state = fresh.compact();
    assert_eq!(line(&state, "Goal"), "Shard the carts");
    assert_omits(&state, &["Implement the following"]);
}

#[test]
fn the_hosts_summary_is_not_repeated_and_a_cut_reply_keeps_its_next_step() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    work_on_second(&agent);
    agent.edit("src/bucket.rs");
    let next = "Next step: wire the bucket into the admin login.";
    agent.turn("go on", &format!("{}\n\n{next}", "The bucket refills once a second. ".repeat(40)));
    agent.send("PreCompact", json!({"trigger": "auto"}));
    let summary = "The user said: also exempt the health probe. Changed src/login.rs.";
    agent.send("PostCompact", json!({"trigger": "auto", "compact_summary": summary}));
    let state = agent.prompt("go on");
    assert_mentions(&state, &[SECOND, "five a minute", "src/bucket.rs", next]);
    assert_omits(&state, &["health probe", "src/login.rs"]);
}

#[test]
fn a_snapshot_of_an_earlier_task_is_not_the_goal() {
    let world = World::running();
    let agent = world.agent("a", &world.repository("shop"));
    finish_first(&agent);
    agent.operate("save-snapshot", json!({"workingOn": "Refund rounding"}));
    work_on_second(&agent);
    assert_eq!(line(&agent.compact(), "Goal"), SECOND);
}
