//! The programs under measurement, with a scratch home and one repository.

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use ctxmgr_core::api::{Call, Caller, Counts, GetStatus, Status};
use serde_json::Value;

use super::measure;
use super::options::Options;
use super::workload::Workload;
use crate::support::{McpClient, Run, Signal, World};

/// A slow build at the largest size is to be measured, not given up on.
const PATIENCE: Duration = Duration::from_secs(3_600);

pub struct Rig<'a> {
    pub options: &'a Options,
    pub world: World,
    pub shop: PathBuf,
    daemon: RefCell<Option<Child>>,
}

impl<'a> Rig<'a> {
    /// The repository is `shop` in `parent`, if one is given, where it may be already.
    pub fn new(options: &'a Options, work: &Workload, parent: Option<&Path>) -> Self {
        let world = World::new();
        let shop = parent.map_or(world.path("shop"), |parent| parent.join("shop"));
        if !shop.join(".git").exists() {
            fs::create_dir_all(&shop).unwrap();
            work.write_sources(&shop);
            world.git(&shop, &["init", "--quiet", "--initial-branch=main"]);
            world.git(&shop, &["add", "."]);
            world.git(&shop, &["commit", "--quiet", "--message", "Start"]);
        }
        world.home().ensure().unwrap();
        Self { options, world, shop: shop.canonicalize().unwrap(), daemon: RefCell::default() }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.world.command(self.options.programs.join(program));
        command.current_dir(&self.shop);
        command
    }

    pub fn ctxmgr(&self, args: &[&str]) -> Run {
        Run::new(self.command("ctxmgr")).args(args)
    }

    pub fn mcp(&self) -> McpClient {
        McpClient::connect(self.ctxmgr(&["mcp"]))
    }

    /// A hook of Claude Code, with the deadline that users have.
    pub fn hook(&self, event: &str, payload: &Value) -> (Duration, String) {
        let mut hook = self.command("ctxmgr-hook");
        hook.args(["claude-code", event]);
        measure::process(hook, &payload.to_string())
    }

    /// Without a deadline, which would cut a slow answer short and make it look quicker.
    pub fn patient_hook(&self, host: &str, event: &str, payload: &Value) -> (Duration, String) {
        let mut hook = self.command("ctxmgr-hook");
        hook.args([host, event]).env("CONTEXTMANAGER_HOOK_WAIT_MS", "60000");
        measure::process(hook, &payload.to_string())
    }

    /// Returns as soon as the daemon listens.
    pub fn spawn(&self, model: Option<&Path>) {
        let log = File::create(self.world.path("ctxmgrd.stderr")).unwrap();
        let mut command = self.command("ctxmgrd");
        command.envs(model.map(|folder| ("CONTEXTMANAGER_MODEL_DIR", folder)));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        let (mut slot, client) = (self.daemon.borrow_mut(), self.world.client());
        let daemon = slot.insert(command.spawn().unwrap());
        while !client.is_listening() {
            assert!(daemon.try_wait().unwrap().is_none(), "{}", self.world.daemon_stderr());
            sleep(Duration::from_micros(250));
        }
    }

    /// Returns once the backlog is empty.
    pub fn start(&self, model: Option<&Path>) {
        self.spawn(model);
        let state = self.drained().model.state;
        assert_eq!(state.as_str(), if model.is_some() { "ready" } else { "missing" });
    }

    /// Also waits for the work that follows a start, which no backlog shows.
    pub fn start_and_settle(&self, model: Option<&Path>) {
        self.start(model);
        let is_quiet = |_| measure::cpu_percent(self.pid(), Duration::from_millis(200)) < 2.0;
        assert!((0..3_000).any(is_quiet), "the daemon is still busy after ten minutes");
    }

    /// This also moves the write-ahead log into the database.
    pub fn stop(&self) {
        self.world.signal_daemon(Signal::TERM);
        assert!(self.daemon.take().unwrap().wait().unwrap().success());
    }

    pub fn pid(&self) -> u32 {
        self.daemon.borrow().as_ref().unwrap().id()
    }

    pub fn status(&self) -> Status {
        self.world.client().with_timeout(PATIENCE).run(&Caller::default(), &GetStatus {}).unwrap()
    }

    fn drained(&self) -> Status {
        loop {
            let status = self.status();
            assert_eq!(status.health.set_aside, 0, "{}", self.ctxmgr(&["set-aside"]).ok());
            assert!(status.last_error.is_none(), "{:?}", status.last_error);
            if status.health.backlog == 0 {
                return status;
            }
            sleep(Duration::from_millis(20));
        }
    }

    /// What is stored once the backlog is empty.
    pub fn counts(&self) -> Counts {
        self.drained().health.counts
    }

    /// A hook exits 0 whatever happens, so only the count shows that each did its work.
    #[track_caller]
    pub fn storing<T>(&self, events: usize, work: impl FnOnce() -> T) -> T {
        let before = self.counts().events;
        let result = work();
        assert_eq!(self.counts().events - before, events as i64, "events stored");
        result
    }

    #[track_caller]
    pub fn operate(&self, operation: &str, args: Value) -> Value {
        let caller = Caller { cwd: Some(self.shop.display().to_string()), ..Caller::default() };
        let client = self.world.client().with_timeout(PATIENCE);
        client.call(&Call::new(operation, caller, args)).unwrap()
    }
}

impl Drop for Rig<'_> {
    fn drop(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}
