//! Traces a file or a line to its commit, and to the task and the words that led to that.

use ctxmgr_core::api::{self, Blame, Blamed, BlamedCommit};
use ctxmgr_core::repository::Repository;
use ctxmgr_core::time::{self, DAY};
use ctxmgr_core::{Error, ErrorKind};
use std::time::Duration;

use super::Scope;
use crate::analysis::language::Intent;
use crate::error::Result;
use crate::features::commits::log::{self, Commit};
use crate::features::identity;
use crate::features::tasks::{self, recap};
use crate::store::{Db, Visibility, sessions};

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_SESSIONS: usize = 200;
const WORDS_CHARS: usize = 600;

/// Fails if the file is in no repository, lacks the line, or git gives no answer.
pub async fn blame(scope: &Scope<'_>, db: &mut Db, op: Blame) -> Result<Blamed> {
    let path = scope.path(&op.file)?;
    let missing = |what: &str| {
        Error::not_found(format!("{} {what}", op.file), "Give a file of a git repository.")
    };
    let content = std::fs::read(&path).map_err(|error| Error::io("read", &path, &error))?;
    let checkout =
        Repository::around(&path).ok_or_else(|| missing("is in no repository"))?.worktree;
    let file = path.strip_prefix(&checkout).unwrap_or(&path).to_string_lossy();
    let lines = content.split_inclusive(|byte| *byte == b'\n').count();
    if let Some(line) = op.line.filter(|line| !(1..=lines).contains(&(*line as usize))) {
        return Err(Error::invalid(
            format!("{} has no line {line}", op.file),
            format!("Give 1 to {lines}."),
        )
        .into());
    }
    let failed =
        |_| Error::new(ErrorKind::Io, "git gave no answer", "`ctxmgr logs` has the cause.");
    let has_commits = Repository::around(&checkout)
        .is_some_and(|it| it.branch().is_none() || it.commit().is_some());
    let mut found = match has_commits {
        true => log::commits(&checkout, &["--max-count=1", "--", &file]).await.map_err(failed)?,
        false => Vec::new(),
    };
    if let (Some(line), [_]) = (op.line.map(|line| line as usize), &found[..]) {
        let ids = log::of_lines(&checkout, &file, &[line..=line], TIMEOUT).await.map_err(failed)?;
        found = log::by_ids(&checkout, &ids, false).await.map_err(failed)?;
    }
    let Some(commit) = found.pop() else { return Ok(Blamed::default()) };
    let project = identity::locate(db, path.parent().unwrap_or(&checkout)).await?.project_id;
    let (task, words) = made_by(db, &Visibility::Project(project), &commit).await?.unzip();
    let (redactor, date) = (&scope.services.settings().redactor, time::local_rfc3339(commit.at));
    let (subject, body) = (redactor.text(&commit.subject), redactor.text(&commit.body));
    let commit = Some(BlamedCommit { id: commit.id, author: commit.author, date, subject, body });
    Ok(Blamed { commit, task, words: words.unwrap_or_default() })
}

/// Returns the task that made a commit, and what the person said in it. A rebase changes the id, so
/// a commit of the same day with the same subject counts too.
async fn made_by(
    db: &mut Db,
    visibility: &Visibility,
    commit: &Commit,
) -> Result<Option<(api::Task, Vec<String>)>> {
    let has_id = |made: &api::Commit| !made.id.is_empty() && commit.id.starts_with(&made.id);
    let is_it = |made: &api::Commit| has_id(made) || made.subject == commit.subject;
    let wanted = recap::TaskFilter {
        visibility,
        span: (commit.at - DAY, commit.at + DAY),
        limit: MAX_SESSIONS,
        max_sessions: MAX_SESSIONS,
        max_turns: tasks::ALL_TURNS,
        keeps: &|task| task.commits.iter().any(is_it),
    };
    let mut found = recap::find(db, &wanted).await?;
    if found.iter().any(|task| task.commits.iter().any(has_id)) {
        found.retain(|task| task.commits.iter().any(has_id));
    }
    // Two tasks with the same subject leave it unknown.
    let Ok([task]) = <[api::Task; 1]>::try_from(found) else { return Ok(None) };
    let Some(session) = sessions::get(db, &task.session_id).await? else { return Ok(None) };
    let story = tasks::story(db, &session, tasks::ALL_TURNS).await?;
    let own = story
        .tasks
        .iter()
        .find(|it| it.commits().any(|made| task.commits.contains(made) && is_it(made)));
    let turns = own.map_or(&[][..], |own| &own.turns);
    let until = turns.iter().position(|turn| turn.commits.iter().any(is_it)).map_or(0, |at| at + 1);
    let said = turns[..until]
        .iter()
        .filter(|turn| matches!(turn.request.intent, Intent::Standalone | Intent::FollowUp));
    let words = said
        .flat_map(|turn| [turn.request.brief(WORDS_CHARS)].into_iter().chain(turn.answers.clone()));
    Ok(Some((task, words.collect())))
}
