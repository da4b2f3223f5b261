//! Tells a session of earlier work: its own after a compaction, and that of other sessions.

use ctxmgr_core::api::{Snapshot, Work};
use ctxmgr_core::text::{one_line, printable, truncate};
use ctxmgr_core::time::{self, DAY};

use super::compose::Item;
use crate::analysis::language::Request;
use crate::analysis::language::past_question::{self, Asked};
use crate::error::Result;
use crate::features::tasks;
use crate::features::tasks::handover::{on_branch, others, summary};
use crate::features::tasks::recap::{ALL_TIME, GOAL_CHARS, TaskFilter, find, finished, line};
use crate::features::tasks::work::{self, State};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Visibility, memories};

const OFFER_AGE: i64 = 7 * DAY;
const MAX_OFFERS: usize = 3;
/// One host counts its limit on injected text in bytes.
const STATE_BYTES: usize = 4_500;
const INDEX_BYTES: usize = 1_200;
/// The id under which a session's own state is delivered.
pub const STATE_ID: &str = "session-state";

/// Joins lines within a number of bytes. The longest are shortened first, so that every part keeps
/// a place.
fn within(lines: &[String], bytes: usize) -> String {
    let total = |width: usize| lines.iter().map(|line| line.len().min(width)).sum::<usize>();
    let width = (0..=bytes).rev().find(|width| total(*width) <= bytes).unwrap_or_default();
    let cut =
        |line: &String| truncate(line, line[..line.floor_char_boundary(width)].chars().count());
    lines.iter().map(cut).collect::<Vec<_>>().join("\n")
}

/// Drops what the host's own summary has said. The goal, the plan, the last instruction and what is
/// still open are given whatever it says, since it does not tell them from things of the past.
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

/// Returns the state that a session is given back after it compacts, if it has any.
pub async fn own_state(db: &mut Db, session: &SessionRow) -> Result<Option<Item>> {
    let story = tasks::story(db, session, tasks::RECENT_TURNS).await?;
    let mut state = work::of_story(db, session, &story).await?;
    let summary_given = story.host.compaction_summary.as_deref().unwrap_or_default();
    let State { snapshot: Snapshot { work, since, .. }, .. } = &mut state;
    [work].into_iter().chain(since).for_each(|work| leave_out_known(work, summary_given));
    let taken_over = sessions::get(db, session.continues.as_deref().unwrap_or_default()).await?;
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
            summary(&earlier, &work::state(db, &earlier).await?)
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

/// Returns a list of the project's indexed cards that are not among `besides`, if there are any.
pub async fn knowledge_index(
    db: &mut Db,
    session: &SessionRow,
    besides: &[Item],
) -> Result<Option<Item>> {
    let Some(project) = &session.project_id else { return Ok(None) };
    let mut cards = memories::indexed_cards(db, project).await?;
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

/// Returns other sessions' unfinished work, for one that is starting.
pub async fn offer(db: &mut Db, project: &str, except: Option<&str>) -> Result<Option<Item>> {
    let others = others(db, project, except, time::now() - OFFER_AGE).await?;
    let unfinished = others.iter().filter(|(_, state)| state.is_unfinished).take(MAX_OFFERS);
    let lines: Vec<String> = unfinished.map(|(session, state)| summary(session, state)).collect();
    let heading = "Unfinished work of other sessions, not yours; if asked to continue, call \
        copilot.resume with its sessionId; if told that it is done, call ctx with mode \
        markDone and that id:";
    let text = format!("{heading}\n{}", lines.join("\n"));
    Ok((!lines.is_empty()).then(|| Item::notice("unfinished-work", 0, "unfinished work", &text)))
}

const LATEST_IN_A_RECAP: usize = 5;
const MAX_IN_A_RECAP: usize = 12;

/// Returns the last finished tasks, for a session that is starting.
async fn finished_tasks(
    db: &mut Db,
    project: Option<&str>,
    except: Option<&str>,
) -> Result<Option<Item>> {
    let lines = finished(db, project, except).await?;
    let text = format!("Last finished tasks, for background only:\n{}", lines.join("\n"));
    Ok((!lines.is_empty()).then(|| Item::notice("finished-tasks", 0, "finished tasks", &text)))
}

/// Answers a prompt that asks what was done. An empty answer is given only if the prompt names a
/// time.
async fn recap(db: &mut Db, project: &str, asked: &Asked, at: i64) -> Result<Option<Item>> {
    let (span, limit, when) = match *asked {
        Asked::Latest => (ALL_TIME, LATEST_IN_A_RECAP, "so far".to_owned()),
        Asked::Between(first, last) => {
            let days =
                [first, last.min(at).max(first)].map(|at| time::format(at, time::WEEKDAY_AND_DATE));
            let [from, to] = &days;
            let when =
                if from == to { format!("on {from}") } else { format!("from {from} to {to}") };
            ((first, last), MAX_IN_A_RECAP, when)
        }
    };
    let visibility = Visibility::Project(Some(project.to_owned()));
    let tasks =
        find(db, &TaskFilter { span, ..TaskFilter::for_a_hook(&visibility, limit + 1, &|_| true) })
            .await?;
    let mut lines = vec![match tasks.len() {
        0 if *asked == Asked::Latest => return Ok(None),
        0 => format!("No tasks are recorded {when}."),
        _ => format!("Recap of the tasks {when}, the latest first:"),
    }];
    for task in tasks.iter().take(limit) {
        let session = truncate(&task.session_id, 40);
        lines.push(format!("{} (session {session})", line(task, GOAL_CHARS)));
    }
    if tasks.len() > limit {
        lines.push(
            "For earlier ones, call copilot.query with type tasks, since and until.".to_owned(),
        );
    }
    Ok(Some(Item::notice("recap", at, "recap", &within(&lines, 6_000))))
}

/// Returns what a new session is told of the sessions before it.
pub async fn earlier_work(db: &mut Db, project: &str, except: Option<&str>) -> Result<Vec<Item>> {
    let unfinished = offer(db, project, except).await?;
    Ok(unfinished.into_iter().chain(finished_tasks(db, Some(project), except).await?).collect())
}

/// Returns a recap of recent tasks, if the prompt asks for one.
pub async fn recap_for(
    db: &mut Db,
    project: &str,
    request: &Request,
    is_first: bool,
    at: i64,
) -> Result<Option<Item>> {
    let asked = past_question::read(&request.text, is_first);
    match asked {
        Some(asked) => recap(db, project, &asked, at).await,
        None => Ok(None),
    }
}
