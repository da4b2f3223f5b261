//! How much the database grows for each tool event.

use super::options::Options;
use super::rig::Rig;
use super::table::{self, Target, grouped};
use super::workload::{TOOLS, Workload, session_id};

pub fn report(options: &Options, work: &Workload) {
    table::heading("A tool event on disk");
    let rig = Rig::new(options, work, None);
    let size_when_stopped = || {
        rig.stop();
        let size = rig.world.home().database().metadata().unwrap().len();
        rig.start(None);
        size as f64
    };
    rig.start(None);
    let (events, mut mean) = (options.runs, 0.0);
    for tool in TOOLS {
        let (before, session, mut sent) = (size_when_stopped(), session_id(), 0);
        rig.storing(events, || {
            for _ in 0..events {
                let payload = work.tool_payload(&work.tool(tool, &rig.shop), &session, &rig.shop);
                sent += payload.to_string().len();
                rig.patient_hook("claude-code", "PostToolUse", &payload);
            }
        });
        let stored = (size_when_stopped() - before) / events as f64;
        let what = format!("{tool}, from a payload of {} bytes", grouped((sent / events) as f64));
        table::figure(&what, stored, "bytes", Target::None);
        mean += stored / TOOLS.len() as f64;
    }
    table::figure("Mean", mean, "bytes", Target::AtMost(1_500.0));
}
