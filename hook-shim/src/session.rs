//! Keeps the little that the shim remembers between runs, in `plugin-sessions/`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::{self, Host, payload::Payload, transcript};
use ctxmgr_core::{Home, ids, platform, queue, text, time};
use serde_json::json;

/// Returns a session id for a host that gives none. Each folder has one, until that session ends.
pub fn synthetic_id(home: &Home, cwd: &str, body: &Body) -> String {
    let path = home.plugin_sessions().join(format!("{}.json", ids::digest(cwd)));
    let _ = home.ensure();
    // A session's first two hooks may run at once, and must agree.
    let _lock = queue::lock(home);
    let stored = fs::read(&path).ok().and_then(|bytes| text::parse_json(&bytes).ok());
    let stored = stored.and_then(|file| Some(file["sessionId"].as_str()?.to_owned()));
    let id = stored.clone().unwrap_or_else(|| format!("cm-{}", ids::ordered()));
    if matches!(body, Body::SessionEnd { .. }) {
        let _ = fs::remove_file(&path);
    } else if stored.is_none() {
        let file = json!({"sessionId": id, "cwd": cwd, "updatedAt": time::now()});
        let _ = Home::write_file(&path, file.to_string());
    }
    id
}

fn briefing_mark(home: &Home, event: &Event) -> PathBuf {
    home.plugin_sessions().join(format!("{}.briefed", ids::digest(&event.session_id)))
}

/// Notes that a session has had its start-up context, so that the cached copy is not served on
/// top of it. True if this event is the first chance to give it since the start or a compaction.
pub fn track_briefing(home: &Home, event: &Event) -> bool {
    let mark = briefing_mark(home, event);
    match &event.body {
        _ if event.subagent.is_some() => false,
        Body::SessionStart { .. } | Body::Prompt { .. } if hosts::hears(event) => {
            let _ = platform::create_private_dirs(&home.plugin_sessions());
            match (platform::private_file().write(true).create_new(true).open(&mark), &event.body) {
                (_, Body::SessionStart { source }) if source == "compact" => {
                    claim_compaction(&mark, &event.hook_source)
                }
                (Ok(_), _) => true,
                // With no room for the mark, only a start is known to be a first chance.
                (Err(error), Body::SessionStart { .. }) => error.kind() != ErrorKind::AlreadyExists,
                _ => false,
            }
        }
        Body::PreCompact { .. } | Body::SessionEnd { .. } => {
            let _ = fs::remove_file(mark);
            false
        }
        _ => false,
    }
}

/// Of the hook files that report a compaction, the first to sign the mark gives the context.
fn claim_compaction(mark: &Path, hook_source: &str) -> bool {
    let signed = platform::private_file().append(true).open(mark);
    signed.and_then(|mut file| file.write_all(hook_source.as_bytes())).is_err()
        || fs::read_to_string(mark).is_ok_and(|signers| signers.starts_with(hook_source))
}

/// True for the first start or prompt after a compaction. Some hosts fire no start event then,
/// so only a mark tells that prompt from a session's first.
pub fn track_compaction(home: &Home, event: &Event) -> bool {
    let mark = || briefing_mark(home, event).with_extension("compacted.briefed");
    match &event.body {
        _ if event.subagent.is_some() => false,
        Body::PreCompact { .. } => {
            let _ = Home::write_file(&mark(), "");
            false
        }
        Body::SessionStart { source } => fs::remove_file(mark()).is_ok() || source == "compact",
        Body::Prompt { .. } => fs::remove_file(mark()).is_ok(),
        Body::SessionEnd { .. } => {
            let _ = fs::remove_file(mark());
            false
        }
        _ => false,
    }
}

/// For a host whose hooks do not tell: whether its transcript shows a compaction since the last
/// event that could have carried the session's state.
pub fn has_compacted_unannounced(
    home: &Home,
    host: &Host,
    payload: &Payload,
    event: &Event,
) -> bool {
    let Some(sign) = host.transcript.compaction_marker else { return false };
    let mark = briefing_mark(home, event).with_extension("read.briefed");
    match &event.body {
        Body::Prompt { .. } | Body::ToolEnd(_) => {
            let since = fs::read_to_string(&mark).ok().and_then(|offset| offset.parse().ok());
            let read = payload
                .transcript()
                .and_then(|path| transcript::file::contains_since(&path, sign, since));
            // Without a new mark the same compaction would be found at every event.
            read.is_some_and(|(found, end)| {
                Home::write_file(&mark, end.to_string()).is_ok() && found
            })
        }
        // What the transcript gains next is announced, or is the history of a resumed session.
        Body::PreCompact { .. } | Body::SessionStart { .. } | Body::SessionEnd { .. } => {
            let _ = fs::remove_file(mark);
            false
        }
        _ => false,
    }
}
