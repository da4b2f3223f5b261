//! Moves a test into its own network and process namespaces.
//!
//! The test program runs that one test again inside them. The model is then an ordinary thread,
//! every command an ordinary child, and nothing the test started can outlive it.

use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, fs, thread};

use super::Run;

const SCRATCH_VARIABLE: &str = "CONTEXTMANAGER_TEST_SCRATCH";
/// Leaves room for a release build.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// The shell stays as process 1, where it reaps the daemons that tests stop.
const INIT: &str = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?"#;

/// Agents are heavy, and hooks starved of processor time miss their deadline.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Calls `test` with an empty folder, in a process that has only a loopback network.
pub fn isolate(test: impl FnOnce(&Path)) {
    match env::var_os(SCRATCH_VARIABLE) {
        Some(scratch) => {
            assert_only_loopback();
            test(Path::new(&scratch));
        }
        None => rerun_inside(),
    }
}

fn rerun_inside() {
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let thread = thread::current();
    let test_name = thread.name().expect("a test's thread has the test's name");
    let scratch = tempfile::tempdir().unwrap();

    let mut unshare = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.arg("--map-root-user");
    }
    let outcome = unshare
        .args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc"])
        .args(["sh", "-c", INIT, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", test_name, "--include-ignored", "--nocapture"])
        .env(SCRATCH_VARIABLE, scratch.path().canonicalize().unwrap())
        .run_within(TIME_LIMIT);
    if outcome.code != Some(0) || !outcome.stdout.contains(" 1 passed") {
        panic!("{outcome}\nThe sandbox is kept in {}", scratch.keep().display());
    }
}

fn assert_only_loopback() {
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    let routed = routes.lines().skip(1).any(|route| !route.starts_with("lo\t"));
    assert!(!routed, "{SCRATCH_VARIABLE} is set outside the sandbox; unset it");
}
