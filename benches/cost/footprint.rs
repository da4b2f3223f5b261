//! What a daemon that has worked, and now has nothing to do, takes from the machine.

use std::thread::sleep;
use std::time::Duration;

use super::measure::{cpu_percent, mebibytes};
use super::requests;
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::Workload;

/// Lets the checkpoint that follows the last write pass.
const SETTLING: Duration = Duration::from_secs(3);
/// The daemon's timers fire once in this time.
const WATCHED: Duration = Duration::from_secs(5);
/// Below this `top` shows 0.0.
const UNMEASURABLE_PERCENT: f64 = 0.05;

pub fn report(rig: &Rig, work: &Workload, has_model: bool) {
    work.seed("footprint", 0);
    let mut server = rig.mcp();
    for _ in 0..rig.options.few_runs() {
        requests::search(&mut server, &work.question());
    }
    drop(server);
    let (setting, most) = if has_model { ("with", 130.0) } else { ("without", 40.0) };
    let row = |what: &str, value, unit, target| {
        table::figure(&format!("{what} {setting} the model"), value, unit, target);
    };
    row("Heap", mebibytes(rig.pid(), "RssAnon").unwrap(), "MiB", Target::AtMost(most));
    row("Resident", mebibytes(rig.pid(), "VmRSS").unwrap(), "MiB", Target::None);

    sleep(SETTLING);
    let percent = cpu_percent(rig.pid(), WATCHED);
    row("Idle CPU", percent, "%", Target::AtMost(UNMEASURABLE_PERCENT));
}
