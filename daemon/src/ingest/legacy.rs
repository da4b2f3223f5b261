//! Parses the queue lines that ContextManager 2's hook scripts write.

use ctxmgr_core::api::*;
use ctxmgr_core::event::{Body, Event, ToolCall, Turn};
use ctxmgr_core::hosts::payload::{Payload, readable};
use ctxmgr_core::queue::Entry;
use ctxmgr_core::{ids, time};
use serde_json::Value;

/// Converts a line to an event or a call. Fails with the reason if its type or action is unknown.
/// These lines have no id of their own, so the caller derives one.
pub fn parse(line: &Payload, id: String) -> Result<Entry, String> {
    let hook_type = line.text(&["hookType"]);
    let cwd = line.string(&["cwd"]).or_else(|| line.string(&["rootHint"]));
    let origin = line.string(&["origin"]).unwrap_or_else(|| "unknown".to_owned());
    let stamp = line.text(&["timestamp"]);
    let written = stamp.parse().ok().or_else(|| time::parse_rfc3339(&stamp));
    let id = ids::ordered_at(written.unwrap_or_default(), &id);
    let at = written.unwrap_or_else(time::now);
    let body = match hook_type.to_ascii_lowercase().as_str() {
        "sessionstart" => Body::SessionStart { source: line.text(&["source"]) },
        "sessionend" => Body::SessionEnd { reason: line.text(&["reason"]) },
        "userpromptsubmit" | "userpromptsubmitted" => Body::Prompt { text: line.text(&["prompt"]) },
        "pretooluse" => Body::ToolStart(tool_call(line)),
        "posttooluse" => Body::ToolEnd(tool_call(line)),
        "erroroccurred" => Body::Error { message: line.text(&["error"]) },
        "stop" | "agentstop" | "subagentstop" => Body::Stop {
            turn: turn(line),
            tool_calls: objects(line, "toolCalls").map(|call| tool_call(&call)).collect(),
        },
        "precompact" => {
            let turns = objects(line, "turns").map(|each| turn(&each)).chain([turn(line)]);
            Body::PreCompact { turns: turns.filter(|turn| *turn != Turn::default()).collect() }
        }
        "writeintent" => {
            let caller = Caller {
                origin,
                session_id: line.string(&["sessionId"]),
                cwd,
                ..Caller::default()
            };
            let args = line.json(&["writeIntent"]);
            return Ok(Entry::Call(Call { operation: operation(&args)?, id, at, caller, args }));
        }
        _ => return Err(format!("`{hook_type}` is not a known hookType")),
    };
    let cwd = cwd.unwrap_or_default();
    Ok(Entry::Event(Event {
        id,
        at,
        origin,
        hook_source: String::new(),
        session_id: line
            .string(&["sessionId"])
            .unwrap_or_else(|| format!("cm-{}", ids::digest(&cwd))),
        subagent: None,
        cwd,
        transcript: None,
        project: line.string(&["projectIdHint"]),
        process: None,
        seat: None,
        body,
    }))
}

fn operation(intent: &Value) -> Result<String, String> {
    let action = readable(&intent["action"]).to_ascii_lowercase();
    let known =
        [SaveCard::NAME, LearnConvention::NAME, LearnToolHint::NAME, LearnWorkingNote::NAME];
    if !known.contains(&action.as_str()) {
        return Err(format!("`{action}` is not a known writeIntent action"));
    }
    Ok(action)
}

fn objects(line: &Payload, key: &str) -> impl Iterator<Item = Payload> {
    // PowerShell writes a list of one as the element itself.
    let items = match line.get(&[key]) {
        Some(Value::Array(items)) => items.clone(),
        other => other.cloned().into_iter().collect(),
    };
    items.into_iter().filter_map(|item| item.as_object().cloned().map(Payload))
}

fn turn(fields: &Payload) -> Turn {
    Turn {
        prompt: fields.text(&["prompt", "user"]),
        response: fields.text(&["response", "assistant"]),
    }
}

/// Repairs a tool result that the scripts cut off inside its JSON, where its lines cannot be told
/// apart.
fn mended(result: Value) -> Value {
    let Some(text) = result.as_str().filter(|text| text.starts_with("{\"")) else { return result };
    // The cut may fall within an escape.
    let whole = (0..6).map(|cut| &text[..text.floor_char_boundary(text.len().saturating_sub(cut))]);
    let mut closed =
        whole.flat_map(|start| ["\"}", "\"}}", "}"].map(|end| format!("{start}{end}")));
    closed
        .find_map(|json| ctxmgr_core::text::parse_json(json.as_bytes()).ok())
        .unwrap_or_else(|| text.replace("\\n", "\n").into())
}

fn tool_call(fields: &Payload) -> ToolCall {
    ToolCall {
        tool: fields.text(&["toolName"]),
        input: fields.json(&["toolInput", "input"]),
        output: readable(&mended(fields.json(&["toolResponse", "output"]))),
        failed: fields.string(&["toolResultType"]).is_some_and(|kind| kind != "success"),
        ..ToolCall::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ids_follow_the_written_time_and_never_the_clock() {
        let id = |timestamp: Value, digest: &str| {
            let line = json!({"hookType": "Stop", "timestamp": timestamp});
            match parse(&Payload(line.as_object().unwrap().clone()), digest.into()) {
                Ok(Entry::Event(event)) => event.id,
                _ => panic!("not an event"),
            }
        };
        assert!(id(json!(1_000), "f-1") < id(json!("2026-01-02T03:04:05Z"), "0-1"));
        assert_eq!(id(Value::Null, "f-1"), "00000000000f-1");
    }
}
