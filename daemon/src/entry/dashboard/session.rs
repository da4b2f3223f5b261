//! The pages that tell one session, and forget it.

use askama::Template;
use ctxmgr_core::Error;
use ctxmgr_core::api::*;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use super::work;

/// The timeline has this many steps on a page.
const PAGE: u32 = 100;
/// This many injections are shown at a time.
const INJECTIONS: usize = 20;
/// This is the most decisions and snapshots that a query gives.
const RECORDS: u32 = 1000;

#[derive(Template)]
#[template(path = "dashboard/session.html")]
struct Page<'a> {
    shell: Shell<'a>,
    /// Its latest task comes first.
    story: Story,
    steps: StepList,
    offset: u32,
    history: HistoryMatches,
    /// The latest injections, newest first.
    given: Explanation,
    /// The number of injections before those.
    given_earlier: usize,
}

impl Page<'_> {
    fn task_days(&self) -> Vec<(String, &[ToldTask])> {
        work::by_day(&self.story.tasks, |told| told.task.started_at.millis())
    }

    fn step_days(&self) -> Vec<(String, &[Step])> {
        work::by_day(&self.steps.steps, |step| step.at)
    }

    /// Returns the number of the last step on this page.
    fn last_step(&self) -> i64 {
        i64::from(self.offset) + self.steps.steps.len() as i64
    }

    fn is_open(&self) -> bool {
        self.story.tasks.first().is_some_and(|told| told.task.status == TaskStatus::Unfinished)
            || !(self.story.blockers.is_empty() && self.story.next_steps.is_empty())
    }
}

fn tone(step: &Step) -> &'static str {
    match (step.kind, step.entry) {
        (StepKind::Prompt, _) => "accent",
        (StepKind::Error, _) => "bad",
        (_, Some(entry)) if entry.is_failure() => "bad",
        (_, Some(entry)) if entry.is_pass() => "good",
        _ => "",
    }
}

/// Returns whether a text is too long for a row, which then shows its start and folds the rest.
fn is_long(text: &str) -> bool {
    text.len() > 200 || text.lines().count() > 3
}

fn occasion(moment: &Moment) -> &'static str {
    match moment {
        Moment::Start => "At the start",
        Moment::Compaction => "After a compaction",
        Moment::Prompt => "With a prompt",
        Moment::File => "Before it opened a file",
        Moment::Failure => "After a failure",
        Moment::Tool => "After a tool call",
        Moment::Rule => "When it broke a rule",
    }
}

/// Returns the parts of a snapshot that are not empty.
fn parts(work: &Work) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
    let parts = [
        ("Blocked by", &work.blockers),
        ("Next", &work.next_steps),
        ("Done", &work.done),
        ("Files", &work.key_files),
        ("Commands that worked", &work.commands),
    ];
    parts.into_iter().filter(|(_, lines)| !lines.is_empty())
}

/// Reads the session with exactly the request's id, and fails if there is none.
async fn story(request: &PageRequest) -> Outcome<Story> {
    let session_id = request.text("id").to_owned();
    let named = ListSessions { only_session: Some(session_id.clone()), ..Default::default() };
    if request.run(&named).await?.sessions.is_empty() {
        let gone = Error::not_found("there is no such session", "It may be forgotten.");
        return Err(request.fail(gone));
    }
    request.run(&ShowSession { session_id }).await
}

/// Shows a session's tasks, steps and injections. Fails if there is no such session.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/sessions").await?;
    let mut story = story(&request).await?;
    story.tasks.reverse();
    let (id, offset) = (story.session.session_id.clone(), request.parsed("offset").unwrap_or(0));
    let only = request.parsed("only");
    let steps = ListSteps { session_id: id.clone(), only, offset, limit: Some(PAGE) };
    let steps = request.run(&steps).await?;
    let records = |kind| QueryHistory {
        session_id: Some(id.clone()),
        kind: Some(kind),
        limit: Some(RECORDS),
        ..Default::default()
    };
    let snapshots = request.run(&records(Records::Snapshots)).await?.snapshots;
    let history = HistoryMatches { snapshots, ..request.run(&records(Records::Decisions)).await? };
    let mut given = request.run(&Explain { project: None, session_id: Some(id) }).await?;
    let shown = request.parsed("given").unwrap_or(INJECTIONS);
    let given_earlier = given.injections.len().saturating_sub(shown);
    given.injections.drain(..given_earlier);
    given.injections.reverse();
    render(Page { shell, story, steps, offset, history, given, given_earlier })
}

#[derive(Template)]
#[template(path = "dashboard/forget.html")]
struct Forgetting<'a> {
    shell: Shell<'a>,
    story: Story,
}

/// Says what forgetting a session erases, and offers to erase what it saved too.
pub async fn forget_page(request: PageRequest) -> Outcome {
    render(Forgetting { shell: request.shell("/sessions").await?, story: story(&request).await? })
}

/// Erases the ticked memories of a session and then the session, and says what was kept.
pub async fn forget(request: PageRequest) -> Outcome {
    let mut erasures = Vec::new();
    for id in request.all("also") {
        // A memory takes its copies with it, and one of those may be ticked too.
        if story(&request).await?.saved.iter().any(|saved| saved.id == id) {
            let (id, project) = (Some(id.to_owned()), Some(ALL_PROJECTS.to_owned()));
            let erased = request.run(&Forget { id, project, ..Forget::default() }).await;
            erasures.push(erased.map_err(|refusal| refusal.after(erasures.len()))?);
        }
    }
    let session_id = Some(story(&request).await?.session.session_id);
    let erased = request.run(&Forget { session_id, ..Forget::default() }).await;
    erasures.push(erased.map_err(|refusal| refusal.after(erasures.len()))?);
    Ok(request.done_at(&request.to("/sessions"), &account(&erasures)))
}

/// Sums up the erasures, of which the last is the session's.
fn account(erasures: &[Forgotten]) -> String {
    const NAMED: usize = 5;
    let sum = |count: fn(&Forgotten) -> u64| erasures.iter().map(count).sum::<u64>();
    let mut text = format!(
        "Erased {} and {}.",
        sum(|it| it.events).counted("event", "events"),
        sum(|it| it.memories).counted("memory", "memories")
    );
    if let Some(kept) = erasures.last().map(|it| &it.kept).filter(|kept| !kept.is_empty()) {
        let mut names: Vec<_> =
            kept.iter().take(NAMED).map(|it| format!("“{}”", it.title)).collect();
        names.extend((kept.len() > NAMED).then(|| format!("and {} more", kept.len() - NAMED)));
        text += &format!(" Kept in Knowledge: {}.", names.join(", "));
    }
    let mut unreached: Vec<&str> =
        erasures.iter().flat_map(|it| &it.unreached).map(String::as_str).collect();
    unreached.sort_unstable();
    unreached.dedup();
    if !unreached.is_empty() {
        let paths = unreached.join(", ");
        text += &format!(" These cannot be edited and may hold it until deleted: {paths}");
    }
    text
}
