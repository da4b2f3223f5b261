//! Two real agents in panes of one tmux server, which write to each other.

use std::fs;

use ctxmgr_core::hosts::mail::NUDGE;
use serde_json::json;

use crate::rig::{Agent, Pane, REPOSITORY, Run, Sandbox, Step, in_sandbox};

fn sending(from: &Pane, to: &Pane, text: &str) -> Vec<Step> {
    let mut steps =
        from.agent.mcp("orchestrator_send", json!({"sessionId": to.id(), "message": text}));
    steps.push(Step::say("Sent."));
    steps
}

/// Several lines that a host or a shell would act on, were they typed.
fn letter(mark: &str) -> String {
    format!("/exit\n!touch typed\n\n  $(touch typed) C-c Enter, é\nHeron {mark}")
}

fn wait_for_mail(pane: &Pane, text: &str) {
    pane.wait_until("its mail", || pane.heard(text) > 0);
    assert!(pane.heard("not from your user") > 0);
}

fn exchange_while_idle(asker: &Pane, answerer: &Pane) {
    let (question, answer) = (letter("idle question"), letter("idle answer"));
    answerer.model.follow(sending(answerer, asker, &answer));
    answerer.model.hold(true);
    asker.prompt("Ask the idle one.", sending(asker, answerer, &question));
    asker.finish();
    wait_for_mail(answerer, &question);
    assert!(answerer.heard(&asker.id()) > 0);
    asker.model.follow([Step::say("Read.")]);
    answerer.model.hold(false);
    answerer.finish();
    wait_for_mail(asker, &answer);
    asker.finish();
    assert_eq!((answerer.heard(&question), asker.heard(&answer)), (1, 1));
}

fn exchange_while_busy(asker: &Pane, answerer: &Pane) {
    let (question, answer) = (letter("busy question"), letter("busy answer"));
    answerer.model.hold(true);
    let steps = [Step::say("Thought.")].into_iter().chain(sending(answerer, asker, &answer));
    answerer.prompt("Think for long.", steps);
    asker.prompt("Ask the busy one.", sending(asker, answerer, &question));
    asker.finish();
    assert!(asker.heard("the agent is busy") > 0);

    asker.model.hold(true);
    asker.prompt("Now you think.", [Step::say("Thought."), Step::say("Read.")]);
    answerer.model.hold(false);
    answerer.finish();
    wait_for_mail(answerer, &question);
    assert_eq!(asker.heard(&answer), 0);
    asker.model.hold(false);
    wait_for_mail(asker, &answer);
    asker.finish();
}

fn open_a_dialog(pane: &Pane, file: &str) {
    let command = format!("touch {file}");
    let step = match pane.agent {
        Agent::Codex => {
            let call = json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "Go?"});
            Step::call("exec_command", call)
        }
        agent => agent.shell(&command),
    };
    pane.prompt("Run the command.", [step, Step::say("Ran.")]);
    pane.wait_until("the dialog", || pane.entry()["awaitingApproval"] == true);
}

fn mail_during_an_approval(sandbox: &Sandbox, pane: &Pane) {
    let (file, text) = (format!("approved-{}", pane.agent.id()), letter("approval"));
    open_a_dialog(pane, &file);
    let sent = sandbox.ctxmgr(&["send", &pane.id(), &text]).run().succeeded().stdout;
    assert!(sent.contains("queued") && sent.contains("approval"), "{sent}");
    // Longer than it takes to type into an idle pane.
    std::thread::sleep(std::time::Duration::from_secs(4));
    assert!(!sandbox.project.join(&file).exists() && pane.screen().contains("1. "));
    assert_eq!(pane.heard(&text), 0);
    pane.finish();
    assert!(sandbox.project.join(&file).exists());
    assert_eq!(pane.heard(&text), 1);
}

fn collision(sandbox: &Sandbox, first: &Pane, second: &Pane) {
    let name = format!("{}.txt", first.agent.id());
    let file = sandbox.project.join(&name);
    for (pane, prompt) in
        [(first, "Write the tax table for Danish invoices."), (second, "Write the same file.")]
    {
        pane.prompt(prompt, [pane.agent.write_file(&file, "7\n"), Step::say("Written.")]);
        pane.finish();
        // Some hosts refuse to overwrite a file.
        fs::remove_file(&file).unwrap();
    }
    assert_eq!(second.heard(&format!("{name} was changed")), 1);
    assert!(second.heard("Write the tax table for Danish invoices.") > 0);
}

fn work_together(sandbox: &Sandbox, agents: [Agent; 2]) {
    sandbox.setup(&agents).run().succeeded();
    let [one, other] = agents.map(|agent| {
        let pane = Pane::open(sandbox, agent);
        pane.prompt("Say hello.", [Step::say("Hello.")]);
        pane.finish();
        pane
    });
    assert_eq!(other.heard("Also working in this project"), 1);
    exchange_while_idle(&one, &other);
    exchange_while_busy(&one, &other);
    for (pane, peer) in [(&one, &other), (&other, &one)] {
        mail_during_an_approval(sandbox, pane);
        collision(sandbox, pane, peer);
    }

    let mail = sandbox.ctxmgr(&["agents", "messages", "--json"]).run().succeeded().json();
    let states: Vec<_> =
        mail["messages"].as_array().unwrap().iter().map(|m| &m["status"]).collect();
    assert_eq!(states, ["delivered"; 6]);
    assert!(!sandbox.project.join("typed").exists());
    // Anything else in a prompt would pass for a person, and restart the count of hops.
    let typed = ["Say hello", "Ask the", "Think for", "Now you", "Run the", "Write the"];
    for event in sandbox.stored("event").iter().filter(|event| event["type"] == "prompt") {
        let text = event["text"].as_str().unwrap().trim();
        let is_wake = text.is_empty() || text == NUDGE || text.starts_with("<task-notification>");
        assert!(is_wake || typed.iter().any(|start| text.starts_with(start)), "{event}");
    }
    let export = sandbox.ctxmgr(&["export"]).run().succeeded().stdout;
    let leak = export.lines().find(|line| line.contains("Heron"));
    assert_eq!(leak, None, "mail was captured");

    for pane in [one, other] {
        pane.kill();
        pane.wait_until("it to count as stopped", || pane.entry()["status"] == "stopped");
        pane.wait_until("its waiter to leave", || Pane::waiters() == 0);
    }
}

#[test]
fn claude_code_and_copilot_cli_work_together() {
    in_sandbox(|sandbox| work_together(sandbox, [Agent::ClaudeCode, Agent::CopilotCli]));
}

#[test]
fn codex_and_gemini_cli_work_together() {
    in_sandbox(|sandbox| work_together(sandbox, [Agent::Codex, Agent::GeminiCli]));
}

fn assert_mail_follows_a_refusal(sandbox: &Sandbox, agents: [Agent; 2]) {
    sandbox.setup(&agents).run().succeeded();
    let text = letter("refusal");
    let panes = agents.map(|agent| {
        let pane = Pane::open(sandbox, agent);
        open_a_dialog(&pane, "refused");
        pane.wait_until("its options", || pane.screen().contains("1. "));
        sandbox.ctxmgr(&["send", &pane.id(), &text]).run().succeeded();
        pane.press("Escape");
        pane.wait_until("it to count as idle", || pane.entry()["status"] == "idle");
        assert_eq!(pane.heard(&text), 0);
        pane
    });
    for pane in panes {
        if matches!(pane.agent, Agent::Codex) {
            let mail = || sandbox.ctxmgr(&["agents", "messages"]).run().succeeded().stdout;
            pane.wait_until("the reason", || mail().contains("nothing from its queue"));
            pane.prompt("Go on.", [Step::say("Read.")]);
        }
        wait_for_mail(&pane, &text);
        pane.finish();
        assert_eq!(pane.heard(&text), 1);
    }
    assert!(!sandbox.project.join("refused").exists());
}

#[test]
fn claude_code_and_copilot_cli_get_mail_after_esc() {
    in_sandbox(|sandbox| {
        assert_mail_follows_a_refusal(sandbox, [Agent::ClaudeCode, Agent::CopilotCli]);
    });
}

#[test]
fn codex_and_gemini_cli_get_mail_after_esc() {
    in_sandbox(|sandbox| assert_mail_follows_a_refusal(sandbox, [Agent::Codex, Agent::GeminiCli]));
}

/// Even before its first prompt, and with a draft that rules out typing.
fn assert_woken_by_its_waiter(sandbox: &Sandbox) {
    sandbox.turn(Agent::ClaudeCode, "Hello.", [Step::say("Hello.")]);
    assert_eq!(Pane::waiters(), 0);

    let pane = Pane::open(sandbox, Agent::ClaudeCode);
    pane.wait_until("its start", || pane.entry()["status"] == "idle");
    pane.press("half a thought");
    for text in [letter("first"), letter("second")] {
        pane.model.follow([Step::say("Read.")]);
        sandbox.ctxmgr(&["send", &pane.id(), &text]).run().succeeded();
        wait_for_mail(&pane, &text);
        pane.finish();
    }
    assert!(pane.screen().contains("half a thought") && pane.heard("half a thought") == 0);
    assert_eq!(pane.entry()["task"], "");
}

#[test]
fn claude_code_is_woken_by_its_plugin() {
    in_sandbox(|sandbox| {
        sandbox.setup(&[Agent::ClaudeCode]).run().succeeded();
        assert_woken_by_its_waiter(sandbox);
    });
}

#[test]
fn claude_code_is_woken_by_a_projects_hook_file() {
    in_sandbox(|sandbox| {
        sandbox.installer().args(["--hooks-only", "--host", "claude-code"]).run().succeeded();
        assert_woken_by_its_waiter(sandbox);
    });
}

#[test]
fn a_message_from_the_dashboard_reaches_a_real_agent() {
    in_sandbox(|sandbox| {
        sandbox.setup(&[Agent::ClaudeCode]).run().succeeded();
        let (pane, text) = (Pane::open(sandbox, Agent::ClaudeCode), letter("dashboard"));
        pane.wait_until("its start", || pane.entry()["status"] == "idle");
        pane.model.follow([Step::say("Read.")]);
        let mut browser = sandbox.command("node");
        browser.arg(format!("{REPOSITORY}/tests/browser/mail.js")).env("LETTER", &text);
        browser.args(["send", env!("CARGO_BIN_EXE_ctxmgr")]).run().succeeded();
        wait_for_mail(&pane, &text);
        pane.finish();
        assert_eq!((pane.heard(&text), pane.heard("from the ContextManager dashboard")), (1, 1));
    });
}

#[test]
fn the_orchestrate_agent_is_offered() {
    in_sandbox(|sandbox| {
        let agents = [Agent::ClaudeCode, Agent::CopilotCli, Agent::GeminiCli];
        sandbox.setup(&agents).run().succeeded();
        for agent in &agents[..2] {
            let turn =
                sandbox.turn_with(*agent, &["--agent=contextmanager:orchestrate"], "Hi.", []);
            assert!(turn.first_request().contains("Follow the user's lead"), "{agent:?}");
        }
        let request = sandbox.turn(Agent::GeminiCli, "Hi.", []).first_request();
        assert!(request.contains("Coordinates the user's other running coding agents"));
    });
}
