//! Tests the follower against real files and a real database, with a clock that the test sets.

use std::fs::{self, File};
use std::io::Write;

use ctxmgr_core::Home;
use ctxmgr_core::time::{self, MINUTE};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::follower::Follower;
use crate::entry::app::App;
use crate::store;

#[derive(Clone, Copy, Debug)]
enum Step {
    Append,
    /// The very same line again, as from a script whose clock counts in seconds.
    Repeat,
    Tear,
    /// A script that opened the queue earlier writes to it now.
    LateWrite,
    Drain,
    Restart,
    Truncate,
    ReplaceWithCopy,
    MoveAway,
    Rotate,
}

struct Fixture {
    app: std::sync::Arc<App>,
    follower: Follower,
    written: i64,
    /// Written to the file that is the queue now.
    last_line: Option<String>,
}

impl Fixture {
    fn open_queue(&self) -> File {
        File::options().append(true).create(true).open(self.app.services.home.queue()).unwrap()
    }

    fn next_line(&mut self) -> String {
        self.written += 1;
        format!("{{\"hookType\":\"Stop\",\"sessionId\":\"s\",\"timestamp\":{}}}\n", self.written)
    }

    async fn drain(&mut self, later: i64) {
        self.follower.drain(&self.app, time::now() + later).await.unwrap();
    }

    async fn take(&mut self, step: Step) {
        let (queue, aside) =
            (self.app.services.home.queue(), self.app.services.home.root().join("elsewhere"));
        if matches!(step, Step::Truncate | Step::MoveAway | Step::Rotate | Step::LateWrite) {
            self.last_line = None;
        }
        match step {
            Step::Append => {
                let line = self.next_line();
                self.open_queue().write_all(line.as_bytes()).unwrap();
                self.last_line = Some(line);
            }
            Step::Repeat => {
                if let Some(line) = &self.last_line {
                    self.open_queue().write_all(line.as_bytes()).unwrap();
                    self.written += 1;
                }
            }
            Step::Tear => self.open_queue().write_all(b"{\"hookType\":\"St").unwrap(),
            Step::LateWrite => {
                let mut file = self.open_queue();
                self.drain(MINUTE + 1000).await;
                file.write_all(self.next_line().as_bytes()).unwrap();
            }
            Step::Drain => self.drain(0).await,
            Step::Restart => self.follower = Follower::default(),
            Step::Truncate => {
                self.drain(0).await;
                File::create(queue).unwrap();
            }
            Step::ReplaceWithCopy => {
                fs::write(&aside, fs::read(&queue).unwrap_or_default()).unwrap();
                fs::rename(aside, queue).unwrap();
            }
            Step::MoveAway => {
                self.drain(0).await;
                self.open_queue().write_all(self.next_line().as_bytes()).unwrap();
                fs::rename(queue, aside).unwrap();
                self.drain(0).await;
            }
            Step::Rotate => self.drain(MINUTE + 1000).await,
        }
    }
}

async fn play(steps: Vec<Step>) {
    let folder = tempfile::tempdir().unwrap();
    let app = App::open(Home::at(folder.path())).await.unwrap();
    let mut fixture = Fixture { app, follower: Follower::default(), written: 0, last_line: None };
    for step in steps {
        fixture.take(step).await;
    }
    fixture.drain(3 * MINUTE).await;
    fixture.drain(5 * MINUTE).await;

    let totals =
        store::totals(&mut fixture.app.services.store.read().await.unwrap()).await.unwrap();
    assert_eq!(totals.counts.events, fixture.written);
    let files = fs::read_dir(folder.path()).unwrap().flatten();
    let queues = files.filter(|file| file.file_name().to_string_lossy().starts_with("hook-queue"));
    assert_eq!(queues.map(|file| file.metadata().unwrap().len()).collect::<Vec<_>>(), [0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_clock_that_was_put_back_keeps_no_file_alive() {
    let folder = tempfile::tempdir().unwrap();
    let app = App::open(Home::at(folder.path())).await.unwrap();
    let mut fixture = Fixture { app, follower: Follower::default(), written: 0, last_line: None };
    for step in [Step::Append, Step::Rotate, Step::Append] {
        fixture.take(step).await;
    }
    fixture.drain(-60 * MINUTE).await;
    fixture.drain(-58 * MINUTE).await;
    let files = fs::read_dir(folder.path()).unwrap().flatten();
    let queues = files.filter(|file| file.file_name().to_string_lossy().starts_with("hook-queue"));
    assert_eq!(queues.map(|file| file.metadata().unwrap().len()).collect::<Vec<_>>(), [0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_line_is_stored_once_and_no_file_is_left(
        steps in prop::collection::vec(prop::sample::select(&[
            Step::Append, Step::Append, Step::Repeat, Step::Tear, Step::LateWrite, Step::Drain,
            Step::Restart, Step::Truncate, Step::ReplaceWithCopy, Step::MoveAway, Step::Rotate,
        ][..]), 1..30)
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(play(steps));
    }
}
