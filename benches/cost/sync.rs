//! What a sync of one change costs beside the first, and what a hook costs during one.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::measure::{Samples, timed};
use super::options::Options;
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::{Workload, session_id};
use crate::support::agent::merged;

const MEMORIES: usize = 10_000;
const CHANGES: usize = 15;

pub fn report(options: &Options, work: &Workload) {
    let count = MEMORIES.min(options.largest());
    table::heading(&format!("Sync of {} saved memories", table::grouped(count as f64)));
    let desktop = Rig::new(options, work, None);
    let laptop = Rig::new(options, work, desktop.shop.parent());
    let remote = desktop.world.folder("memory.git");
    desktop.world.git(&remote, &["init", "--quiet", "--bare"]);
    let url = remote.to_str().unwrap();

    desktop.start(None);
    work.seed("sync", 0);
    let id = desktop.operate("save-card", work.card(0))["id"].take();
    let card = |n| merged(work.card(n), json!({"kind": "card", "project": "shop"}));
    let lines: String = (1..count).map(|n| format!("{}\n", card(n))).collect();
    desktop.ctxmgr(&["import", "-"]).stdin(lines).ok();
    desktop.stop();
    desktop.start_and_settle(None);
    let first = timed(|| desktop.ctxmgr(&["sync", "init", url]).ok()).0;
    let size = megabytes(&desktop, &remote);

    laptop.start(None);
    let key = desktop.world.file("key", desktop.ctxmgr(&["sync", "key"]).ok());
    let init = ["sync", "init", url, "--key-file", key.to_str().unwrap()];
    let joining = timed(|| laptop.ctxmgr(&init).ok()).0;
    assert_eq!(laptop.counts().memories, count as i64);
    desktop.ctxmgr(&["sync"]).ok();

    let [mut sending, mut receiving, mut idle]: [Vec<Duration>; 3] = Default::default();
    let sync = |rig: &Rig| timed(|| rig.ctxmgr(&["sync", "--json"]).json());
    let both = megabytes(&desktop, &remote);
    for _ in 0..CHANGES {
        desktop.operate("edit-memory", json!({"id": id, "content": work.prose(1..=2)}));
        let [sent, received, unchanged] = [&desktop, &laptop, &laptop].map(sync);
        // A sync in the background may have come first.
        sending.extend((sent.1["sent"] == true).then_some(sent.0));
        receiving.extend((received.1["received"] == 1).then_some(received.0));
        idle.push(unchanged.0);
    }
    for (what, whole, times) in [("Sending", first, sending), ("Receiving", joining, receiving)] {
        let (whole, one) = (whole.as_secs_f64() * 1e3, median(times));
        table::figure(&format!("{what} all, at the first sync"), whole, "ms", Target::None);
        table::figure(&format!("{what} one change"), one, "ms", Target::AtMost(whole / 10.0));
    }
    table::figure("With no change", median(idle), "ms", Target::None);
    table::figure("Remote with one machine", size, "MB", Target::None);
    table::figure("Remote with two", both, "MB", Target::None);
    let after = format!("Remote after {CHANGES} edits");
    table::figure(&after, megabytes(&desktop, &remote), "MB", Target::None);
    hooks_while_joining(Rig::new(options, work, desktop.shop.parent()), work, &init);
}

/// Times the capture hook on a third machine, before and during its first sync.
fn hooks_while_joining(rig: Rig, work: &Workload, init: &[&str]) {
    rig.start_and_settle(None);
    let payload = || -> Value {
        json!({
            "session_id": session_id(), "cwd": rig.shop, "tool_name": "Bash",
            "tool_input": {"command": "ls"}, "tool_response": {"stdout": work.prose(1..=2)},
        })
    };
    let sample = |samples: &mut Samples| {
        samples.add(rig.hook("PostToolUse", &payload()).0);
        std::thread::sleep(Duration::from_millis(20));
    };
    let (mut before, mut during) = (Samples::default(), Samples::default());
    (0..rig.options.runs).for_each(|_| sample(&mut before));
    let mut joining = rig.ctxmgr(init).into_command().stdout(Stdio::null()).spawn().unwrap();
    while during.count() == 0 || joining.try_wait().unwrap().is_none() {
        sample(&mut during);
    }
    assert!(joining.wait().unwrap().success());
    for (what, samples) in [("without sync", before), ("during a first sync", during)] {
        table::median_and_p99(&format!("Capture hook {what}"), samples.timing(), [Target::None; 2]);
    }
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// Returns the size of what the remote's refs reach.
fn megabytes(rig: &Rig, remote: &Path) -> f64 {
    let bytes = rig.world.git(remote, &["rev-list", "--all", "--objects", "--disk-usage"]);
    bytes.trim().parse::<f64>().unwrap() / 1e6
}
