//! Runs a test again in mount and process namespaces of its own. Its mounts are then seen by
//! nobody else, and every process in `/proc` is one that it started.

use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, thread};

const INSIDE: &str = "CONTEXTMANAGER_TEST_ISOLATED";
/// The shell stays as process 1, where it reaps orphans. libfaketime leaves files in `/dev/shm`.
const INIT: &str = r#"mount -t tmpfs shm /dev/shm && "$@"; exit $?"#;

/// Each of these tests keeps a processor busy.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub fn isolate(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        assert_eq!(rustix::process::getppid(), Some(rustix::process::Pid::INIT), "unset {INSIDE}");
        return test();
    }
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let scratch = tempfile::tempdir().unwrap();
    let output = Command::new("unshare")
        .args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"))
        .args(["--mount", "--propagation", "private", "--pid", "--fork", "--kill-child"])
        .args(["--mount-proc", "sh", "-c", INIT, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--include-ignored", "--nocapture"])
        .env(INSIDE, "1")
        .env("TMPDIR", scratch.path())
        .output()
        .expect("`unshare` (util-linux) runs");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    println!("{stdout}{stderr}");
    assert!(output.status.success() && stdout.contains(" 1 passed"), "seed {}", super::seed());
}
