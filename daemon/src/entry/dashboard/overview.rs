//! The first page, which shows what needs the user, what has happened and whether capture works.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::{Error, hosts, recovery, time};

use super::chart::Chart;
use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use super::work;
use crate::ops::system;

/// The recap begins with this many tasks.
const TASKS: u32 = 12;
const MOST_TASKS: u32 = 999;
/// A list of things to attend to shows this many, and folds the rest away.
const UNFOLDED: usize = 5;

#[derive(Template)]
#[template(path = "dashboard/overview.html")]
struct Page<'a> {
    shell: Shell<'a>,
    status: Status,
    problems: Vec<Error>,
    pulse: Pulse,
    tasks: Vec<Task>,
    /// The number of tasks to ask for next, if there are earlier ones.
    more_tasks: Option<u32>,
    memories: i64,
    running: Vec<Agent>,
    events: Chart,
    tokens: Chart,
    activity: Activity,
}

/// One thing that needs the user.
struct Concern {
    tone: &'static str,
    name: String,
    text: String,
    link: String,
    /// Its agent, project and branch, as far as it has them.
    facts: Vec<String>,
    at: i64,
}

impl Page<'_> {
    fn injections(&self) -> i64 {
        self.activity.slots.iter().map(|slot| slot.injections).sum()
    }

    fn silent_hosts(&self) -> String {
        let is_silent = |origin| self.activity.hosts.iter().all(|seen| seen.origin != origin);
        let silent = hosts::HOSTS.iter().filter(|host| is_silent(host.origin));
        silent.map(|host| host.label).collect::<Vec<_>>().join(", ")
    }

    fn days(&self) -> Vec<(String, &[Task])> {
        work::by_day(&self.tasks, |task| task.ended_at.millis())
    }

    /// Returns the id, heading and entries of each list of concerns that has any.
    fn concerns(&self) -> Vec<(&'static str, &'static str, Vec<Concern>)> {
        let request = self.shell.request;
        let session = |id: &str| request.to_item("/sessions/session", id);
        let waiting = self.running.iter().filter(|agent| agent.awaiting_approval);
        let waiting = waiting.map(|agent| Concern {
            tone: "warn",
            name: "Approval".to_owned(),
            text: if agent.task.is_empty() { "A tool call" } else { &agent.task }.to_owned(),
            link: session(&agent.session_id),
            facts: facts(agent.origin.host(), [agent.project_name.as_ref(), agent.branch.as_ref()]),
            at: agent.last_seen_at,
        });
        let blockers = self.pulse.blockers.iter().map(|blocker| Concern {
            tone: "bad",
            name: "Blocker".to_owned(),
            text: blocker.text.clone(),
            link: session(&blocker.session_id),
            facts: facts(&blocker.agent, [blocker.project_name.as_ref(), blocker.branch.as_ref()]),
            at: blocker.timestamp.millis(),
        });
        let questions = self.pulse.questions.iter().map(|question| {
            let (tone, name, meaning) = describe(question.kind);
            Concern {
                tone,
                name: name.to_owned(),
                text: question.title.clone(),
                link: request.to_item("/review/candidate", &question.id),
                facts: facts(meaning, [question.project_name.as_ref()]),
                at: question.timestamp.millis(),
            }
        });
        let alerts = self.pulse.alerts.iter().map(|alert| Concern {
            tone: "warn",
            name: alert.kind.as_str().in_words(),
            text: alert.message.clone(),
            link: session(&alert.session_id),
            facts: facts(&alert.agent, [Some(&alert.project_name)]),
            at: alert.detected_at.millis(),
        });
        let mut lists: Vec<(_, _, Vec<Concern>)> = vec![
            ("waiting", "Waiting for you in a terminal", waiting.collect()),
            ("blockers", "Failing or blocked", blockers.collect()),
            ("questions", "Yours to decide", questions.collect()),
            ("alerts", "Alerts", alerts.collect()),
        ];
        lists.retain(|(_, _, list)| !list.is_empty());
        lists
    }
}

fn facts<const N: usize>(first: &str, others: [Option<&String>; N]) -> Vec<String> {
    [first.to_owned()].into_iter().chain(others.into_iter().flatten().cloned()).collect()
}

/// Returns the colour, name and meaning of a kind of question.
fn describe(kind: QuestionKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        QuestionKind::Conflict => ("warn", "Conflict", "Edited on two machines"),
        QuestionKind::Disagreement => ("warn", "Conflict", "Two memories disagree"),
        QuestionKind::Blocking => ("accent", "Rule", "It asks to change what it blocks"),
        QuestionKind::ProposedRule => ("accent", "Proposed rule", "Approve it to make it a rule"),
    }
}

/// Shows the problems, what needs the user, the latest tasks and the charts of activity.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/").await?;
    let project = request.project();
    let status = system::status(&request.app.ops).await.map_err(|error| request.fail(error.0))?;
    let problems = [
        recovery::loss(&request.app.services.home),
        status.queue_error.clone(),
        // An error whose cause lasts is reported again.
        request.app.services.error_since(time::now() - 10 * time::MINUTE),
        status.model.problem.clone(),
    ];
    let mut problems: Vec<Error> = (problems.into_iter().flatten())
        .chain(status.config_problems.iter().chain(&status.sync.problems).cloned())
        .collect();
    problems.dedup_by(|one, other| one.message == other.message);

    let activity = GetActivity { project: project.clone(), period: request.parsed("period") };
    let activity = request.run(&activity).await?;
    let agents = ListAgents { project: project.clone(), status: None };
    let mut running = request.run(&agents).await?.agents;
    running.retain(|agent| agent.status != AgentStatus::Stopped);

    let project = project.or(Some(ALL_PROJECTS.into()));
    let shown = request.parsed("tasks").unwrap_or(TASKS).clamp(1, MOST_TASKS);
    let (kind, limit) = (Some(Records::Tasks), Some(shown + 1));
    let recap = QueryHistory { kind, limit, project: project.clone(), ..Default::default() };
    let mut tasks = request.run(&recap).await?.tasks.unwrap_or_default();
    let has_more = tasks.len() > shown as usize && shown < MOST_TASKS;
    tasks.truncate(shown as usize);

    let chosen = shell.projects.iter().find(|project| shell.is_chosen(project));
    render(Page {
        problems,
        pulse: request.run(&GetPulse { project }).await?,
        tasks,
        more_tasks: has_more.then_some(shown * 3),
        memories: chosen.map_or(status.health.counts.memories, |project| project.memories),
        running,
        events: Chart::of(&activity, "events", |slot| slot.events),
        tokens: Chart::of(&activity, "tokens", |slot| slot.tokens),
        activity,
        status,
        shell,
    })
}
