//! How long each page of the dashboard takes over HTTP.

use std::fs;

use serde_json::json;

use super::measure::{sample, timed};
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::{TAGS, Workload, prompt_payload, session_id};
use crate::support::port::Port;

pub fn report(rig: &Rig, work: &Workload) {
    let port = Port(rig.status().http.unwrap().replace("http://", ""));
    let token = fs::read_to_string(rig.world.home().token()).unwrap();
    let authorization = format!("Authorization: Bearer {}", token.trim());
    // `sign` is text that only a page with something on it has.
    let page = |name: &str, target: &dyn Fn() -> String, sign: &str| {
        let timing = sample(rig.options.few_runs(), |_| {
            let request = format!("GET {}", target());
            let (took, (status, body)) = timed(|| port.ask(&request, &[&authorization]));
            assert!(status == 200 && body.contains(sign), "no `{sign}` in {request}:\n{body}");
            took
        });
        table::median(&format!("Dashboard: {name}"), timing, Target::None);
    };
    let question = || work.question().replace(|c: char| !c.is_ascii_alphanumeric(), "+");
    let found = rig.operate("browse", json!({"kinds": ["observation"], "limit": 1})).to_string();
    let field = |name: &str| {
        let after = found.split_once(&format!("\"{name}\":\"")).expect(&found).1;
        after[..after.find('"').unwrap()].to_owned()
    };
    let (memory, session) = (field("id"), field("sessionId"));
    let (a_memory, a_session) = ("/knowledge/memory?", "/sessions/session?");

    work.seed("dashboard", 0);
    page("overview", &|| "/?project=shop".into(), a_session);
    page("knowledge", &|| "/knowledge?project=shop".into(), a_memory);
    page("knowledge, search", &|| format!("/knowledge?project=shop&q={}", question()), a_memory);
    page("knowledge, tag", &|| format!("/knowledge?project=shop&tag={}", TAGS[0]), a_memory);
    page("a memory", &|| format!("{a_memory}id={memory}"), &memory);
    page("review", &|| "/review?project=shop".into(), "/review/candidate?");
    page("sessions", &|| "/sessions?project=shop".into(), a_session);
    page("a session", &|| format!("{a_session}id={session}"), "src/");
    let agent = session_id();
    let prompt = prompt_payload(&work.question(), &agent, &rig.shop);
    rig.patient_hook("claude-code", "UserPromptSubmit", &prompt);
    page("agents", &|| "/agents?project=shop".into(), &agent);
    page("context preview", &|| format!("/context?project=shop&prompt={}", question()), "Matches");
    page("settings", &|| "/settings".into(), "tier1MaxTokens");
}
