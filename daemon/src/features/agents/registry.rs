//! Follows each agent's state through its hooks, and notices when it has gone.

use ctxmgr_core::api::AgentStatus;
use ctxmgr_core::event::{Awaited, Body, Event};
use ctxmgr_core::text::truncate;
use ctxmgr_core::time::{self, HOUR, MINUTE};
use ctxmgr_core::{Error, hosts};

use super::profile::CLAIMS;
use crate::analysis::boilerplate::users_words;
use crate::analysis::comparable;
use crate::error::Result;
use crate::features::{tasks, timeline};
use crate::services::Services;
use crate::store::agents::{self, AgentRow, Phase};
use crate::store::sessions::SessionRow;
use crate::store::{Db, Durability, Tx, Visibility, messages};
use crate::system::surroundings;

/// An event that is older than this does not show that its agent is still there.
pub const FRESH: i64 = 2 * MINUTE;
/// With no process or lock to watch, an agent that is silent for this long counts as stopped.
const SILENCE: i64 = HOUR;
const TASK_CHARS: usize = 160;

impl AgentRow {
    /// Returns the row of a session's agent that registers at this time.
    pub fn new(session: &SessionRow, at: i64) -> Self {
        let worktree = timeline::root(session).to_string_lossy().into_owned();
        Self { session: session.clone(), registered_at: at, worktree, ..Self::default() }
    }

    /// Returns whether its process runs or its lock is held, or `None` if that cannot be told.
    fn is_running(&self) -> Option<bool> {
        match &self.session.process {
            Some(stamp) => surroundings::process_runs(stamp),
            None => surroundings::seat_is_taken(&self.seat),
        }
    }

    /// Returns whether it is still running. This asks the system, so that a killed agent is stopped
    /// for the very next reader.
    pub fn is_live(&self) -> bool {
        let session = &self.session;
        session.phase.is_some_and(|phase| phase != Phase::Stopped)
            && !session.died
            && session.ended_at.or(session.dismissed_at).is_none()
            && self.is_running().unwrap_or(time::since(session.last_activity_at) < SILENCE)
    }

    /// Returns whether it is active, idle or stopped.
    pub fn status(&self) -> AgentStatus {
        match self.session.phase {
            _ if !self.is_live() => AgentStatus::Stopped,
            Some(Phase::Idle) => AgentStatus::Idle,
            _ => AgentStatus::Active,
        }
    }

    /// Returns when the last turn in its transcript was interrupted, if it was.
    pub fn last_interruption(&self) -> Option<i64> {
        let interruption = hosts::habits(&self.session.origin).mailbox.interruption.as_ref()?;
        interruption.ending(self.seat.transcript.as_deref()?)
    }

    /// Returns when a person stopped the turn that, by its hooks, is still going on.
    fn interrupted_at(&self) -> Option<i64> {
        self.session.phase.filter(|phase| matches!(phase, Phase::Active | Phase::Approval))?;
        self.last_interruption().filter(|at| (self.phase_at..=time::now()).contains(at))
    }

    /// Copies the goal of the session's current task, so that listing agents reads no events.
    pub async fn update_task(&mut self, db: &mut Db) -> Result<()> {
        let story = tasks::story(db, &self.session, tasks::RECENT_TURNS).await?;
        let goal = |task| Some((story.goal(task, TASK_CHARS)?, task.started_at()));
        (self.task, self.task_at) = story.tasks.last().and_then(goal).unwrap_or_default();
        Ok(())
    }

    /// Moves it to a phase. An agent that stops loses its claims.
    pub fn enter(&mut self, phase: Phase) {
        if self.session.phase.replace(phase) != Some(phase) {
            self.nudged_at = 0;
        }
        if phase == Phase::Stopped {
            self.meta.shift_remove(CLAIMS);
        }
    }
}

fn phase_after(event: &Event, now: Option<Phase>) -> Option<Phase> {
    Some(match &event.body {
        Body::Waiting { on: Awaited::Approval } => Phase::Approval,
        // A subagent may work on in the background of an idle session.
        Body::ToolEnd(_) if now == Some(Phase::Approval) => Phase::Active,
        _ if event.subagent.is_some() => return None,
        Body::Prompt { .. } | Body::ToolStart(_) | Body::ToolEnd(_) => Phase::Active,
        // Some hosts report the start after the first prompt, and a compaction may come mid-turn.
        Body::SessionStart { .. } => {
            now.filter(|now| *now != Phase::Stopped).unwrap_or(Phase::Idle)
        }
        Body::Stop { .. } | Body::Error { .. } => Phase::Idle,
        Body::Waiting { on: Awaited::Prompt } if now != Some(Phase::Stopped) => Phase::Idle,
        Body::SessionEnd { .. } => Phase::Stopped,
        _ => return None,
    })
}

/// Updates a session's agent by an event that a hook sent or queued. Imports never come here.
pub async fn follow(
    tx: &mut Tx,
    session: &mut SessionRow,
    is_kept: bool,
    event: &Event,
) -> Result<()> {
    let phase = if is_kept { phase_after(event, session.phase) } else { Some(Phase::Stopped) };
    let Some(mut phase) = phase.filter(|_| !event.hook_source.is_empty()) else { return Ok(()) };
    let is_needless = match event.body {
        _ if phase == Phase::Stopped => session.phase.is_none_or(|now| now == phase),
        Body::ToolStart(_) | Body::ToolEnd(_) => session.phase == Some(phase),
        Body::Waiting { .. } => time::precedes(event.at, session.last_activity_at),
        _ => false,
    };
    if is_needless {
        return Ok(());
    }
    let has_nothing_to_watch = session.process.is_none() && event.seat.is_none();
    if session.phase.is_none() && has_nothing_to_watch && time::now() - event.at > FRESH {
        return Ok(());
    }
    let known = agents::get(tx, &session.id).await?;
    let mut agent = known.unwrap_or_else(|| AgentRow::new(session, event.at));
    // The stored row may lag behind the one that is being ingested.
    agent.session.clone_from(session);
    if time::precedes(event.at, agent.phase_at) {
        return Ok(());
    }
    if let Some(seat) = &event.seat {
        // It was killed and resumed before that was noticed.
        if agent.seat.process.is_some() && agent.seat.process != seat.process {
            agent.enter(Phase::Stopped);
            phase = phase_after(event, None).filter(|_| is_kept).unwrap_or(phase);
        }
        agent.seat = (**seat).clone();
    }
    let is_arriving = agent.session.phase.is_none_or(|now| now == Phase::Stopped);
    if is_arriving && time::now() - event.at > FRESH && agent.is_running() != Some(true) {
        return Ok(());
    }
    agent.enter(phase);
    match &event.body {
        Body::SessionStart { .. } => {}
        Body::Prompt { text } if is_kept => take_prompt(tx, &mut agent, text, event.at).await?,
        _ => agent.phase_at = event.at,
    }
    if is_kept && matches!(event.body, Body::Prompt { .. } | Body::Stop { .. }) {
        agent.update_task(tx).await?;
    }
    agents::save(tx, &agent).await?;
    session.phase = Some(phase);
    tx.changes.mail |= phase == Phase::Stopped || session.queued_mail > 0;
    Ok(())
}

async fn take_prompt(db: &mut Db, agent: &mut AgentRow, text: &str, at: i64) -> Result<()> {
    agent.phase_at = at;
    // Mail that continued the turn comes back as a prompt with nothing left in it.
    if !text.trim().is_empty() {
        agent.continuations = 0;
    }
    let words = users_words(&agent.session.origin, text);
    if words.is_empty() {
        return Ok(());
    }
    (agent.hops, agent.nudges) = (0, 0);
    if agent.session.queued_mail > 0 {
        messages::restart_chains(db, agent.session.seq).await?;
    }
    Ok(())
}

/// Returns the agents that are still running.
pub async fn live(db: &mut Db, visibility: &Visibility) -> Result<Vec<AgentRow>> {
    let mut agents = agents::running(db, visibility).await?;
    agents.retain(AgentRow::is_live);
    Ok(agents)
}

/// Records the ends, of agents and of their turns, that no hook told of.
pub async fn sweep(services: &Services) -> Result<()> {
    let running =
        agents::running(&mut *services.store.read().await?, &Visibility::Everything).await?;
    let is_outdated = |agent: &&AgentRow| !agent.is_live() || agent.interrupted_at().is_some();
    for outdated in running.iter().filter(is_outdated) {
        let mut tx = services.store.begin(Durability::Logged).await?;
        if let Some(mut agent) = agents::get(&mut tx, &outdated.session.id).await? {
            if !agent.is_live() {
                agent.enter(Phase::Stopped);
            } else if let Some(at) = agent.interrupted_at() {
                agent.enter(Phase::Idle);
                // Whoever stopped it is about to speak, so it rests as it does after a wake.
                (agent.phase_at, agent.nudged_at, agent.nudges) = (at, at, 0);
            }
            agents::save(&mut tx, &agent).await?;
        }
        tx.changes.mail = true;
        services.store.commit(tx).await?;
    }
    Ok(())
}

/// Finds an agent by id, else by name, else by the start of an id. A name means a live agent before
/// a stopped one, and one in `project` before others. Fails if none or several fit.
pub async fn find(db: &mut Db, given: &str, project: Option<&str>) -> Result<AgentRow> {
    let given = given.trim();
    if let Some(agent) = agents::get(db, given).await? {
        return Ok(agent);
    }
    let (mut found, by_prefix): (Vec<_>, Vec<_>) = (agents::called(db, given).await?.into_iter())
        .partition(|agent| agent.name().is_some_and(|name| comparable(name) == comparable(given)));
    let is_name = !found.is_empty();
    if is_name {
        prefer(&mut found, |agent| agent.session.project_id.as_deref() == project);
    } else {
        found.extend(by_prefix.into_iter().filter(|agent| agent.session.id.starts_with(given)));
    }
    prefer(&mut found, AgentRow::is_live);
    let (given, hint) =
        (truncate(given, 100), "`ctxmgr agents` and orchestrator_list_agents show them.");
    match &found[..] {
        [] => Err(Error::not_found(format!("there is no agent `{given}`"), hint).into()),
        [first, rest @ ..] if rest.is_empty() || (is_name && !first.is_live()) => Ok(first.clone()),
        several => {
            let message = format!("`{given}` fits {} agents", several.len());
            Err(Error::invalid(message, format!("Give the whole id; {hint}")).into())
        }
    }
}

fn prefer(agents: &mut Vec<AgentRow>, is_better: impl Fn(&AgentRow) -> bool) {
    if agents.iter().any(&is_better) {
        agents.retain(is_better);
    }
}
