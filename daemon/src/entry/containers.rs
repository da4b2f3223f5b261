//! Keeps up the notes through which containers and their machine understand each other's paths.

use std::time::Duration;

use ctxmgr_core::Home;
use ctxmgr_core::container::{self, Outside, View};

use crate::error::Result;

const MOUNTS_POLL: Duration = Duration::from_secs(30);

/// Records what this daemon sees, and returns the machine's mounts if those were recorded. Fails if
/// a container's view cannot be, since exclusions depend on it.
pub fn introduce(home: &Home) -> Result<Option<Outside>> {
    if let Err(error) = container::remove_old_notes(home) {
        tracing::warn!("cannot delete the old notes of containers: {error}");
    }
    View::own(home).map(|view| view.register(home)).transpose()?;
    Ok(Outside::here(home).filter(|mounts| record(home, mounts)))
}

/// Records the machine's mounts whenever they change, until it is aborted.
pub async fn follow_mounts(home: Home, mut recorded: Option<Outside>) {
    loop {
        tokio::time::sleep(MOUNTS_POLL).await;
        let now = Outside::here(&home);
        // A home that has been deleted is not made again.
        if now != recorded && home.root().exists() {
            recorded = now.filter(|mounts| record(&home, mounts));
        }
    }
}

fn record(home: &Home, mounts: &Outside) -> bool {
    let saved = mounts.save(home);
    saved.inspect_err(|error| tracing::warn!("cannot record the mounts: {error}")).is_ok()
}
