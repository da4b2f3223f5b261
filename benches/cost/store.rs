//! The one store that grows from size to size, and its copies under `--keep`.
//!
//! It is one project, which is the worst case, since a search can leave nothing out. Sessions of 20
//! to 60 turns are spread over half a year, and a turn is a prompt, eight tool calls and a reply. A
//! tenth of the memories are cards and decisions. At each size the model embeds 200 memories, and
//! the others get noisy copies of those vectors. A scan therefore costs what it would with real
//! ones, but what it finds says nothing about recall.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ctxmgr_core::Home;
use serde_json::json;

use super::backlog::{self, Backlog};
use super::rig::Rig;
use super::table::{self, grouped};
use super::vectors;
use super::workload::Workload;

/// A card whose vector is its own, and a prompt with too few of its words to recall it by them.
pub const PLANTED_TITLE: &str = "Puppy feeding";
pub const PLANTED_CONTENT: &str = "Young dogs should be fed three small meals every day.";
pub const PLANTED_PROMPT: &str = "How often does a puppy need to eat, and how much food?";

pub struct Store<'a> {
    rig: &'a Rig<'a>,
    work: &'a Workload<'a>,
    model: &'a Path,
    size: usize,
}

impl<'a> Store<'a> {
    pub fn new(rig: &'a Rig, work: &'a Workload, model: &'a Path) -> Self {
        Self { rig, work, model, size: 0 }
    }

    /// The daemon is down before and after.
    pub fn grow_to(&mut self, size: usize) {
        let (rig, database) = (self.rig, self.rig.world.home().database());
        let kept = rig.options.keep.as_ref().map(|keep| Home::at(keep.join(size.to_string())));
        match kept {
            // Measuring adds to a store, so a kept one is only ever copied.
            Some(kept) if kept.database().exists() => copy(&kept.database(), &database),
            Some(kept) => {
                self.fill(size);
                kept.ensure().unwrap();
                copy(&database, &kept.database());
            }
            None => self.fill(size),
        }
        self.size = size;
        rig.start(None);
        let counts = rig.counts();
        rig.stop();
        assert!(counts.projects == 1 && counts.memories >= size as i64 * 99 / 100, "{counts:?}");
        let megabytes = (database.metadata().unwrap().len() / 1_000_000) as i64;
        let [memories, events, sessions, megabytes] =
            [counts.memories, counts.events, counts.sessions, megabytes].map(|n| grouped(n as f64));
        let held = format!("{memories} memories, {events} events, {sessions} sessions");
        table::note("Store", &format!("{held}, {megabytes} MB"));
    }

    fn fill(&self, size: usize) {
        let (rig, work) = (self.rig, self.work);
        rig.start(None);
        rig.operate("save-card", json!({"title": PLANTED_TITLE, "content": PLANTED_CONTENT}));
        let stored = rig.counts().events;
        rig.stop();
        work.seed("history", size);
        let rate = Backlog::new(rig, work).history(self.size..size).drain(stored);
        table::figure("Drain of whole turns", rate, "events/s", backlog::TARGET);
        rig.stop();
        backlog::remove_files(rig);
        vectors::fill(rig, self.model, PLANTED_TITLE);
    }
}

/// A copy that was interrupted never has the final name.
fn copy(from: &Path, to: &Path) {
    let beside = |path: &Path, end: &str| PathBuf::from(format!("{}-{end}", path.display()));
    let is_closed = !beside(from, "wal").metadata().is_ok_and(|log| log.len() > 0);
    assert!(is_closed, "{} is in use, or its daemon was killed", from.display());
    for end in ["wal", "shm"] {
        let _ = fs::remove_file(beside(to, end));
    }
    let partial = beside(to, "partial");
    fs::copy(from, &partial).unwrap();
    File::open(&partial).unwrap().sync_all().unwrap();
    fs::rename(partial, to).unwrap();
}
