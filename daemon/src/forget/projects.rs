//! Erases whole projects, and forgotten phrases from the profiles of the others.

use ctxmgr_core::api::Profile;

use super::tombstones::place_mark;
use super::{Class, Subject, Tombstone, Tombstones};
use crate::fault::Result;
use crate::store::{Tx, erase, projects};

/// Counts the projects and fields that went.
pub(super) fn sweep(tx: &mut Tx, tombstone: &mut Tombstone) -> Result<u64> {
    let mut erased = 0;
    for mut project in projects::all(tx)? {
        if tombstone.rules.iter().any(|rule| rule.takes_project(&project.id))
            && erase::project(tx, &project.id)?
        {
            // A queued save names only its folder, or the project by name.
            let names =
                project.root_paths.iter().chain([&project.name]).chain(&project.profile.former_ids);
            tombstone.marks.extend(names.map(|name| place_mark(name)));
            erased += 1;
            continue;
        }
        let cleared = clear_profile(&project.id, &mut project.profile, tombstone);
        if cleared > 0 {
            erased += cleared;
            projects::save(tx, &project)?;
        }
    }
    Ok(erased)
}

/// Empties the fields that hold a forgotten phrase, and counts them.
fn clear_profile(project: &str, profile: &mut Profile, tombstone: &Tombstone) -> u64 {
    let Profile { description, goals, conventions, custom_instruction, key_files, folders, .. } =
        profile;
    let mut cleared = 0;
    for field in [description, goals, conventions, custom_instruction]
        .into_iter()
        .chain(key_files.iter_mut())
        .chain(folders.iter_mut())
    {
        let subject = Subject {
            project: Some(project),
            texts: vec![field],
            ..Subject::new(Class::Knowledge, 0)
        };
        if !field.is_empty() && tombstone.covers(&subject) {
            field.clear();
            cleared += 1;
        }
    }
    key_files.retain(|file| !file.is_empty());
    folders.retain(|folder| !folder.is_empty());
    let mut stays = |name: &str, value: &serde_json::Value| {
        let mut texts = vec![name];
        super::subject::leaves(value, &mut texts);
        let subject =
            Subject { project: Some(project), texts, ..Subject::new(Class::Knowledge, 0) };
        let goes = tombstone.covers(&subject);
        cleared += u64::from(goes);
        !goes
    };
    profile.kept.retain(|name, value| {
        if let Some(items) = value.as_array_mut() {
            items.retain(|item| stays("", item));
        }
        stays(name, value)
    });
    cleared
}

impl Tombstones {
    pub fn clear_profile(&self, project: &str, profile: &mut Profile) {
        for tombstone in self.all().iter() {
            clear_profile(project, profile, tombstone);
        }
    }
}
