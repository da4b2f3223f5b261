//! Keeps a session's state when it stops, and hands it to that session or offers it to others.

use ctxmgr_core::api::{Memory, Snapshot, Work};
use ctxmgr_core::text::{one_line, printable, truncate};
use ctxmgr_core::time::{self, DAY, MINUTE};

use super::work::{self, State};
use super::{recap, tasks, transcripts};
use crate::app::App;
use crate::fault::Result;
use crate::forget::Subject;
use crate::recall::compose::Item;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Durability, Reach, Tx, memories};

/// A session that is silent for this long may have died unnoticed.
const QUIET: i64 = 10 * MINUTE;
const OFFER_AGE: i64 = 7 * DAY;
const MOST_OFFERS: usize = 3;
const SESSIONS_CONSIDERED: usize = 10;
/// Sessions that were only opened must not hide those before them.
const SESSIONS_READ: u32 = 100;
/// One host counts its limit on injected text in bytes.
const STATE_BYTES: usize = 4_500;
const INDEX_BYTES: usize = 1_200;

/// The id under which a session's own state is delivered.
pub const STATE_ID: &str = "session-state";

/// Writes the session's one automatic snapshot. The caller saves the session.
pub fn store_snapshot(app: &App, tx: &mut Tx, session: &mut SessionRow) -> Result<()> {
    session.snapshot_at = session.last_activity_at;
    let snapshot = work::state(tx, session)?.automatic;
    let old = memories::by_id(tx, &Reach::Everything, &snapshot.id)?;
    let base = Memory {
        id: snapshot.id.clone(),
        created: old.as_ref().map_or(session.last_activity_at, |old| old.memory.created),
        updated: session.last_activity_at,
        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        ..Memory::default()
    };
    let memory = work::to_memory(&snapshot, base)?;
    let project = session.project_id.as_deref();
    if memory.content.is_empty() || app.tombstones.cover(&Subject::memory(project, &memory)) {
        return Ok(());
    }
    match old {
        Some(old) => memories::replace(tx, &old, &memory),
        None => memories::insert(tx, project, &memory).map(drop),
    }
}

/// For a session that has ended or died. The caller saves the session.
pub fn wrap_up(app: &App, tx: &mut Tx, session: &mut SessionRow) -> Result<()> {
    // The last reply may not have been on disk yet when its turn stopped.
    transcripts::request(app, tx, session, None)?;
    store_snapshot(app, tx, session)
}

/// Looks after the sessions that stopped without saying so.
pub async fn sweep(app: &App) -> Result<()> {
    let is_due = |session: &SessionRow| {
        let unsaved = session.snapshot_at < session.last_activity_at;
        work::has_died(session) || (unsaved && time::since(session.last_activity_at) >= QUIET)
    };
    let open = sessions::to_watch(&mut *app.store.read().await?)?;
    for id in open.into_iter().filter(is_due).map(|session| session.id) {
        let mut tx = app.store.begin(Durability::Logged).await?;
        if let Some(mut session) = sessions::get(&mut tx, &id)?.filter(is_due) {
            session.died = work::has_died(&session);
            session.process.take_if(|_| session.died);
            wrap_up(app, &mut tx, &mut session)?;
            sessions::save(&mut tx, &mut session)?;
        }
        app.commit(tx).await?;
    }
    Ok(())
}

fn on_branch(snapshot: &Snapshot) -> String {
    snapshot.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default()
}

/// Shortens the longest lines first, so that every part keeps a place.
pub(super) fn within(lines: &[String], bytes: usize) -> String {
    let total = |width: usize| lines.iter().map(|line| line.len().min(width)).sum::<usize>();
    let width = (0..=bytes).rev().find(|width| total(*width) <= bytes).unwrap_or_default();
    let cut =
        |line: &String| truncate(line, line[..line.floor_char_boundary(width)].chars().count());
    lines.iter().map(cut).collect::<Vec<_>>().join("\n")
}

/// The host's own summary need not be repeated. The goal, the plan, the last instruction and what
/// is still open are given whatever it says, since it does not tell them from things of the past.
fn leave_out_known(work: &mut Work, summary: &str) {
    let summary = one_line(summary, usize::MAX);
    let is_new = |text: &String| !summary.contains(text.split('…').next().unwrap_or(text).trim());
    let Work { instructions, key_files, commands, done, .. } = work;
    let last = instructions.pop();
    for list in [&mut *instructions, key_files, commands, done] {
        list.retain(is_new);
    }
    instructions.extend(last);
}

/// What a session is given back after it compacts.
pub fn own_state(db: &mut Db, session: &SessionRow) -> Result<Option<Item>> {
    let story = tasks::story(db, session, tasks::RECENT_TURNS)?;
    let mut state = work::of_story(db, session, &story)?;
    let summary_given = story.host.compaction_summary.as_deref().unwrap_or_default();
    let State { snapshot: Snapshot { work, since, .. }, .. } = &mut state;
    [work].into_iter().chain(since).for_each(|work| leave_out_known(work, summary_given));
    let taken_over = sessions::get(db, session.continues.as_deref().unwrap_or_default())?;
    if state.is_empty() && taken_over.is_none() {
        return Ok(None);
    }
    let snapshot = &state.snapshot;
    let source = if snapshot.automatic { "its events" } else { "its snapshot" };
    let date = time::date(session.last_activity_at);
    let mut lines = vec![format!(
        "This session before compaction{}, from {source} [{date}]",
        on_branch(snapshot)
    )];
    lines.extend(work::lines(&snapshot.work));
    if let Some(since) = &snapshot.since {
        lines.push("After that snapshot, or still open:".to_owned());
        lines.extend(work::lines(since));
    }
    if let Some(earlier) = taken_over {
        lines.push(format!(
            "It resumed the work of {}",
            summary(&earlier, &work::state(db, &earlier)?)
        ));
    }
    let lines: Vec<String> =
        lines.iter().map(|line| printable(&one_line(line, STATE_BYTES))).collect();
    let text = within(&lines, STATE_BYTES);
    Ok(Some(Item::notice(
        STATE_ID,
        session.compacted_at.unwrap_or_default(),
        "state before compaction",
        &text,
    )))
}

pub fn knowledge_index(
    db: &mut Db,
    session: &SessionRow,
    besides: &[Item],
) -> Result<Option<Item>> {
    let Some(project) = &session.project_id else { return Ok(None) };
    let mut cards = memories::indexed_cards(db, project)?;
    cards.retain(|card| besides.iter().all(|item| item.id != card.memory.id));
    let mut text = "Knowledge index (read by id):".to_owned();
    for card in &cards {
        if text.len() > INDEX_BYTES {
            text.push_str("\nand more; search for them");
            break;
        }
        text += &format!("\n{} [{}]", one_line(&card.memory.title, 80), card.memory.id);
    }
    let version = session.compacted_at.unwrap_or_default();
    Ok((!cards.is_empty())
        .then(|| Item::notice("knowledge-index", version, "knowledge index", &text)))
}

/// The project's other sessions that have anything to tell, most recently active first.
pub fn others(
    db: &mut Db,
    project: &str,
    except: Option<&str>,
    since: i64,
) -> Result<Vec<(SessionRow, State)>> {
    let mut found = Vec::new();
    for session in sessions::recent(db, project, since, SESSIONS_READ)? {
        if found.len() < SESSIONS_CONSIDERED && Some(session.id.as_str()) != except {
            let state = work::state(db, &session)?;
            found.extend((!state.is_empty()).then_some((session, state)));
        }
    }
    // Work that a later session took over and went on with is now that session's to finish.
    for place in 0..found.len() {
        let earlier = &found[place].0;
        let is_taken_over = found[..place].iter().any(|(later, state)| {
            later.continues.as_ref() == Some(&earlier.id) && state.has_substance
        });
        found[place].1.is_unfinished &= !is_taken_over;
    }
    Ok(found)
}

/// Whose work it is, and its gist, in one line.
pub fn summary(session: &SessionRow, state: &State) -> String {
    let snapshot = &state.snapshot;
    let fate = match session.ended_at {
        _ if work::has_died(session) => "died",
        Some(_) => "ended",
        None => "last active",
    };
    let ago = time::ago(session.last_activity_at);
    let id = truncate(&session.id, 40);
    let mut line =
        format!("{}{}, {fate} {ago} (session {id}):", snapshot.agent, on_branch(snapshot));
    let works = || std::iter::once(&snapshot.work).chain(&snapshot.since);
    let parts = [
        ("", Some(snapshot.work.working_on.clone())),
        ("Latest: ", works().flat_map(|work| &work.instructions).last().cloned()),
        ("Blocked: ", state.blockers().next().cloned()),
        ("Next: ", state.next_steps().next().cloned()),
        ("Changed: ", Some(recap::file_names(&state.automatic.work.key_files))),
    ];
    for (label, text) in parts {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            let text = one_line(&text, 110);
            line += &format!(
                " {label}{text}{}",
                if text.ends_with(['.', '?', '!', '…']) { "" } else { "." }
            );
        }
    }
    line
}

/// Other sessions' unfinished work, for one that is starting.
pub fn offer(db: &mut Db, project: &str, except: Option<&str>) -> Result<Option<Item>> {
    let others = others(db, project, except, time::now() - OFFER_AGE)?;
    let unfinished = others.iter().filter(|(_, state)| state.is_unfinished).take(MOST_OFFERS);
    let lines: Vec<String> = unfinished.map(|(session, state)| summary(session, state)).collect();
    let heading = "Unfinished work of other sessions, not yours; if asked to continue, call copilot.resume with its sessionId; if told that it is done, call ctx with mode markDone and that id:";
    let text = format!("{heading}\n{}", lines.join("\n"));
    Ok((!lines.is_empty()).then(|| Item::notice("unfinished-work", 0, "unfinished work", &text)))
}
