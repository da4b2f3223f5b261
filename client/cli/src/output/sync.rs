//! Describes the state of sync.

use ctxmgr_core::api::SyncStatus;
use ctxmgr_core::{Error, time};

/// Says in one line whether sync is on, with which remote, and when it last worked.
pub fn summary(status: &SyncStatus) -> String {
    match (&status.url, status.last_sync_at) {
        (None, _) => "off".to_owned(),
        (Some(url), Some(at)) => format!("with {url}, last {}", time::ago(at)),
        (Some(url), None) => format!("with {url}, not yet done"),
    }
}

/// Returns the problems of the last attempt, one on each line.
pub fn problems(status: &SyncStatus) -> String {
    status.problems.iter().map(Error::to_string).collect::<Vec<_>>().join("\n")
}
