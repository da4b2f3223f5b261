//! What agents are told on real sessions.
//! `cargo bench --bench sessions -- FOLDER [LOG | --rules]`.
//!
//! A scratch home imports the transcripts. Their events are then sent to a new daemon in order of
//! time, as if all had run in one project. They get the time of the replay, and files hold stand-in
//! text.
//!
//! - `FOLDER/transcripts/` has any host's transcripts, plain or packed by gzip.
//! - `FOLDER/commits.jsonl`, or `.jsonl.gz`, may have a line for each commit, with `time` in Unix
//!   seconds, `message` and `files`.
//! - `LOG` is given a line for each start, compaction, prompt and other answered event.

#[cfg(target_os = "linux")]
#[path = "../tests/e2e/support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

#[cfg(target_os = "linux")]
mod sessions {
    pub mod figures;
    pub mod replay;
    pub mod rules;
    pub mod source;
}

#[cfg(target_os = "linux")]
fn main() {
    use sessions::{figures, replay, rules, source};

    let mut words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let Some(folder) = words.next() else {
        return eprintln!(
            "To replay sessions, run `cargo bench --bench sessions -- FOLDER [LOG]`."
        );
    };
    let model = ctxmgr_core::model::folder().expect("a folder for the model");
    let world = support::World::new()
        .with_env("CONTEXTMANAGER_MODEL_DIR", model)
        .with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
    let project = world.repository("project");
    let (events, commits) =
        (source::events(folder.as_ref(), &project), source::commits(folder.as_ref()));
    world.start_daemon();
    if std::env::args().any(|word| word == "--rules") {
        return rules::report(&world, &project, &events);
    }
    let told = replay::run(&world, &project, events, commits);
    figures::report(&world, &project, &told);
    if let Some(log) = words.next() {
        let lines: String =
            told.iter().map(|each| format!("{}\n", serde_json::json!(each))).collect();
        std::fs::write(&log, lines).unwrap_or_else(|error| panic!("{log}: {error}"));
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This benchmark runs on Linux only.");
}
