//! Tells an agent that another has changed or claimed the file that it is about to change.

use std::collections::BTreeMap;

use ctxmgr_core::api::{Collision, Party};
use ctxmgr_core::claims::Claims;
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::{hosts, ids, time};

use super::registry;
use crate::app::App;
use crate::continuity::timeline;
use crate::fault::Result;
use crate::recall::compose::Item;
use crate::store::agents::{self, AgentRow};
use crate::store::sessions::SessionRow;
use crate::store::{Db, Reach};

const MOST_FILES: usize = 50;
const MOST_AGENTS: usize = 5;

/// A host that shows nothing before a tool is told when it reads the file, or else afterwards.
fn files_at_stake(event: &Event) -> Vec<String> {
    let is_early = || (hosts::habits(&event.origin).hears)(&Body::ToolStart(ToolCall::default()));
    let (call, is_late) = match &event.body {
        Body::ToolStart(call) => (call, false),
        Body::ToolEnd(call) if !is_early() => (call, true),
        _ => return Vec::new(),
    };
    match activity::action(call) {
        Some(Action::Write(path)) => vec![path],
        Some(Action::Read(path)) if is_late => vec![path],
        Some(Action::Edit(paths)) => paths,
        _ => Vec::new(),
    }
}

fn claims_of(agent: &AgentRow) -> Claims {
    Claims::new(&agent.claims()).unwrap_or_default()
}

pub async fn warnings(app: &App, session: &SessionRow, event: &Event) -> Result<Vec<Item>> {
    let files = files_at_stake(event);
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let root = timeline::root(session);
    let relative = |file: &String| timeline::relative(&root, &event.cwd, file);
    let paths: Vec<String> = files.iter().take(MOST_FILES).map(relative).collect();
    let mut db = app.store.read().await?;
    let mut warnings = Vec::new();
    let mut named = 0;
    for other in agents::near(&mut db, session, &paths).await? {
        if named == MOST_AGENTS {
            break;
        }
        if !other.is_live() {
            continue;
        }
        let (claims, before) = (claims_of(&other), warnings.len());
        for path in &paths {
            let deed = match agents::touched_at(&mut db, other.session.seq, path).await? {
                Some(at) => format!("was changed {} by", time::ago(at)),
                None if claims.cover(path) => "is claimed by".to_owned(),
                None => continue,
            };
            let advice = if root == std::path::Path::new(&other.worktree) {
                "It works in this same checkout: read the file again and keep its changes."
                    .to_owned()
            } else {
                format!(
                    "It works in another worktree, {}, so changing the same lines will be a merge conflict.",
                    other.worktree
                )
            };
            let text = format!(
                "{path} {deed} {}{}. {advice} You may go on; orchestrator_send reaches it.",
                other.title(),
                other.errand(),
            );
            // A subagent has a context of its own, so it is told too.
            let pair = ids::digest(format!("{path}\n{}\n{:?}", other.session.id, event.subagent));
            let mut warning = Item::notice("collision", 0, "another agent's file", &text);
            warning.key = format!("collision@{}", &pair[..12]);
            warnings.push(warning);
        }
        named += usize::from(warnings.len() > before);
    }
    Ok(warnings)
}

pub async fn list(db: &mut Db, reach: &Reach) -> Result<Vec<Collision>> {
    let mut live = registry::live(db, reach).await?;
    live.retain(|agent| agent.session.project_id.is_some());
    let claims: Vec<Claims> = live.iter().map(claims_of).collect();
    let mut changes: BTreeMap<_, BTreeMap<i64, i64>> = BTreeMap::new();
    for agent in &live {
        for (path, at) in agents::touches(db, agent.session.seq, u32::MAX).await? {
            changes.entry((&agent.project_name, path)).or_default().insert(agent.session.seq, at);
        }
    }
    let collisions = changes.into_iter().filter_map(|((project, path), times)| {
        let parties = live.iter().zip(&claims).filter_map(|(agent, claims)| {
            let changed_at = times.get(&agent.session.seq).copied();
            let is_party =
                changed_at.is_some() || (agent.project_name == *project && claims.cover(&path));
            is_party.then(|| Party {
                session_id: agent.session.id.clone(),
                name: agent.name().map(Into::into),
                worktree: agent.worktree.clone(),
                task: agent.current_task().to_owned(),
                changed_at,
            })
        });
        let agents: Vec<Party> = parties.collect();
        let merge_conflict = agents.iter().any(|party| party.worktree != agents[0].worktree);
        (agents.len() > 1).then(|| Collision {
            path,
            project_name: project.clone(),
            merge_conflict,
            agents,
        })
    });
    Ok(collisions.collect())
}
