//! Tells an agent that another has changed or claimed the file that it is about to change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::{Collision, Party};
use ctxmgr_core::claims::Claims;
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::{hosts, ids, time};

use super::checkout::{self, Located};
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

/// The files that an agent has changed and when, the latest first.
fn changes(
    db: &mut Db,
    agent: &AgentRow,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(Located, i64)>> {
    let touches = agents::touches(db, agent.session.seq, u32::MAX)?;
    let locate = |path: &str| checkout::locate(Path::new(&agent.worktree), &agent.worktree, path);
    let wanted = touches.into_iter().filter(|(path, _)| is_wanted(path));
    Ok(wanted.map(|(path, at)| (locate(&path), at)).collect())
}

pub async fn warnings(app: &App, session: &SessionRow, event: &Event) -> Result<Vec<Item>> {
    let files = files_at_stake(event);
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let root = timeline::root(session);
    let locate = |file: &String| checkout::locate(&root, &event.cwd, file);
    let files: Vec<Located> = files.iter().take(MOST_FILES).map(locate).collect();
    let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
    let mut db = app.store.read().await?;
    let mut warnings = Vec::new();
    let mut named = 0;
    for other in agents::near(&mut db, session, &paths)? {
        if named == MOST_AGENTS {
            break;
        }
        if !other.is_live() {
            continue;
        }
        let (claims, before) = (claims_of(&other), warnings.len());
        let may_match = |changed: &str| paths.iter().any(|path| changed.ends_with(path));
        let changes = changes(&mut db, &other, may_match)?;
        for Located { checkout, path } in &files {
            let same_path = changes.iter().filter(|(changed, _)| changed.path == *path);
            let nearest = same_path.min_by_key(|(changed, _)| changed.checkout != *checkout);
            let (deed, theirs) = match nearest {
                Some((changed, at)) => {
                    (format!("was changed {} by", time::ago(*at)), changed.checkout.clone())
                }
                None if checkout.is_some() && claims.cover(path) => {
                    ("is claimed by".to_owned(), Some(PathBuf::from(&other.worktree)))
                }
                None => continue,
            };
            let advice = match theirs {
                None => "Read the file again and keep its changes.".to_owned(),
                Some(_) if theirs == *checkout => {
                    "It works in this same checkout: read the file again and keep its changes."
                        .to_owned()
                }
                Some(theirs) => format!(
                    "It works in another worktree, {}, so changing the same lines will be a merge conflict.",
                    theirs.display()
                ),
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

pub fn list(db: &mut Db, reach: &Reach) -> Result<Vec<Collision>> {
    let mut live = registry::live(db, reach)?;
    live.retain(|agent| agent.session.project_id.is_some());
    let claims: Vec<Claims> = live.iter().map(claims_of).collect();
    let mut by_file: BTreeMap<_, BTreeMap<i64, _>> = BTreeMap::new();
    for agent in &live {
        for (Located { checkout, path }, at) in changes(db, agent, |_| true)? {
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
