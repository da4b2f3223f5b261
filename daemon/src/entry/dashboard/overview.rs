//! The first page, which shows what needs attention and whether capture works.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::{Error, hosts, recovery};

use super::chart::Chart;
use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use crate::ops::system;

#[derive(Template)]
#[template(path = "dashboard/overview.html")]
struct Page<'a> {
    shell: Shell<'a>,
    status: Status,
    problems: Vec<Error>,
    pulse: Pulse,
    memories: i64,
    running: usize,
    events: Chart,
    tokens: Chart,
    activity: Activity,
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
}

/// Shows the problems, the pulse and the charts of activity.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/").await?;
    let project = request.project();
    let status = system::status(&request.app.ops).await.map_err(|error| request.fail(error.0))?;
    let problems = [
        recovery::loss(&request.app.services.home),
        status.last_error.clone(),
        status.model.problem.clone(),
    ];
    let activity = GetActivity { project: project.clone(), period: request.parsed("period") };
    let activity = request.run(&activity).await?;
    let agents = request.run(&ListAgents { project: project.clone(), status: None }).await?.agents;
    let chosen = shell.projects.iter().find(|project| shell.is_chosen(project));
    render(Page {
        problems: (problems.into_iter().flatten())
            .chain(status.config_problems.iter().chain(&status.sync.problems).cloned())
            .collect(),
        pulse: request.run(&GetPulse { project: project.or(Some(ALL_PROJECTS.into())) }).await?,
        memories: chosen.map_or(status.health.counts.memories, |project| project.memories),
        running: agents.iter().filter(|agent| agent.status != AgentStatus::Stopped).count(),
        events: Chart::of(&activity, "events", |slot| slot.events),
        tokens: Chart::of(&activity, "tokens", |slot| slot.tokens),
        activity,
        status,
        shell,
    })
}
