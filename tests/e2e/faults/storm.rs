//! Keeps 32 agents at work during a fault, and checks everything after it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, kill_process};

use super::dialect::Moment;
use super::disk::Disk;
use super::ledger::{Ledger, Outcome};
use super::worker::Worker;
use super::{audit, chosen, namespace, processes, seed};
use crate::support::stored::assert_mentions;
use crate::support::{Signal, World, wait_for, wait_until};

const AGENTS: usize = 32;
/// Numbers of further agents that speak as Claude Code.
pub const EXTRAS: [usize; 2] = [36, 42];

pub struct Storm<'a> {
    agents: Vec<Worker<'a>>,
    pub scene: Scene<'a>,
}

/// What a fault has to work with.
pub struct Scene<'a> {
    pub world: &'a World,
    pub shop: PathBuf,
    pub disk: Disk,
    pub ledger: &'a Mutex<Ledger>,
    pub dice: Rng,
    /// An agent that acts only when the fault says so.
    pub witness: Worker<'a>,
    /// Set by a fault that leaves no place to write: the cause that each refusal must name.
    pub excuse: Option<&'static str>,
}

/// Lets the agents end when the test fails too.
pub struct SetOnDrop<'a>(pub &'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// No daemon runs at first. As for users, the agents' own hooks and proxies start one.
pub fn run(prepare: impl FnOnce(World) -> World, test: impl FnOnce(&mut Storm)) {
    namespace::isolate(|| {
        let world = World::new().with_autostart();
        let disk = Disk::under_home_of(&world);
        let (world, ledger) = (&prepare(world), &Mutex::default());
        let shop = world.repository("shop");
        let agents = (0..AGENTS).map(|number| Worker::new(world, ledger, number, &shop)).collect();
        let (witness, dice) =
            (Worker::new(world, ledger, EXTRAS[0], &shop), Rng::with_seed(seed()));
        let scene = Scene { world, shop, disk, ledger, dice, witness, excuse: None };
        let mut storm = Storm { agents, scene };
        test(&mut storm);
        storm.agents.iter_mut().chain([&mut storm.scene.witness]).for_each(Worker::leave);
        world.ctxmgr(&["stop"]).ok();
        processes::expect_only(&[]);
        println!("seed {}: {}", seed(), ledger.lock().unwrap());
    });
}

impl Storm<'_> {
    /// The fault undoes what it did to the machine. The product must mend the rest unaided.
    pub fn weather(&mut self, name: &str, fault: impl FnOnce(&mut Scene)) {
        let (started, before) = (Instant::now(), self.scene.writes());
        self.work(fault);
        let (Scene { world, ledger, .. }, excuse) = (&self.scene, self.scene.excuse);
        let ledger = ledger.lock().unwrap();
        let mut findings = audit::findings(world, &ledger);
        findings.extend(ledger.writes[before..].iter().filter_map(|write| match &write.outcome {
            Outcome::Refused(cause) if !excuse.is_some_and(|excuse| cause.contains(excuse)) => {
                Some(format!("refused without need or cause: {write:?}"))
            }
            _ => None,
        }));
        assert!(findings.is_empty(), "after {name}:\n{}", findings.join("\n"));
        println!("{name}: {} writes in {:.1?}", ledger.writes.len() - before, started.elapsed());
        drop(ledger);
        processes::expect_only(&[("ctxmgr", AGENTS + 1), ("ctxmgrd", 1)]);
        self.scene.excuse = None;
    }

    /// Until the fault has returned and a daemon serves again.
    pub fn work(&mut self, fault: impl FnOnce(&mut Scene)) {
        let (finished, longest_rest) = (&AtomicBool::new(false), chosen("REST_MS", 800));
        thread::scope(|scope| {
            for agent in &mut self.agents {
                let mut dice = self.scene.dice.fork();
                scope.spawn(move || {
                    while !finished.load(SeqCst) {
                        thread::sleep(Duration::from_millis(dice.u64(..=longest_rest)));
                        agent.step();
                    }
                });
            }
            let _finish = SetOnDrop(finished);
            fault(&mut self.scene);
            self.scene.serving_daemon();
            self.scene.let_write(20);
        });
    }
}

impl Scene<'_> {
    fn writes(&self) -> usize {
        self.ledger.lock().unwrap().writes.len()
    }

    pub fn let_write(&self, count: usize) {
        let enough = self.writes() + count;
        wait_until("the agents to write", || self.writes() >= enough);
    }

    /// For a seeded time.
    pub fn pause(&mut self, most_millis: u64) {
        thread::sleep(Duration::from_micros(self.dice.u64(..most_millis * 1000)));
    }

    pub fn serving_daemon(&self) -> u32 {
        wait_for("the agents to start a daemon", || {
            self.world.client().is_listening().then(|| self.world.daemon_pid())?
        })
    }

    /// Waits until the daemon has reached what is written from now on. While the workers go on, its
    /// backlog need never be empty.
    pub fn catch_up(&self) {
        let now = ctxmgr_core::time::now();
        wait_until("the daemon to catch up", || {
            // On a busy machine the daemon may be too far behind to answer in time.
            let status = self.world.ctxmgr(&["status", "--json"]).run().json();
            status["lastEventAt"].as_i64() > Some(now)
        });
    }

    /// Strikes as soon as there is one, however far its start has got.
    pub fn kill_daemon(&self) {
        let pid = wait_for("the agents to start a daemon", || processes::named("ctxmgrd").pop());
        let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
        wait_until("the daemon to die", || !Path::new(&format!("/proc/{pid}")).exists());
    }

    /// Starts sessions until one shows the user all of these words.
    pub fn expect_warning(&mut self, words: &[&str]) {
        let mut last = String::new();
        wait_until(&format!("a session to start with {words:?}"), || {
            let reply = self.witness.hook(Moment::Start).unwrap().json();
            let warning = reply["systemMessage"].as_str().unwrap_or_default();
            if warning != last {
                last = warning.to_owned();
                println!("  session start: {warning}");
            }
            self.pause(100);
            words.iter().all(|word| warning.contains(word))
        });
    }

    /// `status` and `doctor` must each say this.
    #[track_caller]
    pub fn expect_report(&self, words: &[&str]) {
        let world = self.world;
        let reports = thread::scope(|scope| {
            let run = |command| scope.spawn(move || world.ctxmgr(&[command]).run());
            ["status", "doctor"].map(run).map(|running| running.join().unwrap())
        });
        for ran in reports {
            assert_mentions(&(ran.stdout + &ran.stderr), words);
        }
    }
}
