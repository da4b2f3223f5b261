//! Erases whole projects, and forgotten phrases from the profiles of the others.

use super::Remainder;
use crate::error::Result;
use crate::policy::{Descriptor, Tombstone, collect_strings, place_mark};
use crate::store::{Tx, erase, projects, replicas};

/// Erases the covered projects and profile fields, and returns their number.
pub(super) async fn sweep(
    tx: &mut Tx,
    tombstone: &mut Tombstone,
    remainder: &mut Remainder,
) -> Result<u64> {
    let mut erased = 0;
    for mut project in projects::all(tx).await? {
        if tombstone.erases_project(&project.id) && erase::project(tx, &project.id).await? {
            // A queued save names only its folder, or the project by name.
            let names =
                project.root_paths.iter().chain([&project.name]).chain(&project.profile.former_ids);
            tombstone.marks.extend(names.map(|name| place_mark(name)));
            tombstone.widen(&project.ids());
            if tombstone.is_local(Some(&project.id)) {
                replicas::drop_removals(tx, &project.id).await?;
            }
            erased += 1;
            continue;
        }
        let cleared = tombstone.clear_profile(&project.id, &mut project.profile);
        let (fields, mut texts) = (serde_json::to_value(&project.profile)?, Vec::new());
        collect_strings(&fields, &mut texts);
        remainder.pass_fields(&Descriptor {
            project: Some(&project.id),
            texts,
            ..Descriptor::default()
        });
        if cleared > 0 {
            erased += cleared;
            projects::save(tx, &project).await?;
        }
    }
    Ok(erased)
}
