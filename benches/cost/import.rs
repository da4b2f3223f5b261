//! What an import into the largest store costs, and what a hook takes meanwhile.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::{self, sleep};
use std::time::Duration;

use ctxmgr_core::time::{self, DAY};
use serde_json::{Value, json};

use super::backlog::Backlog;
use super::hooks::{self, CAPTURE_TARGETS};
use super::measure::{Samples, mebibytes, timed};
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::{self, Workload};

const TURNS_IN_A_SESSION: usize = 25;
const CALLS_IN_A_TURN: usize = 12;
const EVENTS_IN_A_SESSION: usize = TURNS_IN_A_SESSION * (CALLS_IN_A_TURN + 2);
const BETWEEN_HOOKS: Duration = Duration::from_millis(5);

struct Source {
    path: PathBuf,
    events: usize,
    bytes: usize,
}

pub fn report(rig: &Rig, work: &Workload) {
    let events = (rig.options.largest() / 5).max(1_000);
    table::heading(&format!("Imports of about {} events each", table::grouped(events as f64)));
    work.seed("import", 0);
    rig.start_and_settle(None);
    let rate = |what: &str, source: &Source, took: Duration, target| {
        let seconds = took.as_secs_f64();
        let what = format!("{what} ({} events/s)", table::grouped(source.events as f64 / seconds));
        table::figure(&what, source.bytes as f64 / 1e6 / seconds, "MB/s", target);
    };
    let with_hooks = |name: &str, source: &Source| {
        let (mut samples, session) = (Samples::default(), workload::session_id());
        let before = rig.counts().events;
        let (took, _) = import(rig, source, || {
            samples.add(hooks::capture_one(rig, work, &session));
        });
        assert_eq!((rig.counts().events - before) as usize, source.events + samples.count());
        rate(&format!("{name}, with hooks running"), source, took, Target::None);
        let what = format!("Capture hook meanwhile ({} runs)", samples.count());
        table::median_and_p99(&what, samples.timing(), CAPTURE_TARGETS);
    };
    let alone = |name: &str, source: &Source, new_events: usize, target| {
        let (took, peak) = rig.storing(new_events, || import(rig, source, || {}));
        rate(name, source, took, target);
        peak
    };

    let file = export(rig, work, 1, events);
    alone("An export file", &file, file.events, Target::None);
    with_hooks("An export file", &export(rig, work, 2, events));

    // The daemon's peak is to be that of the transcripts.
    rig.stop();
    rig.start_and_settle(None);
    // Speed follows the events in a megabyte, so the figure is given for both ends of the range.
    let (target, sessions) = (Target::AtLeast(50.0), events.div_ceil(EVENTS_IN_A_SESSION));
    let mixed = transcripts(rig, work, sessions.div_ceil(2), 8);
    let first_peak = alone("Transcripts, mostly bookkeeping", &mixed, mixed.events, target);
    let talk = transcripts(rig, work, sessions, 0);
    let peak = alone("Transcripts, conversation only", &talk, talk.events, target).max(first_peak);
    alone("The same again", &talk, 0, Target::None);
    let both = peak + mebibytes(rig.pid(), "VmHWM").unwrap();
    table::figure("Peak resident, `ctxmgr` and daemon", both, "MiB", Target::AtMost(100.0));
    with_hooks("Transcripts, conversation only", &transcripts(rig, work, sessions, 0));
    rig.stop();
}

/// How long it took, and its peak memory in MiB.
fn import(rig: &Rig, source: &Source, mut meanwhile: impl FnMut()) -> (Duration, f64) {
    let what = if source.path.is_dir() { Path::new("--history") } else { &source.path };
    let mut command = rig.ctxmgr(&["import", "--json"]).arg(what).into_command();
    let summary = rig.world.path("summary.json");
    let mut child = command.stdout(File::create(&summary).unwrap()).spawn().unwrap();
    let (pid, mut peak) = (child.id(), 0.0);
    let waiting = thread::spawn(move || timed(|| child.wait().unwrap()));
    while !waiting.is_finished() {
        peak = mebibytes(pid, "VmHWM").unwrap_or(peak);
        meanwhile();
        sleep(BETWEEN_HOOKS);
    }
    let (took, status) = waiting.join().unwrap();
    assert!(status.success(), "{}", fs::read_to_string(summary).unwrap());
    (took, peak)
}

/// The export of another store, with other sessions in the same repository.
fn export(rig: &Rig, work: &Workload, number: usize, events: usize) -> Source {
    let other = Rig::new(rig.options, work, rig.shop.parent());
    let first = number * 10 * rig.options.largest();
    Backlog::new(&other, work).history(first..first + events / 10).drain(0);
    let path = rig.world.path("export.jsonl");
    let _ = fs::remove_file(&path);
    other.ctxmgr(&["export", "--output"]).arg(&path).ok();
    let bytes = path.metadata().unwrap().len() as usize;
    Source { path, events: other.counts().events as usize, bytes }
}

/// Replaces Claude Code's past sessions with new ones.
fn transcripts(rig: &Rig, work: &Workload, sessions: usize, bookkeeping: usize) -> Source {
    let path = rig.world.path("user/.claude/projects/shop");
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).unwrap();
    let mut bytes = 0;
    for _ in 0..sessions {
        let id = workload::session_id();
        let lines = session(work, &id, &rig.shop, bookkeeping);
        let mut file = File::create(path.join(format!("{id}.jsonl"))).unwrap();
        file.write_all(lines.as_bytes()).and_then(|()| file.sync_all()).unwrap();
        bytes += lines.len();
    }
    Source { path, events: sessions * EVENTS_IN_A_SESSION, bytes }
}

/// In Claude Code's form, which has each result twice.
fn session(work: &Workload, id: &str, cwd: &Path, bookkeeping: usize) -> String {
    let mut at = time::now() - work.number(200..=400) as i64 * DAY;
    let mut line = |role: &str, content: Value, result: &Value| {
        at += 2_000;
        let line = json!({
            "parentUuid": ctxmgr_core::ids::random_hex(18), "type": role,
            "message": {"role": role, "content": content}, "toolUseResult": result,
            "timestamp": time::rfc3339(at), "cwd": cwd, "sessionId": id, "gitBranch": "main",
        });
        format!("{line}\n")
    };
    let mut lines = String::new();
    for _ in 0..TURNS_IN_A_SESSION {
        work.change_subject();
        lines += &line("user", work.prompt().into(), &Value::Null);
        for _ in 0..CALLS_IN_A_TURN {
            let (call, id) = (work.any_tool(cwd), workload::call_id());
            let result = work.response(&call);
            let used =
                json!([{"type": "tool_use", "id": id, "name": call.tool, "input": call.input}]);
            let shown =
                json!([{"type": "tool_result", "tool_use_id": id, "content": result.to_string()}]);
            lines += &line("assistant", used, &Value::Null);
            lines += &line("user", shown, &result);
            for _ in 0..bookkeeping {
                let blob = json!({"type": "api-request-blob", "text": work.code(1..=120)});
                lines += &format!("{blob}\n");
            }
        }
        lines += &line("assistant", json!([{"type": "text", "text": work.reply()}]), &Value::Null);
    }
    lines
}
