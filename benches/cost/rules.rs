//! What rules add to the hook before a call.

use serde_json::{Value, json};

use super::measure::{calls, sample};
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::{TAGS, Workload, session_id};

const RULES: usize = 200;
const TARGET: Target = Target::AtMost(5.0);

/// A third of the rules name a command, a third a path and the rest a text. Many name the programs
/// and folders that the timed calls use, so that they are not all passed over at a glance.
fn check(number: usize) -> Value {
    let topic = format!("{}{number}", TAGS[number % TAGS.len()]);
    match number % 9 {
        0 => json!({"command": format!("cargo {topic} --release")}),
        1 => json!({"command": format!("git push --force {topic}")}),
        2 => json!({"command": format!("{topic} install")}),
        3 => json!({"path": format!("src/{topic}/**")}),
        4 => json!({"path": format!("*.{topic}.{{ts,rs}}")}),
        5 => json!({"path": format!("**/generated/{topic}_*.rs")}),
        6 => json!({"text": format!(r"\b{topic}\s*\("), "path": "src/**"}),
        7 => json!({"text": format!(r"\w+\.{topic}\(\)")}),
        _ => json!({"text": format!("(?i)todo:? {topic}"), "path": "*.rs"}),
    }
}

pub fn report(rig: &Rig, work: &Workload) {
    rig.start_and_settle(None);
    let (runs, session) = (rig.options.runs, session_id());
    let time = |what: &str, target, input: &dyn Fn() -> Value, said: &str| {
        work.seed(what, 0);
        let ask = |_| {
            let mut payload = input();
            payload["hook_event_name"] = "PreToolUse".into();
            payload.as_object_mut().unwrap().remove("tool_response");
            let (time, reply) = rig.patient_hook("claude-code", "PreToolUse", &payload);
            assert_eq!(reply.contains("\"deny\""), !said.is_empty(), "{reply}");
            assert!(reply.contains(said), "{reply}");
            time
        };
        table::median(what, rig.storing(calls(runs), || sample(runs, ask)), target);
    };
    let call = |tool| work.tool_payload(&work.tool(tool, &rig.shop), &session, &rig.shop);
    time("Before a command, no rule", Target::None, &|| call("Bash"), "");
    time("Before an edit, no rule", Target::None, &|| call("Edit"), "");

    let add = |number| {
        let rule = json!({"words": format!("Rule {number} of the shop."), "check": check(number), "block": true});
        rig.operate("add-rule", rule)["id"].clone()
    };
    let ids: Vec<Value> = (0..RULES).map(add).collect();
    rig.stop();
    rig.start_and_settle(None);
    let denied = || {
        let mut payload = call("Bash");
        payload["tool_input"]["command"] = "cd src && cache2 install".into();
        payload
    };
    time(&format!("Before a command, {RULES} rules"), TARGET, &|| call("Bash"), "");
    time(&format!("Before an edit, {RULES} rules"), TARGET, &|| call("Edit"), "");
    time(&format!("A denial, {RULES} rules"), TARGET, &denied, "Rule 2 of the shop.");
    rig.operate("remove-memories", json!({"ids": ids}));
    rig.stop();
}
