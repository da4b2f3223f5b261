//! OpenCode, Pi and Qwen Code, from setup to uninstall.

use serde_json::{Value, json};

use crate::decisions::{RELAPSE, argue_out_the_timeout};
use crate::rig::{Agent, Pane, Run, Sandbox, Step, in_sandbox};

const FAILING: &str = "echo 'error: cart_total failed' >&2; exit 3";

/// Checks what capture and an import must both have stored.
#[track_caller]
fn assert_turn_is_stored(sandbox: &Sandbox, agent: Agent) {
    sandbox.wait_for_stored("observation", "The total now includes tax.");
    let events = sandbox.stored("event");
    let count = |text: &str| events.iter().filter(|it| it.to_string().contains(text)).count();
    assert!(count("Fix the cart total") > 0 && count("\"exitCode\":3") == 1, "{events:#?}");
    assert_eq!(events.iter().filter(|it| it["failed"] == true).count(), 1, "{events:#?}");
    let origins: Vec<Value> =
        sandbox.stored("session").iter().map(|it| it["origin"].clone()).collect();
    assert_eq!(origins, [format!("{}-plugin", agent.id())]);
}

fn is_served(agent: Agent, plugin: &str) {
    in_sandbox(|sandbox| {
        sandbox.add(agent);
        let report = sandbox.setup(&[agent]).run().succeeded().stdout;
        assert!(report.contains("a test hook reached the daemon"), "{report}");

        // Neither capture nor an import may take the denied call for a failure.
        let rule = ["rule", "add", "Use pnpm.", "--command", "npm install", "--block"];
        sandbox.ctxmgr(&rule).run().succeeded();
        let card = json!({"title": "Totals", "content": "Totals are in cents."});
        let steps = [agent.shell("npm install"), agent.shell(FAILING)]
            .into_iter()
            .chain(agent.mcp("contextmanager_save_card", card));
        let steps = steps.chain([Step::say("The total now includes tax.")]);
        let turn = sandbox.turn(agent, "Fix the cart total, please.", steps);
        assert_turn_is_stored(sandbox, agent);
        let (cards, session) = (sandbox.stored("card"), sandbox.stored("session")[0]["id"].clone());
        assert_eq!(cards.len(), 1, "{}", turn.last_request());
        assert_eq!(cards[0]["sessionId"], session);

        let doctor = sandbox.ctxmgr(&["doctor"]).run().stdout;
        assert!(
            doctor.contains("connected; last event") && !doctor.contains("is not connected"),
            "{doctor}"
        );
        assert!(sandbox.home.join(plugin).exists());
        sandbox.ctxmgr(&["uninstall", "--yes", "--purge"]).run().succeeded();
        assert!(!sandbox.home.join(plugin).exists());

        sandbox.ctxmgr(&["import", "--history", "--host", agent.id()]).run().succeeded();
        assert_turn_is_stored(sandbox, agent);
    });
}

#[test]
fn opencode() {
    is_served(Agent::OpenCode, ".config/opencode/plugins");
}

#[test]
fn opencode_2() {
    is_served(Agent::OpenCode2, ".config/opencode/plugins");
}

#[test]
fn pi() {
    is_served(Agent::Pi, ".pi/agent/extensions");
}

#[test]
fn qwen_code() {
    is_served(Agent::QwenCode, ".qwen/extensions/contextmanager");
}

#[test]
fn a_decision_made_in_opencode_reaches_pi_qwen_code_and_claude_code() {
    in_sandbox(|sandbox| {
        [Agent::OpenCode, Agent::Pi, Agent::QwenCode].into_iter().for_each(|it| sandbox.add(it));
        sandbox.installer().run().succeeded();
        argue_out_the_timeout(sandbox, Agent::OpenCode);
        for agent in [Agent::Pi, Agent::QwenCode, Agent::ClaudeCode] {
            let request = sandbox.turn(agent, RELAPSE, [Step::say("Done.")]).first_request();
            assert!(
                request.contains("keep the webhook timeout at 5 seconds"),
                "{agent:?}: {request}"
            );
            assert!(!request.contains("90 seconds"), "{agent:?}: {request}");
        }
    });
}

fn is_woken_for_mail(agent: Agent) {
    in_sandbox(|sandbox| {
        sandbox.add(agent);
        sandbox.setup(&[agent]).run().succeeded();
        let pane = Pane::open(sandbox, agent);
        pane.prompt("Say hello.", [Step::say("Hello.")]);
        pane.finish();
        sandbox.ctxmgr(&["send", &pane.id(), "The schema has changed."]).run().succeeded();
        pane.wait_until("its mail", || pane.heard("The schema has changed.") > 0);
    });
}

#[test]
fn idle_opencode_is_woken() {
    is_woken_for_mail(Agent::OpenCode);
}

#[test]
fn idle_opencode_2_is_woken() {
    is_woken_for_mail(Agent::OpenCode2);
}

#[test]
fn idle_pi_is_woken() {
    is_woken_for_mail(Agent::Pi);
}

#[test]
fn idle_qwen_code_is_woken() {
    is_woken_for_mail(Agent::QwenCode);
}

#[test]
fn unfinished_work_is_handed_from_each_to_the_next() {
    in_sandbox(|sandbox| {
        let agents = [Agent::Pi, Agent::OpenCode, Agent::QwenCode];
        agents.into_iter().for_each(|agent| sandbox.add(agent));
        sandbox.setup(&agents).run().succeeded();
        let failing = "cargo test";
        sandbox.replace_program("cargo", "echo 'test cart_total ... FAILED'; exit 101");
        let goals = ["Add tax to the cart total.", "Round refunds to whole cents.", "Go on."];
        for (at, agent) in agents.into_iter().enumerate() {
            let edit = agent.write_file(&sandbox.project.join(format!("cart{at}.rs")), "tax\n");
            let heard =
                sandbox.turn(agent, goals[at], [edit, agent.shell(failing)]).first_request();
            assert!(at == 0 || heard.contains(goals[at - 1]), "{agent:?}: {heard}");
        }
    });
}

#[test]
fn a_projects_file_beside_the_plugin_stores_each_event_once_and_is_taken_back() {
    in_sandbox(|sandbox| {
        let agents = [Agent::OpenCode, Agent::Pi, Agent::QwenCode];
        agents.into_iter().for_each(|agent| sandbox.add(agent));
        sandbox.installer().run().succeeded();
        sandbox.setup(&agents).arg("--hooks-only").run().succeeded();
        for agent in agents {
            let prompt = format!("Greet {} for me.", agent.id());
            let trust: &[&str] = if matches!(agent, Agent::Pi) { &["--approve"] } else { &[] };
            sandbox.turn_with(agent, trust, &prompt, [agent.shell(FAILING), Step::say("Hello.")]);
            let events = sandbox.stored("event");
            let is_it = |it: &&Value| it["type"] == "prompt" && it.to_string().contains(&prompt);
            assert_eq!(events.iter().filter(is_it).count(), 1, "{events:#?}");
        }
        assert_eq!(sandbox.stored("event").iter().filter(|it| it["exitCode"] == 3).count(), 3);
        sandbox.ctxmgr(&["uninstall", "--yes"]).run().succeeded();
        // Qwen Code has added a version to its file, which therefore stays.
        assert_eq!(sandbox.command("grep").args(["-rl", "ctxmgr", "."]).run().stdout, "");
    });
}

fn keeps_its_task_through_a_compaction(agent: Agent, command: &str, summary: &str) {
    in_sandbox(|sandbox| {
        sandbox.add(agent);
        sandbox.write(".pi/agent/settings.json", r#"{"compaction":{"keepRecentTokens":10}}"#);
        sandbox.setup(&[agent]).run().succeeded();
        let pane = Pane::open(sandbox, agent);
        let edit = agent.write_file(&sandbox.project.join("cart.rs"), "tax\n");
        pane.prompt(
            "Add tax to the cart total.",
            [edit, Step::say(&"So far so good. ".repeat(200))],
        );
        pane.finish();
        // Some ask for the summary with tools, and some without. Qwen Code also asks for a suggested
        // prompt at about this time.
        pane.model.follow([summary; 3].map(Step::say));
        pane.submit(command);
        pane.wait_until("the summary", || {
            let mut events = sandbox.stored("event").into_iter();
            events.any(|it| it["type"] == "post-compact" && it.to_string().contains("Mock reply."))
        });
        pane.prompt("Go on.", [Step::say("Done.")]);
        pane.finish();
        assert!(
            pane.heard("Goal: Add tax to the cart total.") > 0,
            "{}",
            pane.model.latest_request()
        );
    });
}

#[test]
fn pi_keeps_its_task_through_a_compaction() {
    keeps_its_task_through_a_compaction(Agent::Pi, "/compact", "Mock reply.");
}

#[test]
fn opencode_keeps_its_task_through_a_compaction() {
    keeps_its_task_through_a_compaction(Agent::OpenCode, "/compact", "Mock reply.");
}

#[test]
fn opencode_2_keeps_its_task_through_a_compaction() {
    let summary = "## Objective\n- Mock reply.\n## Requirements\n## Decisions\n## Work State\n\
        ### Completed\n### Active\n### Blocked\n## Next Move\n## Relevant Files\n## Important Context";
    keeps_its_task_through_a_compaction(Agent::OpenCode2, "/compact", summary);
}

#[test]
fn qwen_code_keeps_its_task_through_a_compaction() {
    let summary = "<state_snapshot>Mock reply.</state_snapshot>";
    keeps_its_task_through_a_compaction(Agent::QwenCode, "/compress", summary);
}
