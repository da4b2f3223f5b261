//! Turns selectors into a tombstone, and sees that no copy of what it covers is left.

use ctxmgr_core::api::*;
use ctxmgr_core::time::{self, DAY};
use ctxmgr_core::{Error, ErrorKind, ids, recovery};

use super::{Operations, Scope, sessions};
use crate::error::Result;
use crate::features::erase::{Purged, Remainder, backups, output, purge};
use crate::features::team;
use crate::policy::rules::{self, Author};
use crate::policy::{Class, PhraseHash, Rule, Tombstone, mark};
use crate::search::index;
use crate::store::erase::Reach;
use crate::store::{Db, Durability, Visibility, alerts, erase, memories, projects};

/// An answer names at most this many memories or projects of one kind.
const MAX_LISTED: usize = 10;

/// Erases what the selectors cover from the database, the queue and the backups. Fails if an id is
/// unknown, or if another program keeps the erased bytes in the write-ahead log. For an agent it
/// erases only captured text, and archives the saved memories.
///
/// `op` is not redacted: a phrase must be found as it was stored, and only its hash is kept.
pub async fn run(ops: &Operations, call: &Call, op: Forget) -> Result<Forgotten> {
    let dry_run = op.dry_run == Some(true);
    let only_alerts = op.acknowledged == Some(true);
    let names_project = op.project.as_deref().is_some_and(|project| project.trim() != ALL_PROJECTS);
    let selects = op.older_than_days.is_some()
        || op.session_id.is_some()
        || op.id.is_some()
        || op.matching.is_some();
    if !(selects || names_project || only_alerts) {
        let message =
            "Nothing was selected. Give olderThanDays, sessionId, id, matching or project."
                .to_owned();
        return Ok(Forgotten { ok: true, dry_run, message, ..Forgotten::default() });
    }
    let (is_agent, author, (visibility, session, rule)) = {
        let mut db = ops.services.store.read().await?;
        let scope = Scope::of(ops, &mut db, call).await?;
        (scope.is_agent(), scope.author, select(&scope, &mut db, &op).await?)
    };
    if is_agent && !only_alerts {
        refuse_whole_projects(&op, &visibility)?;
    }
    let remainder = Remainder::of(&rule);
    let mut reach = Reach {
        id: op.id.as_deref().map(|id| id.trim().to_owned()),
        session: session.clone(),
        // A phrase is looked for everywhere, so that the answer can say where else it is.
        project: visibility.binds().1.filter(|_| op.matching.is_none()).map(str::to_owned),
        until: rule.until,
    };
    let rule = if is_agent { rule.sparing_saved() } else { rule };
    let backup_lock = backups::lock(&ops.services.home).await?;
    // The queue is paused to the end, so that no line is replayed in between.
    let paused_queue =
        if dry_run || only_alerts { None } else { Some(ops.services.queue.scrub().await?) };
    let mut tx = ops.services.store.begin(Durability::Synced).await?;
    tx.is_for_agent = author != Author::Person;
    let until = rule.until.unwrap_or(i64::MAX);
    // What is stored goes even if its time lies in the future.
    let mut tombstone =
        Tombstone { id: ids::ordered(), at: i64::MAX, rules: vec![rule], ..Tombstone::default() };
    ops.sync.share(&mut tx, &mut tombstone).await?;
    let mut purged = Purged::default();
    let mut team_files = team::files(&mut tx).await?;
    if only_alerts {
        purged.others =
            alerts::remove_delivered(&mut tx, &visibility, session.as_deref(), until).await?;
    } else {
        purged = purge(&ops.services, &mut tx, &mut tombstone, &mut reach, remainder).await?;
    }
    let mut archived = Vec::new();
    purged.remainder.spared.retain(|row| !rules::is_guarded(&row.memory) || op.id.is_some());
    for row in &purged.remainder.spared {
        memories::amend(&mut tx, row, |memory| memory.archived = true).await?;
        archived.push(row.memory.id.clone());
    }
    let left = describe(&mut tx, &purged.remainder, dry_run).await?;
    let removed_count = purged.count();
    if let (0, [], Some(id)) = (removed_count, &archived[..], &op.id) {
        let hint = "Give its project if it is in another one.";
        return Err(
            Error::not_found(format!("there is no memory or event `{id}` here"), hint).into()
        );
    }
    let (mut backups, mut unreached) = (0, Vec::new());
    if !only_alerts {
        backups = recovery::backup_files(&ops.services.home).len();
        unreached = recovery::set_aside(&ops.services.home);
        let still_shared = team::files(&mut tx).await?;
        team_files.retain(|file| !still_shared.contains(file));
        unreached.extend(team_files);
    }
    if !dry_run {
        if !only_alerts {
            index::erase_outdated(&mut tx).await?;
            erase::claim_tombstone(&mut tx, &tombstone.id).await?;
            ops.services
                .tombstones
                .add(&ops.services.home, Tombstone { at: time::now(), ..tombstone })?;
            // Backups are edited before the commit, so that the next start returns to them after a
            // crash.
            let unedited = backups::scrub(&ops.services, Some(&reach)).await?;
            backups = backups.saturating_sub(unedited.len());
            unreached.extend(unedited);
        }
        ops.services.store.commit(tx).await?;
        // The erasure stands even if there is no room to rewrite the file.
        if let Err(error) = ops.services.store.vacuum_if_sparse().await {
            ops.services.report(&error);
        }
        // A sync that is applying a tombstone waits for these.
        drop((backup_lock, paused_queue));
        ops.sync.discard_mirror().await?;
        wipe_log(ops).await?;
    }
    let verb = if dry_run { "Would erase" } else { "Erased" };
    let Purged { events, memories, others, examples, remainder, .. } = purged;
    let counted = |count, one, many| format!("{count} {}", if count == 1 { one } else { many });
    let mut message = format!(
        "{verb} {}, {} and {}.",
        counted(events, "event", "events"),
        counted(memories, "memory", "memories"),
        counted(others, "other record", "other records")
    );
    message += &left;
    let unreached: Vec<String> = unreached.iter().map(|path| path.display().to_string()).collect();
    if !unreached.is_empty() {
        let paths = unreached.join(", ");
        message += &format!(" These cannot be edited and may hold it until deleted: {paths}");
    }
    Ok(Forgotten {
        ok: true,
        dry_run,
        removed_count,
        events,
        memories,
        examples,
        archived,
        kept: remainder.saved_by_session,
        backups: backups as u64,
        unreached,
        message,
    })
}

/// Fails unless the selectors pick less than a project's whole history. A model may fill an
/// argument that it has no use for with 0.
fn refuse_whole_projects(op: &Forget, visibility: &Visibility) -> Result<()> {
    let picks_part = op.id.is_some() || op.matching.is_some() || op.session_id.is_some();
    let is_in_one = *visibility != Visibility::Everything;
    if picks_part || (is_in_one && op.older_than_days.is_some_and(|days| days >= 1.0)) {
        return Ok(());
    }
    let project = match visibility {
        Visibility::Project(Some(id)) => id,
        _ => "'*'",
    };
    let age = op.older_than_days.map(|days| format!(" --older-than-days {days}"));
    let hint =
        format!("The user can run `ctxmgr forget --project {project}{}`.", age.unwrap_or_default());
    Err(Error::new(ErrorKind::Forbidden, "an agent cannot erase a whole project", hint).into())
}

/// Returns the sentences that say what was left, and how to erase it.
async fn describe(db: &mut Db, remainder: &Remainder, dry_run: bool) -> Result<String> {
    let listed = |ids: Vec<&str>| match ids.split_at_checked(MAX_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => ids.join(", "),
    };
    let mut text = String::new();
    if !remainder.spared.is_empty() {
        let ids = listed(remainder.spared.iter().map(|row| row.memory.id.as_str()).collect());
        let verb = if dry_run { "would be" } else { "are" };
        text += &format!(
            " An agent cannot erase saved memories, so these {verb} archived: {ids}. The user can \
             erase each with `ctxmgr forget --id ID`."
        );
    }
    if remainder.has_spared_fields {
        text += " The text stays in a saved memory's history, or in a project's goals or other \
            fields. The user can erase it with `ctxmgr forget --matching TEXT`.";
    }
    if !remainder.saved_by_session.is_empty() {
        let ids = listed(remainder.saved_by_session.iter().map(|it| it.id.as_str()).collect());
        text +=
            &format!(" What the session saved stays: {ids}. `ctxmgr forget --id ID` erases one.");
    }
    if !remainder.other_projects.is_empty() {
        let projects = projects::all(db).await?;
        let others = projects.iter().filter(|it| remainder.other_projects.contains(&it.id));
        let names = listed(others.map(|project| project.name.as_str()).collect());
        text += &format!(" The text is also in {names}; the project `*` selects all projects.");
    }
    Ok(text)
}

/// Reduces the stored tool output to its excerpts, and gives the space back.
pub async fn drop_output(ops: &Operations, _: &Call, _: DropOutput) -> Result<OutputDropped> {
    let services = &ops.services;
    drop(services.queue.scrub().await?);
    let size = || {
        let file = services.home.database();
        file.metadata().map(|it| it.len()).map_err(|error| Error::io("measure", &file, &error))
    };
    services.store.checkpoint().await?;
    let before = size()?;
    let events = output::drop_all(services).await?;
    services.store.vacuum().await?;
    wipe_log(ops).await?;
    let backups = recovery::backup_files(&services.home).len() as u64;
    Ok(OutputDropped { events, freed_bytes: before.saturating_sub(size()?), backups })
}

/// Empties the write-ahead log, and fails if a reader keeps deleted bytes in it.
async fn wipe_log(ops: &Operations) -> Result<()> {
    if ops.services.store.wipe_log().await? {
        return Ok(());
    }
    let message =
        "the records are deleted, but a reader of the database keeps their bytes in its log";
    let hint = "Close other programs that have it open, then run `ctxmgr stop`.";
    Err(Error::new(ErrorKind::Conflict, message, hint).into())
}

/// Returns the projects and the session that the selectors name, and the tombstone's rule.
async fn select(
    scope: &Scope<'_>,
    db: &mut Db,
    op: &Forget,
) -> Result<(Visibility, Option<String>, Rule)> {
    let session = match &op.session_id {
        Some(id) => Some(sessions::find(db, id).await?.id),
        None => None,
    };
    // Reads widen to every project outside of one, but erasing does so only when asked.
    let visibility = match op.project.as_deref().map(str::trim) {
        Some(ALL_PROJECTS) => Visibility::Everything,
        None if session.is_some() => Visibility::Everything,
        None if op.id.is_some() => scope.visibility(db, None).await?,
        project => Visibility::Project(Some(scope.existing_project(db, project).await?.id)),
    };
    let picks_text = op.id.is_some() || op.matching.is_some();
    let picks_history = op.older_than_days.is_some() || session.is_some();
    let rule = Rule {
        class: if picks_history && !picks_text { Class::History } else { Class::Knowledge },
        spares_decisions: false,
        from: None,
        until: op
            .older_than_days
            .map(|days| time::now().saturating_sub((days * DAY as f64) as i64)),
        project: match &visibility {
            Visibility::Everything => None,
            Visibility::Project(id) => Some(mark(id.as_deref().unwrap_or_default())),
        },
        session: session.as_deref().map(mark),
        id: op.id.as_deref().map(|id| mark(id.trim())),
        needle: op.matching.as_deref().map(PhraseHash::new),
    };
    Ok((visibility, session, rule))
}
