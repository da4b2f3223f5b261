//! The one clock of all our programs. A test moves it forward instead of sleeping.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

/// Names a file that holds the milliseconds by which the clock is ahead of the system's.
pub const CLOCK_VARIABLE: &str = "CONTEXTMANAGER_TEST_CLOCK";

static SHIFT_FILE: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os(CLOCK_VARIABLE).map(PathBuf::from));

/// How far the clock is ahead at this moment. `None` if the process has the system's own clock.
pub fn shift() -> Option<i64> {
    std::fs::read_to_string(SHIFT_FILE.as_ref()?).ok()?.parse().ok()
}

/// The present time.
pub fn now() -> i64 {
    super::millis(SystemTime::now()) + shift().unwrap_or_default()
}
