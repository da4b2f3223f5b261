//! What a host waits for at each hook.

use std::time::Duration;

use serde_json::json;

use super::measure::{Timing, calls, sample};
use super::rig::Rig;
use super::store::{PLANTED_CONTENT, PLANTED_PROMPT};
use super::table::Target::{self, AtMost};
use super::table::{self, grouped};
use super::workload::{Workload, prompt_payload, session_id};

pub const CAPTURE_TARGETS: [Target; 2] = [AtMost(3.3), AtMost(10.0)];
const PROMPT_TARGETS: [Target; 2] = [AtMost(50.0), AtMost(100.0)];
const PROMPTS_IN_A_SESSION: usize = 20;
const AGENTS: usize = 50;

pub fn capture_one(rig: &Rig, work: &Workload, session: &str) -> Duration {
    rig.hook("PostToolUse", &work.tool_payload(&work.any_tool(&rig.shop), session, &rig.shop)).0
}

fn capture_many(rig: &Rig, work: &Workload) -> Timing {
    work.seed("capture", 0);
    let session = session_id();
    sample(rig.options.runs, |_| capture_one(rig, work, &session))
}

pub fn capture(rig: &Rig, work: &Workload) -> Timing {
    let timing = rig.storing(calls(rig.options.runs), || capture_many(rig, work));
    table::note("`/bin/true`", &format!("{} ms", grouped(timing.empty)));
    table::median_and_p99("Capture hook", timing, CAPTURE_TARGETS);
    timing
}

pub fn with_the_daemon_down(rig: &Rig, work: &Workload) {
    rig.start(None);
    let timing = rig.storing(calls(rig.options.runs), || {
        rig.stop();
        let timing = capture_many(rig, work);
        rig.start(None);
        timing
    });
    rig.stop();
    table::median_and_p99("Capture hook, daemon down", timing, CAPTURE_TARGETS);
}

pub fn prompt(rig: &Rig, work: &Workload) -> Timing {
    let ask = |prompt: &str, session: &str| {
        let payload = prompt_payload(prompt, session, &rig.shop);
        rig.patient_hook("claude-code", "UserPromptSubmit", &payload)
    };
    let recalled_by_meaning = |session: &String| {
        rig.operate("why", json!({"sessionId": session})).to_string().matches("similarity ").count()
    };
    let session = session_id();
    let (_, told) = ask(PLANTED_PROMPT, &session);
    assert!(told.contains(PLANTED_CONTENT) && recalled_by_meaning(&session) > 0, "{told}");

    work.seed("prompts", 0);
    let mut sessions = Vec::new();
    let mut ask_many = |runs: usize, pasted: &str| {
        rig.storing(calls(runs), || {
            sample(runs, |n| {
                if n.is_multiple_of(PROMPTS_IN_A_SESSION) {
                    sessions.push(session_id());
                }
                ask(&(work.question() + pasted), &sessions[sessions.len() - 1]).0
            })
        })
    };
    let timing = ask_many(rig.options.runs, "");
    let log: String = (0..800)
        .map(|n| format!("\n12:{n:04} WARN worker-{n} retry={} took {n}ms on /srv/{n}", n % 7))
        .collect();
    let with_log = ask_many(rig.options.few_runs(), &log);

    let recalled: usize = sessions.iter().map(recalled_by_meaning).sum();
    // Most questions rightly get nothing, so a few of them prove nothing.
    assert!(recalled > 0 || rig.options.runs < 100, "the timed prompts recall by meaning");
    table::median_and_p99("Prompt hook, hybrid recall", timing, PROMPT_TARGETS);
    table::median("The same with a 45 KB log pasted", with_log, Target::None);
    let prompts = calls(rig.options.runs) + calls(rig.options.few_runs());
    table::note("Recalled", &format!("{recalled} memories for {prompts} prompts"));
    timing
}

/// With many live agents, each of which has changed a file.
pub fn among_agents(rig: &Rig, work: &Workload) {
    rig.start_and_settle(None);
    work.seed("agents", 0);
    let edit = |session: &str| work.tool_payload(&work.tool("Edit", &rig.shop), session, &rig.shop);
    let tell = |event, payload| rig.patient_hook("claude-code", event, &payload);
    let agents: Vec<String> = (0..AGENTS).map(|_| session_id()).collect();
    for agent in &agents {
        tell("UserPromptSubmit", prompt_payload(&work.prompt(), agent, &rig.shop));
        tell("PostToolUse", edit(agent));
    }
    let listed = rig.ctxmgr(&["agents", "--json", "--status", "active"]).json();
    assert!(listed["agents"].as_array().unwrap().len() >= AGENTS);

    let (runs, session) = (rig.options.runs, session_id());
    let capture = rig.storing(calls(runs), || capture_many(rig, work));
    table::median_and_p99(&format!("Capture hook, {AGENTS} agents"), capture, CAPTURE_TARGETS);
    let before_edit = |_| {
        let mut payload = edit(&session);
        payload["hook_event_name"] = "PreToolUse".into();
        payload.as_object_mut().unwrap().remove("tool_response");
        tell("PreToolUse", payload).0
    };
    let timing = rig.storing(calls(runs), || sample(runs, before_edit));
    let what = format!("Hook before an edit, {AGENTS} agents");
    table::median_and_p99(&what, timing, [Target::None; 2]);
    for agent in &agents {
        tell("SessionEnd", json!({"session_id": agent, "cwd": rig.shop, "reason": "other"}));
    }
    rig.stop();
}
