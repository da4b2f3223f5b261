//! Lists agents and changes their metadata.

use ctxmgr_core::api::*;
use ctxmgr_core::time::{self, DAY};
use ctxmgr_core::{Error, ErrorKind, ids};

use super::{Operations, Scope};
use crate::analysis::comparable;
use crate::error::Result;
use crate::features::agents::{collisions, mail, registry, wakeup};
use crate::store::agents::{self, AgentRow, Phase};
use crate::store::{Db, Tx, Visibility, messages, sessions};

const MAX_STOPPED: u32 = 100;
const RECENT_STOPPED: u32 = 20;
const LISTED_FILES: u32 = 10;
const MAX_FILES: u32 = 200;
const OWN_MESSAGES: u32 = 5;

async fn describe(scope: &Scope<'_>, db: &mut Db, row: AgentRow, files: u32) -> Result<Agent> {
    let touches = agents::touches(db, row.session.seq, files).await?;
    let status = row.status();
    let is_live = status != AgentStatus::Stopped;
    Ok(Agent {
        name: row.name().map(Into::into),
        status,
        awaiting_approval: is_live && row.session.phase == Some(Phase::Approval),
        task: row.current_task().to_owned(),
        files: touches.into_iter().map(|(path, _)| path).collect(),
        claims: if is_live { row.claims() } else { Vec::new() },
        terminal: row.terminal(),
        is_you: scope.session_id.as_ref() == Some(&row.session.id),
        session_id: row.session.id,
        origin: row.session.origin,
        project_id: row.session.project_id,
        project_name: row.project_name,
        cwd: row.session.cwd,
        worktree: row.worktree,
        branch: row.session.branch,
        meta: row.meta,
        queued_messages: row.session.queued_mail,
        registered_at: row.registered_at,
        last_seen_at: row.session.last_activity_at,
    })
}

/// Lists the running agents and then those that stopped recently, or only those with a status.
pub async fn list(scope: &Scope<'_>, db: &mut Db, op: ListAgents) -> Result<AgentList> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let mut rows = agents::running(db, &visibility).await?;
    rows.extend(match op.status {
        None => agents::stopped(db, &visibility, time::now() - DAY, RECENT_STOPPED).await?,
        Some(AgentStatus::Stopped) => agents::stopped(db, &visibility, 0, MAX_STOPPED).await?,
        Some(_) => Vec::new(),
    });
    let mut agents = Vec::new();
    for row in rows {
        agents.push(describe(scope, db, row, LISTED_FILES).await?);
    }
    agents.retain(|agent| op.status.is_none_or(|status| status == agent.status));
    agents.sort_by_key(|agent| (agent.status == AgentStatus::Stopped, agent.registered_at));
    Ok(AgentList { agents })
}

/// Finds an agent by id, name or the start of an id. Fails if none or several fit.
pub async fn find(scope: &Scope<'_>, db: &mut Db, given: &str) -> Result<AgentRow> {
    check_name("sessionId", given)?;
    let project = scope.project(db, None).await?.map(|project| project.id);
    registry::find(db, given, project.as_deref()).await
}

/// Returns an agent with its files and the latest messages from the caller to it.
pub async fn get(scope: &Scope<'_>, db: &mut Db, op: GetAgent) -> Result<AgentDetails> {
    let row = find(scope, db, &op.session_id).await?;
    let mut messages = Vec::new();
    for sent in
        messages::between(db, scope.session_id.as_deref(), row.session.seq, OWN_MESSAGES).await?
    {
        messages.push(mail::describe(&scope.ops.wakeups, db, sent).await?);
    }
    Ok(AgentDetails { agent: describe(scope, db, row, MAX_FILES).await?, messages })
}

/// Lists the files that several running agents have changed or claimed.
pub async fn list_collisions(
    scope: &Scope<'_>,
    db: &mut Db,
    op: ListCollisions,
) -> Result<CollisionList> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    Ok(CollisionList { collisions: collisions::list(db, &visibility).await? })
}

/// Serves the long poll of a host's waiter; see [`wakeup::await_mail`].
pub async fn await_mail(ops: &Operations, op: AwaitMail) -> Result<Waited> {
    wakeup::await_mail(&ops.wakeups, op).await
}

/// Merges metadata into the named agent's or the caller's own. Fails if a value is invalid, the
/// name is taken, or the caller is kept out of capture.
pub async fn set_meta(scope: &Scope<'_>, tx: &mut Tx, op: SetAgentMeta) -> Result<AgentDetails> {
    let meta = op.meta.unwrap_or_default();
    let mut agent = match &op.session_id {
        Some(given) => find(scope, tx, given).await?,
        None => {
            // Metadata is stored, so it cannot come from where nothing is to be.
            let project = scope.project(tx, None).await?;
            scope.services.gate().check_capture(&scope.provenance(project.as_ref()))?;
            own_entry(scope, tx, meta.get("copilotSessionId").and_then(|id| id.as_str())).await?
        }
    };
    let is_named = meta.contains_key("name");
    agent.merge(meta, op.terminal)?;
    agent.meta_at = agent.meta_at.max(scope.at);
    if is_named {
        refuse_if_name_is_taken(tx, &agent).await?;
    }
    if !agent.is_live() {
        agent.enter(Phase::Stopped);
    }
    agents::save(tx, &agent).await?;
    // A new entry gets its project's name from the store.
    let agent = agents::get(tx, &agent.session.id).await?.unwrap_or(agent);
    Ok(AgentDetails {
        agent: describe(scope, tx, agent, LISTED_FILES).await?,
        messages: Vec::new(),
    })
}

async fn refuse_if_name_is_taken(db: &mut Db, agent: &AgentRow) -> Result<()> {
    let Some(name) = agent.name() else { return Ok(()) };
    let has_it = |other: &&AgentRow| {
        other.session.seq != agent.session.seq
            && other.session.project_id == agent.session.project_id
            && other.name().map(comparable) == Some(comparable(name))
    };
    match registry::live(db, &Visibility::Everything).await?.iter().find(has_it) {
        Some(other) => {
            let message = format!("agent {} is already called `{name}`", other.session.id);
            Err(Error::new(ErrorKind::Conflict, message, "Choose another name.").into())
        }
        None => Ok(()),
    }
}

/// Returns the caller's agent. One whose hooks have not run is put on record by this call, under
/// the id that it gives or else one for its folder.
async fn own_entry(scope: &Scope<'_>, tx: &mut Tx, given: Option<&str>) -> Result<AgentRow> {
    let known = scope.session.as_ref().map(|session| session.id.clone());
    let id = known.or(given.map(Into::into)).or(scope.session_id.clone()).unwrap_or_else(|| {
        let folder = scope.folder.clone().unwrap_or_default();
        format!("cm-{}", ids::digest(folder.to_string_lossy().as_bytes()))
    });
    check_name("meta.copilotSessionId", &id)?;
    let mut session = match sessions::get(tx, &id).await? {
        Some(session) => session,
        None => {
            let project = scope.project_to_write(tx, None).await?;
            scope.named(id.clone()).session_to_write(tx, &project).await?
        }
    };
    let known = agents::get(tx, &id).await?;
    let mut agent = known.unwrap_or_else(|| AgentRow::new(&session, scope.at));
    if !agent.is_live() && time::now() - scope.at <= registry::FRESH {
        session.last_activity_at = session.last_activity_at.max(scope.at);
        sessions::save(tx, &mut session).await?;
        agent.session = session;
        agent.enter(Phase::Active);
    }
    Ok(agent)
}
