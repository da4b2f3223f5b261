//! Finds the files that several agents have changed or claimed.

use std::collections::BTreeMap;
use std::path::Path;

use ctxmgr_core::api::{Collision, Party};
use ctxmgr_core::claims::Claims;

use super::checkout::{self, Located};
use super::registry;
use crate::error::Result;
use crate::store::agents::{self, AgentRow};
use crate::store::{Db, Visibility};

/// Returns the paths that an agent has claimed.
pub fn claims_of(agent: &AgentRow) -> Claims {
    Claims::new(&agent.claims()).unwrap_or_default()
}

/// Returns the files that an agent has changed and when, the latest first.
pub async fn changes(
    db: &mut Db,
    agent: &AgentRow,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(Located, i64)>> {
    let touches = agents::touches(db, agent.session.seq, u32::MAX).await?;
    let locate = |path: &str| checkout::locate(Path::new(&agent.worktree), &agent.worktree, path);
    let wanted = touches.into_iter().filter(|(path, _)| is_wanted(path));
    Ok(wanted.map(|(path, at)| (locate(&path), at)).collect())
}

/// Returns each file that one running agent has changed and another has changed or claimed.
pub async fn list(db: &mut Db, visibility: &Visibility) -> Result<Vec<Collision>> {
    let mut live = registry::live(db, visibility).await?;
    live.retain(|agent| agent.session.project_id.is_some());
    let claims: Vec<Claims> = live.iter().map(claims_of).collect();
    let mut by_file: BTreeMap<_, BTreeMap<i64, _>> = BTreeMap::new();
    for agent in &live {
        for (Located { checkout, path }, at) in changes(db, agent, |_| true).await? {
            let by_agent = by_file.entry((&agent.project_name, path)).or_default();
            by_agent.entry(agent.session.seq).or_insert((checkout, at));
        }
    }
    let collisions = by_file.into_iter().filter_map(|((project, path), by_agent)| {
        let is_inside = Path::new(&path).is_relative();
        let parties = live.iter().zip(&claims).filter_map(|(agent, claims)| {
            let (checkout, changed_at) = by_agent.get(&agent.session.seq).cloned().unzip();
            let is_party = changed_at.is_some()
                || (is_inside && agent.project_name == *project && claims.cover(&path));
            is_party.then(|| Party {
                session_id: agent.session.id.clone(),
                name: agent.name().map(Into::into),
                worktree: (checkout.flatten())
                    .map_or_else(|| agent.worktree.clone(), |path| path.display().to_string()),
                task: agent.current_task().to_owned(),
                changed_at,
            })
        });
        let agents: Vec<Party> = parties.collect();
        let merge_conflict =
            is_inside && agents.iter().any(|party| party.worktree != agents[0].worktree);
        (agents.len() > 1).then(|| Collision {
            path,
            project_name: project.clone(),
            merge_conflict,
            agents,
        })
    });
    Ok(collisions.collect())
}
