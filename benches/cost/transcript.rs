//! What a long session's transcript costs: once in full, and then for each new turn.

use ctxmgr_core::time;
use serde_json::{Value, json};

use super::measure::{mebibytes, sample, timed};
use super::options::Options;
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::Workload;
use crate::support::transcript::append;

const BYTES_FOR_A_MEMORY: usize = 2_000;
const CALLS_IN_A_TURN: usize = 12;

pub fn report(options: &Options, work: &Workload) {
    let rig = Rig::new(options, work, None);
    rig.start(None);
    let transcript = rig.world.file("user/.copilot/session-state/long/events.jsonl", "");
    let (mut turns, mut bytes) = (0, 0);
    let mut add_turn = || {
        let lines = turn(work, turns);
        append(&transcript, &lines);
        (turns, bytes) = (turns + 1, bytes + lines.len());
        bytes
    };
    let size = std::iter::repeat_with(&mut add_turn)
        .find(|bytes| *bytes >= options.largest() * BYTES_FOR_A_MEMORY);
    let stop = || {
        let payload = json!({
            "sessionId": "long", "cwd": rig.shop, "timestamp": time::now(),
            "transcriptPath": transcript, "stopReason": "end_turn",
        });
        let until_stored = || {
            rig.patient_hook("copilot-cli", "agentStop", &payload);
            rig.counts();
        };
        timed(until_stored).0
    };
    let first = stop();
    let later = sample(options.few_runs(), |_| {
        add_turn();
        stop()
    });
    let peak = mebibytes(rig.pid(), "VmHWM").unwrap();
    let observed = rig.operate("browse", json!({"kinds": ["observation"], "limit": 1}));
    assert_eq!(observed["total"], turns, "every turn is observed once");

    table::heading(&format!("A live transcript of {} MB", size.unwrap() / 1_000_000));
    table::figure("First stop, until stored", first.as_secs_f64(), "s", Target::None);
    table::median("A later stop, with one new turn", later, Target::None);
    table::figure("The daemon's peak resident", peak, "MiB", Target::AtMost(50.0));
}

/// In Copilot CLI's form, whose stops need the transcript. Most bytes are tool results and the
/// hook inputs that repeat them, and now and then there is an image.
fn turn(work: &Workload, n: usize) -> String {
    let line = |kind: &str, data: Value| {
        let (id, timestamp) = (ctxmgr_core::ids::random_hex(16), time::rfc3339(time::now()));
        format!("{}\n", json!({"type": kind, "data": data, "id": id, "timestamp": timestamp}))
    };
    work.change_subject();
    let mut lines = line("user.message", json!({"content": work.prompt()}));
    for _ in 0..CALLS_IN_A_TURN {
        let request = json!({"name": "view", "arguments": {"path": work.file()}});
        let result = json!({"content": work.code(1..=300)});
        lines += &line("assistant.message", json!({"content": "", "toolRequests": [request]}));
        lines += &line("tool.execution_start", request);
        lines += &line("hook.start", json!({"hookType": "postToolUse", "input": result}));
        lines += &line("tool.execution_complete", json!({"result": result}));
    }
    if n % 100 == 1 {
        lines += &line("tool.execution_complete", json!({"image": "iVBO".repeat(1_500_000)}));
    }
    lines + &line("assistant.message", json!({"content": work.reply(), "toolRequests": []}))
}
