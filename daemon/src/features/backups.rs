//! Backs up saved knowledge unasked, and keeps a few of those backups.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::recovery::{self, KNOWLEDGE};
use ctxmgr_core::{Error, Home, time};

use super::erase::backups;
use crate::error::Result;
use crate::services::Services;
use crate::store::{Durability, damaged, files, knowledge};
use crate::system::clock;

const INTERVAL: Duration = Duration::from_secs(30 * 60);
/// A daemon that keeps being killed never stops cleanly, so its first backup comes sooner.
const FIRST_INTERVAL: Duration = Duration::from_secs(5 * 60);
const KEPT_LATEST: usize = 3;
/// Besides the latest, the last backup of this many earlier days stays.
const KEPT_DAYS: usize = 3;

/// Makes a backup now and then, if one is due. It reports errors and never returns.
pub async fn run(services: Arc<Services>) {
    clock::sleep(FIRST_INTERVAL).await;
    loop {
        if let Err(error) = make_if_due(&services).await {
            services.report(&error);
        }
        clock::sleep(INTERVAL).await;
    }
}

/// Backs up the saved knowledge if it has changed, unless a backup or restore is under way.
pub async fn make_if_due(services: &Services) -> Result<()> {
    let (home, store) = (&services.home, &services.store);
    store.check_file()?;
    let changes = knowledge::unsaved_changes(&mut *store.read().await?).await?;
    if changes == 0 {
        return Ok(());
    }
    let Some(_lock) = backups::try_lock(home)? else { return Ok(()) };
    backups::remove_unfinished(home)?;
    let staging = files::staging(home)?;
    let copy = staging.path().join("knowledge.db");
    files::copy_knowledge(&home.database(), &copy).await?;
    files::put_in_place(&copy, &damaged::dated(&home.backups(), KNOWLEDGE, ".db"))?;
    let mut tx = store.begin(Durability::Logged).await?;
    knowledge::count_changes(&mut tx, -changes).await?;
    store.commit_unpublished(&mut tx).await?;
    remove_old(home)
}

fn remove_old(home: &Home) -> Result<()> {
    let mut automatic = recovery::backup_files(home);
    automatic.retain(|path| recovery::is_automatic(path));
    let (mut days, mut kept) = (HashSet::new(), 0);
    for path in automatic.iter().rev() {
        let is_last_of_day = days.insert(recovery::describe(path).at / time::DAY);
        if kept < KEPT_LATEST || (is_last_of_day && kept < KEPT_LATEST + KEPT_DAYS) {
            kept += 1;
        } else {
            fs::remove_file(path).map_err(|error| Error::io("remove", path, &error))?;
        }
    }
    Ok(())
}
