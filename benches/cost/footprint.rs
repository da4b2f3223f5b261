//! What a daemon that has worked, and now has nothing to do, takes from the machine.

use std::thread::sleep;
use std::time::Duration;

use super::measure::{cpu_percent, mebibytes};
use super::requests;
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::Workload;

/// Lets the last checkpoint pass, and spare threads end.
const SETTLING: Duration = Duration::from_secs(12);
/// Each of the daemon's timers fires in this time.
const WATCHED: Duration = Duration::from_secs(30);
/// Below this `top` shows 0.0.
const UNMEASURABLE_PERCENT: f64 = 0.05;

pub fn report(rig: &Rig, work: &Workload, has_model: bool, is_largest: bool) {
    work.seed("footprint", 0);
    let mut server = rig.mcp();
    for _ in 0..rig.options.few_runs() {
        requests::search(&mut server, &work.question());
    }
    drop(server);
    let (setting, most) = if has_model { ("with", 200.0) } else { ("without", 40.0) };
    let row = |what: &str, value, unit, target| {
        table::figure(&format!("{what} {setting} the model"), value, unit, target);
    };
    row("Heap", mebibytes(rig.pid(), "RssAnon").unwrap(), "MiB", Target::AtMost(most));
    row("Resident", mebibytes(rig.pid(), "VmRSS").unwrap(), "MiB", Target::None);
    if !is_largest {
        return;
    }

    sleep(SETTLING);
    let percent = cpu_percent(rig.pid(), WATCHED);
    row("Idle CPU", percent, "%", Target::AtMost(UNMEASURABLE_PERCENT));
}
