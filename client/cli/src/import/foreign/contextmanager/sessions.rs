//! Converts ContextManager 2's sessions: their bindings, their held captures and the agent
//! registry.

use ctxmgr_core::Result;
use serde_json::{Value, json};

use super::project::Projects;
use crate::import::foreign::fields::Fields;
use crate::import::foreign::{derived_id, send};
use crate::import::sink::Sink;

fn session_id(fields: &mut Fields, sink: &mut Sink) -> Option<String> {
    let id = fields.line("sessionId").or(fields.line("id"));
    if id.is_none() {
        sink.reject(fields.place.clone(), "`sessionId` is missing".to_owned());
    }
    id
}

/// Sends the sessions and held captures in `top`.
pub fn routing(top: &mut Fields, projects: &mut Projects, sink: &mut Sink) -> Result<()> {
    for session in top.records("trackedSessions", sink) {
        tracked(session, projects, sink)?;
    }
    for mut held in top.records("pendingHookEvents", sink) {
        let status = held.line("status").map(|status| status.to_lowercase());
        if let Some(status) = status.filter(|status| status != "pending") {
            sink.skip(&format!("held captures that were {status} already"), 1);
            continue;
        }
        let mut payload = held.object("payload");
        let mut line = json!({
            "hookType": held.line("eventType"), "sessionId": held.line("sessionId"),
            "timestamp": payload.time("timestamp").or(held.time("timestamp")), "origin": held.line("origin"),
        });
        payload.rest(sink).into_iter().for_each(|(name, value)| line[name] = value);
        let id = held.line("id").unwrap_or_else(|| {
            derived_id(&[&line.to_string(), &held.line("sequence").unwrap_or_default()])
        });
        send(sink, &held.place, [json!({"kind": "hook-line", "id": id}), line])?;
    }
    Ok(())
}

fn tracked(mut fields: Fields, projects: &mut Projects, sink: &mut Sink) -> Result<()> {
    let Some(id) = session_id(&mut fields, sink) else { return Ok(()) };
    let status = fields.line("status").unwrap_or_default().to_lowercase();
    let mut segments = fields.records("bindingSegments", sink);
    let mut bound = segments.pop();
    // A closed segment of a waiting session is a binding that was undone.
    if status == "pending" && bound.as_mut().is_some_and(|last| last.take("endSequence").is_some())
    {
        segments.extend(bound.take());
    }
    sink.skip(
        "bindings that had ended; their captures are in their projects",
        segments.len() as u64,
    );
    let owner = match bound.and_then(|mut last| last.line("projectId")) {
        Some(project) => projects.owner(&project, &fields.place, sink)?.0,
        None => Value::Null,
    };
    let start = fields.time("createdAt");
    let last = fields.time("lastActivityAt").or(start).unwrap_or(1);
    let mut since = |name, word| (status == word).then(|| fields.time(name).unwrap_or(last));
    let (ended, dismissed) = (since("endedAt", "ended"), since("dismissedAt", "dismissed"));
    let (label, snippet) = (fields.line("label"), fields.line("firstPromptSnippet"));
    let (origin, cwd) = (fields.line("origin").unwrap_or("unknown".into()), fields.line("cwd"));
    // A session is labelled by its first prompt. With a `cwd`, that would bind a waiting one.
    let prompt = snippet.or(label).map(|text| {
        json!({
            "kind": "event", "type": "prompt", "processed": true, "id": derived_id(&["prompt", &id]),
            "sessionId": id, "origin": origin, "workdir": cwd, "text": text,
            "at": start.unwrap_or(last).min(dismissed.unwrap_or(last) - 1).max(0),
        })
    });
    let session = json!({
        "kind": "session", "id": id, "origin": origin, "cwd": cwd,
        "startedAt": start.unwrap_or(last), "lastActivityAt": last,
        "endedAt": ended, "dismissedAt": dismissed,
    });
    fields.take("pendingCaptureCount");
    fields.drop_rest(sink);
    send(sink, &fields.place, [session, owner.clone()])?;
    prompt.map_or(Ok(()), |prompt| send(sink, &fields.place, [prompt, owner]))
}

/// Sends the agents in `top`.
pub fn registry(top: &mut Fields, sink: &mut Sink) -> Result<()> {
    for mut fields in top.records("agents", sink) {
        let Some(id) = session_id(&mut fields, sink) else { continue };
        let start = fields.time("registeredAt");
        let last = fields.time("lastSeenAt").or(start).unwrap_or(1);
        let mut meta = fields.object("meta").rest(sink);
        // The pane may be anybody's by now, so it is a note and not an address.
        meta.extend(fields.take("terminal").map(|pane| ("lastTerminal".to_owned(), pane)));
        let agent = json!({
            "kind": "old-agent", "id": id, "origin": fields.line("origin"), "cwd": fields.line("cwd"),
            "startedAt": start.unwrap_or(last), "lastActivityAt": last, "endedAt": last,
        });
        fields.take("status");
        meta.extend(fields.rest(sink));
        send(sink, &fields.place, [agent, json!({"meta": meta})])?;
    }
    Ok(())
}
