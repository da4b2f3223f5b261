//! Chooses what a session is told at a tool call: the notes on a file that it is about to read or
//! change, and the fix for an error that it has just met.

use std::path::Path;

use ctxmgr_core::api::Captured;
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::settings::{MAX_CARDS, TIER2_TOKENS};
use ctxmgr_core::{details, hosts, ids};

use super::compose::{self, Frame, Item};
use super::{Briefing, Hook, edited_lines, receipt};
use crate::analysis::errors::cause::{self, Cause};
use crate::analysis::errors::signature;
use crate::analysis::shell;
use crate::error::Result;
use crate::features::host_notes::Loaded;
use crate::features::staleness::{self, Checkout, Requester};
use crate::features::{disagreements, team, timeline};
use crate::store::memories::MemoryRow;
use crate::store::sessions::SessionRow;
use crate::store::{cues, deliveries, projects};

const MAX_CAUSES: usize = 5;
const MAX_FILES: usize = 8;

/// What a lookup found. With `paths`, a memory counts only if it is about one of them.
struct Lookup {
    rows: Vec<MemoryRow>,
    paths: Option<Vec<String>>,
    reason: String,
}

/// Adds the notes or the fix to a hook's answer, if they are new to the session and there is room.
pub async fn add_to(captured: &mut Captured, briefing: &Briefing, hook: Hook<'_>) -> Result<()> {
    let Hook { session, event, .. } = hook;
    let Some(project) = &session.project_id else { return Ok(()) };
    let lookup = match &event.body {
        _ if !hosts::hears(event) => None,
        Body::ToolStart(call) => notes(briefing, project, event, call).await?,
        Body::ToolEnd(call) => match fix(briefing, project, session, event, call).await? {
            None if !hears_before_tool(event) => notes(briefing, project, event, call).await?,
            fix => fix,
        },
        _ => None,
    };
    let Some(Lookup { mut rows, paths, reason }) = lookup else { return Ok(()) };
    rows.retain(|row| row.memory.is_injectable());
    let commit = edited_lines::commit(briefing, hook, paths.as_deref().unwrap_or_default()).await?;
    if rows.is_empty() && commit.is_none() {
        return Ok(());
    }
    let mut db = briefing.services.store.read().await?;
    let overriding = disagreements::overriding(&mut db, Some(project)).await?;
    let loaded = Loaded::by(&mut db, Some(project), &event.origin).await?;
    rows.retain(|row| !overriding.contains_key(&row.memory.id) && !loaded.includes(&row.memory));
    let project = projects::by_id(&mut db, Some(project)).await?;
    let Some(project) = project.filter(|p| p.profile.context_enabled) else { return Ok(()) };
    team::keep_own(&mut db, &project.id, Path::new(&event.cwd), &mut rows).await?;

    let ranked =
        staleness::freshest_first(&mut db, Some(Path::new(&event.cwd)), Requester::Hook, rows)
            .await?;
    let items: Vec<Item> = (ranked.iter())
        .filter(|(row, assessment)| {
            let mut own = assessment.paths.iter().chain(&row.memory.files);
            paths.as_ref().is_none_or(|paths| own.any(|path| paths.contains(path)))
        })
        .map(|(MemoryRow { memory, .. }, assessment)| {
            Item::memory(memory, &memory.content, 2, reason.clone()).noted(assessment.note())
        })
        .chain(commit)
        .collect();

    // They are chosen as for a first call and then reduced, so that the rest do not trickle in
    // later.
    let (settings, frame, total) =
        (briefing.services.settings(), Frame::new(Some(&project.name)), items.len());
    let room = frame.room(settings.number(&TIER2_TOKENS));
    let mut items = compose::fit(items, room, settings.number(&MAX_CARDS));
    let left_out = total - items.len();
    if let Some(subagent) = &event.subagent {
        // It has a context of its own: what it is told does not reach the session, nor the reverse.
        let own = &ids::digest(subagent)[..8];
        items.iter_mut().for_each(|item| item.key = format!("{}/{own}", item.key));
    }
    let given = deliveries::given(&mut db, session.seq).await?;
    items.retain(|item| !given.contains(&item.key) && !given.contains(item.whole_key()));
    briefing.leases.claim(session.seq, &mut items);

    let parts = captured.context.iter().cloned().chain([frame.render(&items, left_out)]);
    let text = parts.collect::<Vec<_>>().join("\n");
    if !items.is_empty() && text.len() <= INJECTED_CHARS {
        receipt::extend(&mut captured.receipt, event, &items, &text);
        captured.context = Some(text);
        captured.items.extend(items.into_iter().map(|item| item.key));
    }
    Ok(())
}

/// Returns whether the event's host shows the model what a hook says before a tool runs.
pub fn hears_before_tool(event: &Event) -> bool {
    (hosts::habits(&event.origin).hears)(&Body::ToolStart(ToolCall::default()))
}

/// Returns the files that a command line prints. Codex has no other way to read one.
fn files_shown(command: &str, folder: &Path) -> Vec<String> {
    const VIEWERS: [&str; 8] = ["cat", "head", "tail", "sed", "nl", "bat", "type", "Get-Content"];
    let (mut folder, mut files) = (folder.to_owned(), Vec::new());
    for command in shell::split(command) {
        let Some((name, operands)) = command.words.split_first() else { continue };
        match shell::program(name) {
            "cd" | "pushd" | "Set-Location" => folder.extend(operands.last()),
            name if VIEWERS.contains(&name) => {
                let room = 4 * MAX_FILES - files.len();
                files.extend(operands.iter().take(room).map(|word| folder.join(word)));
            }
            _ => {}
        }
    }
    files.iter().filter(|file| file.is_file()).map(|file| file.display().to_string()).collect()
}

async fn notes(
    briefing: &Briefing,
    project: &str,
    event: &Event,
    call: &ToolCall,
) -> Result<Option<Lookup>> {
    let written = match activity::action(call) {
        Some(Action::Read(path) | Action::Write(path)) => vec![path],
        Some(Action::Edit(paths)) => paths,
        Some(Action::Shell(command)) => files_shown(&command, Path::new(&event.cwd)),
        _ => Vec::new(),
    };
    if written.is_empty() {
        return Ok(None);
    }
    let folder = Path::new(&event.cwd);
    let checkout = Checkout::around(folder);
    let paths: Vec<String> = (written.iter().take(MAX_FILES))
        .filter_map(|path| checkout.relative(&folder.join(path)))
        .collect();
    if paths.is_empty() {
        return Ok(None);
    }
    let lines: Vec<u32> =
        paths.iter().flat_map(|path| staleness::sketch_of(&checkout.root.join(path))).collect();
    let mut db = briefing.services.store.read().await?;
    let mut rows = cues::about_files(&mut db, project, &paths, &lines).await?;
    rows.retain(|row| !row.memory.has(details::REPLACED_BY));
    Ok(Some(Lookup { rows, reason: format!("about {}", paths.join(", ")), paths: Some(paths) }))
}

async fn fix(
    briefing: &Briefing,
    project: &str,
    session: &SessionRow,
    event: &Event,
    call: &ToolCall,
) -> Result<Option<Lookup>> {
    if !matches!(activity::action(call), Some(Action::Shell(_))) {
        return Ok(None);
    }
    let failure = timeline::entry(session, event).filter(|entry| entry.ran.has_cause);
    let Some(failure) = failure else { return Ok(None) };
    // A fix is stored under its cause, or by release 0.1.0 under the whole error.
    let causes: Vec<u64> =
        Cause::all_in(&call.output).take(MAX_CAUSES).filter_map(|cause| cause.hash()).collect();
    let mut db = briefing.services.store.read().await?;
    let mut row = None;
    for error in causes.into_iter().chain(signature::of(&failure.key, &call.output)) {
        if row.is_none() {
            row = cues::fix_of(&mut db, Some(project), error).await?;
        }
    }
    let rows = row.into_iter().filter(|row| cause::is_specific(&row.memory)).collect();
    Ok(Some(Lookup { rows, paths: None, reason: "fixed this error before".to_owned() }))
}
