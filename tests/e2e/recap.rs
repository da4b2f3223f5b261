//! What happened: the recap, a session's story, and what a new session hears of earlier ones.

use std::path::{Path, PathBuf};

use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column};

const REFUNDS: &str = "Correct the rounding of refunds";
const LOGIN: &str = "Add rate limiting to the login endpoint";
const PULL_REQUEST: &str = "https://example.com/shop/pull/12";

/// One session that committed a task, and then left another with a failing test.
fn shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("first-session", &shop);
    agent.prompt(REFUNDS);
    agent.edit("src/refund.rs");
    agent.reply("All tests pass. Refunds now round down per line.");
    agent.prompt("commit and open a PR");
    agent.run_command("git commit -am 'Round refunds down'", "[main 1a2b3c4] Round refunds down");
    agent.run_command("gh pr create --fill", PULL_REQUEST);
    agent.reply("Pushed.");
    agent.prompt(LOGIN);
    agent.edit("src/login.rs");
    agent.fail_command("cargo test", "test login_limit ... FAILED");
    agent.reply("The limiter is in, and one test is red.");
    agent.end();
    (world, shop)
}

/// A finished task of Codex's at this time.
fn import_task(world: &World, shop: &Path, at: i64, goal: &str) {
    let event = |step: i64, body: Value| {
        let common = json!({"id": format!("{at}-{step}"), "at": at + step, "origin": "codex-plugin", "sessionId": format!("s{at}"), "cwd": shop});
        let fields = crate::support::agent::merged(common, body);
        format!("{}\n", json!({"event": fields}))
    };
    world.append_to_queue(event(0, json!({"type": "prompt", "text": goal})));
    world.append_to_queue(event(1, json!({"type": "stop", "response": "It is in place."})));
    world.wait_until_drained();
}

fn recap(world: &World, shop: &Path, options: &[&str]) -> Vec<Value> {
    let listed = world.ctxmgr(&[&["recap", "--json"], options].concat()).dir(shop).json();
    listed["tasks"].as_array().unwrap().clone()
}

#[test]
fn the_recap_lists_tasks_with_what_came_of_them() {
    let (world, shop) = shop();
    let tasks = recap(&world, &shop, &[]);
    assert_eq!(column(&tasks, "goal"), [REFUNDS, LOGIN]);
    let expected = json!({
        "agent": "Claude Code",
        "status": "committed",
        "outcome": "Refunds now round down per line.",
        "files": ["src/refund.rs"],
        "commits": [{"id": "1a2b3c4", "subject": "Round refunds down"}],
        "pullRequests": [PULL_REQUEST],
    });
    assert_fields(&tasks[0], expected);
    assert_eq!(tasks[1]["status"], "unfinished");

    let text = world.ctxmgr(&["recap"]).dir(&shop).ok();
    assert_mentions(&text, &["day 20", REFUNDS, "Claude Code", "1a2b3c4", PULL_REQUEST]);
    let by_tool = world.mcp(&shop).call("copilot.query", json!({"type": "tasks", "since": "2d"}));
    assert_eq!(column(by_tool["tasks"].as_array().unwrap(), "goal"), [LOGIN, REFUNDS]);

    let story = world.ctxmgr(&["session", "show", "first"]).ok();
    assert_mentions(&story, &[REFUNDS, "commit and open a PR", LOGIN, "login_limit"]);
}

#[test]
fn days_are_those_of_the_users_time_zone() {
    let world = World::running();
    let shop = world.repository("shop");
    import_task(&world, &shop, time::parse_rfc3339("2026-03-02T23:30:00Z").unwrap(), LOGIN);
    for (zone, day, other) in
        [("UTC0", "2026-03-02", "2026-03-03"), ("JST-9", "2026-03-03", "2026-03-02")]
    {
        let run = |args: &[&str]| world.ctxmgr(args).env("TZ", zone).dir(&shop).ok();
        assert_mentions(&run(&["recap", "--since", day, "--until", day]), &[LOGIN, day]);
        assert_omits(&run(&["recap", "--since", other, "--until", other]), &[LOGIN]);
        assert_mentions(&run(&["search", "--since", day, "--until", day, "login"]), &[day]);
    }
    let refusal = world.ctxmgr(&["recap", "--since", "03/04/2026"]).dir(&shop).exits(1);
    assert_mentions(&refusal.stderr, &["`since` is not a time", "yesterday"]);
}

#[test]
fn sessions_that_were_only_opened_hide_no_task() {
    let (world, shop) = shop();
    for id in 0..25 {
        let idle = world.agent(&id.to_string(), &shop);
        idle.start();
        idle.end();
    }
    let agent = world.agent("asker", &shop);
    assert_mentions(&agent.start(), &["Unfinished", LOGIN, REFUNDS]);
    assert_mentions(&agent.prompt("Where did we leave off?"), &[LOGIN, REFUNDS]);
}

#[test]
fn a_prompt_that_asks_what_happened_gets_the_recap() {
    let (world, shop) = shop();
    let earlier = time::now() - 3 * DAY;
    import_task(&world, &shop, earlier, "Translate the checkout page into Danish");
    let weekday = time::format_utc(earlier, "%A");

    let agent = world.agent("asker", &shop);
    let told = agent.prompt(&format!("what did I do on {weekday}?"));
    assert_mentions(&told, &[&weekday, "Codex", "Danish"]);
    assert_omits(&told, &[REFUNDS, "what did I do"]);
    assert_mentions(&agent.prompt("Where did we leave off?"), &[LOGIN, "unfinished", REFUNDS]);
    assert_mentions(&agent.prompt("what did we do on 2020-01-01?"), &["No tasks are recorded"]);
    assert_eq!(agent.prompt("what happened?"), "");
    assert_eq!(world.agent("other", &world.repository("clinic")).prompt("Where were we?"), "");
    assert_mentions(&world.agent("new", &shop).prompt("what happened?"), &[LOGIN]);
    assert_eq!(recap(&world, &shop, &["--since", &weekday]).len(), 3);
}

#[test]
fn a_new_session_hears_of_finished_tasks_and_offered_work_can_be_marked_done() {
    let (world, shop) = shop();
    let start = |id: &str| world.agent(id, &shop).start();
    let told = start("second");
    let (offered, finished) = told.split_once("Last finished tasks").expect(&told);
    assert_mentions(offered, &["Unfinished", LOGIN]);
    assert_mentions(finished, &[REFUNDS, "1a2b3c4"]);
    assert_omits(finished, &[LOGIN]);

    world.mcp(&shop).call("ctx", json!({"mode": "markDone", "id": "first"}));
    assert_omits(&start("third"), &["Unfinished", "login_limit"]);
    assert_eq!(world.operate(&shop, "pulse", json!({}))["blockers"], json!([]));
    let copy = World::running();
    copy.import_records(world.export());
    assert_omits(&copy.agent("later", &shop).start(), &["Unfinished"]);

    world.ctxmgr(&["session", "done", "first", "--undo"]).ok();
    assert_mentions(&start("fourth"), &["Unfinished"]);
    world.ctxmgr(&["session", "done", "first"]).ok();
    world.agent("first-session", &shop).prompt("go on");
    assert_mentions(&start("fifth"), &["Unfinished"]);
}

#[test]
fn work_that_another_session_took_over_and_finished_is_not_offered() {
    let world = World::running();
    let shop = world.repository("shop");
    let (first, second) = (world.agent("a", &shop), world.agent("b", &shop));
    first.prompt(LOGIN);
    first.use_tool(
        "TodoWrite",
        json!({"todos": [{"content": "Add it", "status": "pending"}]}),
        json!({}),
    );
    first.end();
    assert_mentions(&second.start(), &["Unfinished"]);
    second.prompt("go on with that");
    second.operate("resume", json!({"sessionId": "a"}));
    second.edit("src/login.rs");
    second.reply("The limiter is in.");
    assert_omits(&world.agent("c", &shop).start(), &["Unfinished"]);
}

#[test]
fn the_person_sees_one_line_when_memory_is_recalled_or_saved() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Payment retries \u{1b}[2J", "Three, with backoff.", json!({}));
    let ask = |id: &str, prompt: &str| {
        world.agent(id, &shop).send("UserPromptSubmit", json!({"prompt": prompt}))
    };
    let reply = ask("a", "How do payment retries work?");
    assert_eq!(reply["systemMessage"], "ContextManager recalled \"Payment retries \u{FFFD}[2J\"");
    assert_omits(&reply["hookSpecificOutput"].to_string(), &["ContextManager recalled"]);
    assert_eq!(ask("a", "thanks"), json!({}));

    let agent = world.agent("a", &shop);
    let card = agent.operate("save-card", json!({"title": "Money", "content": "Integer cents."}));
    let call = json!({"tool_name": "mcp__plugin_contextmanager_cm__contextmanager_save_card"});
    let undo = format!("to undo, `ctxmgr card remove {}`", card["id"].as_str().unwrap());
    let saved = json!({"systemMessage": format!("ContextManager saved \"Money\"; {undo}")});
    assert_eq!(agent.send("PostToolUse", call), saved);

    world.ctxmgr(&["config", "set", "notices.show", "false"]).ok();
    let reply = ask("b", "How do payment retries work?");
    assert!(
        reply.get("systemMessage").is_none() && reply.to_string().contains("backoff"),
        "{reply}"
    );
}
