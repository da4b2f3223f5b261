//! Keeps what each discussion has settled as a conclusion, with no model and no approval.
//!
//! A conclusion is made from its session's turns in the background, and made again while the
//! discussion goes on. One that a person has edited stays as they left it.

mod discussion;
mod judged;
mod recurrence;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::{details, ids, text};

use super::tasks::{self, Turn, handover, work};
use crate::analysis::language::repetition;
use crate::error::Result;
use crate::policy::Dating;
use crate::services::Services;
use crate::store::conclusions::{self, Due};
use crate::store::memories::{self, MemoryRow};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Durability, Tx, agents, visits};
use discussion::Discussion;
pub use discussion::{AGENT, USER};
pub use judged::mute_echo;

const TITLE_CHARS: usize = 160;
const PROMPT_CHARS: usize = 1_000;
const MAX_FILES: usize = 20;

/// Reads the next session that is due. Returns false if none is.
pub async fn step(services: &Services) -> Result<bool> {
    let generation = services.gate().generation();
    let mut db = services.store.read_long().await?;
    let Some(due) = conclusions::next_due(&mut db).await? else { return Ok(false) };
    let (mut made, mut requests) = (Vec::new(), Vec::new());
    let rules = conclusions::judged_rules(&mut db, &due.session.id).await?;
    for session in visits::placements(&mut db, due.session.seq).await? {
        let turns = turns_to_read(&mut db, &session, due.since).await?;
        // An interrupted turn had no stop at which it could be read.
        let read = turns.iter().rposition(|turn| turn.is_answered && turn.until < due.since);
        let unread = &turns[read.map_or(0, |last| last + 1)..];
        let since = unread.first().map_or(i64::MAX, |turn| turn.at);
        let changed = discussion::split(&turns)
            .into_iter()
            .filter(|it| it.0.iter().any(|turn| turn.at >= since));
        made.extend(
            changed
                .filter_map(|it| memory(&session, &it, &rules))
                .map(|it| (session.project_id.clone(), it)),
        );
        requests.push((recurrence::find(&mut db, &session, unread).await?, session));
    }
    drop(db);
    let mut tx = services.store.begin(Durability::Logged).await?;
    // What was read may have been forgotten or added to since, and is then read again.
    if generation != services.gate().generation() || !conclusions::finish(&mut tx, &due).await? {
        return Ok(true);
    }
    store(services, &mut tx, &due, made).await?;
    if due.is_corrected
        && let Some(mut session) = sessions::get(&mut tx, &due.session.id).await?
        && memories::exists(&mut tx, &work::automatic_id(&session.id)).await?
    {
        handover::store_snapshot(services, &mut tx, &mut session).await?;
    }
    for (found, session) in requests {
        recurrence::store(&services.gate(), &mut tx, &session, found).await?;
    }
    match tx.changes.memories.is_empty() {
        true => services.store.commit_unpublished(&mut tx).await?,
        false => services.store.commit(tx).await?,
    }
    Ok(true)
}

/// Returns the latest turns, or all if those do not reach well back before a time.
async fn turns_to_read(db: &mut Db, session: &SessionRow, since: i64) -> Result<Vec<Turn>> {
    const MARGIN: usize = tasks::RECENT_TURNS as usize / 3;
    let turns = tasks::turns(db, session, tasks::RECENT_TURNS).await?;
    match turns.get(MARGIN) {
        Some(turn) if turn.until >= since => tasks::turns(db, session, tasks::ALL_TURNS).await,
        _ => Ok(turns),
    }
}

fn memory(session: &SessionRow, discussion: &Discussion, rules: &[String]) -> Option<Memory> {
    let (lines, turns) = (judged::lines_without(discussion.conclusion(), rules), discussion.0);
    let (first, last) = (turns.first()?, turns.last().filter(|_| !lines.is_empty())?);
    let mut files: Vec<String> = turns.iter().flat_map(|turn| &turn.files).cloned().collect();
    files.sort();
    files.dedup();
    files.truncate(MAX_FILES);
    let opening = |chars| match repetition::without(&discussion.opening().brief(chars), rules) {
        left if left.is_empty() => text::one_line(lines[0].trim_start_matches(USER), chars),
        left => left,
    };
    let memory = Memory {
        id: ids::digest(format!("conclusion {} {}", session.id, first.at))[..12].to_owned(),
        kind: Kind::Conclusion,
        title: opening(TITLE_CHARS),
        content: lines.join("\n"),
        files,
        created: first.at,
        updated: last.until,
        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        ..Memory::default()
    };
    Some(memory.with(details::PROMPT, opening(PROMPT_CHARS)))
}

fn is_untouched(memory: &Memory) -> bool {
    memory.revision == 1 && !memory.pinned && !memory.has(details::REPLACED_BY)
}

async fn store(
    services: &Services,
    tx: &mut Tx,
    due: &Due,
    made: Vec<(Option<String>, Memory)>,
) -> Result<()> {
    let earliest = made.iter().map(|(_, memory)| memory.created).fold(due.since, i64::min);
    let mut outdated = conclusions::of_session(tx, &due.session.id, earliest).await?;
    for (project, memory) in made {
        let old = outdated
            .iter()
            .position(|row| row.memory.id == memory.id)
            .map(|at| outdated.remove(at));
        // The marks that a person has set stay.
        let memory = match old.as_ref().map(|row| row.memory.clone()) {
            Some(Memory { muted, wrong, archived, .. }) => {
                Memory { muted, wrong, archived, ..memory }
            }
            None => memory,
        };
        let Ok(memory) = services.gate().memory(project.as_deref(), memory, Dating::Own) else {
            outdated.extend(old);
            continue;
        };
        match old {
            Some(old) if !is_untouched(&old.memory) || old.memory == *memory => {}
            Some(old) => memories::replace(tx, &old, &memory).await?,
            None if memories::exists(tx, &memory.id).await? => {}
            None => drop(memories::insert(tx, project.as_deref(), &memory).await?),
        }
    }
    for row in
        outdated.iter().filter(|row| is_untouched(&row.memory) && row.memory.updated >= due.since)
    {
        memories::remove(tx, row).await?;
    }
    Ok(())
}

/// Returns the conclusions of the discussions that went on at any of these times.
pub async fn during(db: &mut Db, session_id: &str, times: &[i64]) -> Result<Vec<MemoryRow>> {
    let earliest = times.iter().copied().min().unwrap_or(i64::MAX);
    let mut rows = conclusions::of_session(db, session_id, earliest).await?;
    rows.retain(|row| {
        times.iter().any(|at| (row.memory.created..=row.memory.updated).contains(at))
    });
    Ok(rows)
}

/// Has the conclusion, the snapshot and the agent's task that may quote a memory made again, after that
/// was changed or removed.
pub async fn reconsider(tx: &mut Tx, memory: &Memory) -> Result<()> {
    let since = match memory.kind {
        Kind::Observation => memory.created,
        // No turn is read again, so one that was removed stays away.
        Kind::Conclusion | Kind::Convention => i64::MAX,
        _ => return Ok(()),
    };
    let id = memory.session_id.as_deref().unwrap_or_default();
    if let Some(mut agent) = agents::get(tx, id).await? {
        agent.update_task(tx).await?;
        agents::save(tx, &agent).await?;
    }
    match sessions::get(tx, id).await? {
        Some(session) => conclusions::request_after_correction(tx, session.seq, since).await,
        None => Ok(()),
    }
}
