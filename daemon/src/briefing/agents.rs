//! Tells a session of the other agents: who they are, which files they share, and their mail.

use std::path::PathBuf;

use ctxmgr_core::api::Captured;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::text::one_line;
use ctxmgr_core::{hosts, ids, time};

use super::compose::{self, Item};
use super::tool_call::hears_before_tool;
use super::{Briefing, receipt};
use crate::error::Result;
use crate::features::agents::checkout::{self, Located};
use crate::features::agents::collisions::{changes, claims_of};
use crate::features::agents::{mail, registry};
use crate::features::timeline;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Visibility, agents, deliveries, projects};

const MAX_NAMED: usize = 4;

/// Adds notices and mail to a hook's answer. An event that is neither a start nor about a file, and
/// for which no mail waits, costs no query.
pub async fn add_to(
    captured: &mut Captured,
    briefing: &Briefing,
    session: &SessionRow,
    event: &Event,
) -> Result<()> {
    if session.phase.is_none() {
        return Ok(());
    }
    let notices = match &event.body {
        _ if session.project_id.is_none() || !hosts::hears(event) => Vec::new(),
        Body::SessionStart { source } if source != "compact" && event.subagent.is_none() => {
            other_agents(&mut *briefing.services.store.read().await?, session).await?
        }
        _ => warnings(briefing, session, event).await?,
    };
    if !notices.is_empty() {
        add_notices(captured, briefing, session, event, notices).await?;
    }
    if session.queued_mail > 0 {
        mail::hand_over(captured, &briefing.wakeups, session, event).await?;
    }
    Ok(())
}

/// Returns a notice of who else is working in the project.
pub(super) async fn other_agents(db: &mut Db, session: &SessionRow) -> Result<Vec<Item>> {
    let visibility = Visibility::Project(session.project_id.clone());
    let mut others = registry::live(db, &visibility).await?;
    others.retain(|other| other.session.seq != session.seq);
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let named = others.iter().take(MAX_NAMED);
    let mut parts: Vec<String> =
        named.map(|other| format!("{}{}", other.title(), other.describe_work())).collect();
    if others.len() > MAX_NAMED {
        parts.push(format!("and {} more", others.len() - MAX_NAMED));
    }
    let line = format!(
        "Also working in this project (see orchestrator_list_agents): {}.",
        parts.join("; ")
    );
    Ok(vec![Item::notice("other-agents", 0, "other agents", &one_line(&line, 1_000))])
}

/// Returns a hook's text with notices after it. Those that the host has no room for are dropped.
pub(super) fn followed_by(text: &str, notices: &mut Vec<Item>) -> String {
    let whole =
        |notices: &[Item]| format!("{text}\n{}", compose::one_line(notices)).trim().to_owned();
    while whole(notices).len() > INJECTED_CHARS && notices.pop().is_some() {}
    whole(notices)
}

async fn add_notices(
    captured: &mut Captured,
    briefing: &Briefing,
    session: &SessionRow,
    event: &Event,
    mut notices: Vec<Item>,
) -> Result<()> {
    let mut db = briefing.services.store.read().await?;
    let project = projects::by_id(&mut db, session.project_id.as_deref()).await?;
    if project.is_some_and(|project| !project.profile.context_enabled) {
        return Ok(());
    }
    let given = deliveries::given(&mut db, session.seq).await?;
    notices.retain(|notice| !given.contains(&notice.key));
    let earlier = captured.context.clone().unwrap_or_default();
    followed_by(&earlier, &mut notices);
    briefing.leases.claim(session.seq, &mut notices);
    if !notices.is_empty() {
        let text = followed_by(&earlier, &mut notices);
        receipt::extend(&mut captured.receipt, event, &notices, &text);
        captured.context = Some(text);
        captured.items.extend(notices.into_iter().map(|notice| notice.key));
    }
    Ok(())
}

const MAX_FILES: usize = 50;
const MAX_AGENTS: usize = 5;

/// Returns the files to warn about. A host that shows nothing before a tool is told when it reads
/// the file, or else afterwards.
fn files_of_call(event: &Event) -> Vec<String> {
    let (call, is_late) = match &event.body {
        Body::ToolStart(call) => (call, false),
        Body::ToolEnd(call) if !hears_before_tool(event) => (call, true),
        _ => return Vec::new(),
    };
    match activity::action(call) {
        Some(Action::Write(path)) => vec![path],
        Some(Action::Read(path)) if is_late => vec![path],
        Some(Action::Edit(paths)) => paths,
        _ => Vec::new(),
    }
}

async fn warnings(briefing: &Briefing, session: &SessionRow, event: &Event) -> Result<Vec<Item>> {
    let files = files_of_call(event);
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let root = timeline::root(session);
    let locate = |file: &String| checkout::locate(&root, &event.cwd, file);
    let files: Vec<Located> = files.iter().take(MAX_FILES).map(locate).collect();
    let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
    let mut db = briefing.services.store.read().await?;
    let mut warnings = Vec::new();
    let mut named = 0;
    for other in agents::near(&mut db, session, &paths).await? {
        if named == MAX_AGENTS {
            break;
        }
        if !other.is_live() {
            continue;
        }
        let (claims, before) = (claims_of(&other), warnings.len());
        let may_match = |changed: &str| paths.iter().any(|path| changed.ends_with(path));
        let changes = changes(&mut db, &other, may_match).await?;
        for Located { checkout, path } in &files {
            let same_path = changes.iter().filter(|(changed, _)| changed.path == *path);
            let nearest = same_path.min_by_key(|(changed, _)| changed.checkout != *checkout);
            let (verb, theirs) = match nearest {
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
                    "It works in another worktree, {}, so changing the same lines will be a \
                     merge conflict.",
                    theirs.display()
                ),
            };
            let text = format!(
                "{path} {verb} {}{}. {advice} You may go on; orchestrator_send reaches it.",
                other.title(),
                other.describe_work(),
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
