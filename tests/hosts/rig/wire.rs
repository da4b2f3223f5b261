//! A step of the script in the format of each model API.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::Step;

pub struct Response {
    pub content_type: &'static str,
    pub body: String,
}

pub fn api_at(path: &str) -> Option<fn(&Value, &Step) -> Response> {
    match path {
        "/v1/messages" => Some(anthropic_messages),
        "/v1/chat/completions" => Some(openai_chat),
        "/v1/responses" => Some(openai_responses),
        _ if path.ends_with(":streamGenerateContent") => {
            Some(|_, step| streamed([format!("data: {}", gemini_content(step))]))
        }
        _ if path.ends_with(":generateContent") => Some(|_, step| whole(&gemini_content(step))),
        _ => None,
    }
}

/// Satisfies token counts, model lists and reachability probes alike.
pub fn side_answer() -> Response {
    whole(&json!({"input_tokens": 20, "totalTokens": 20, "models": [], "data": []}))
}

pub fn refusal(status: u16) -> Response {
    whole(&json!({"error": {"code": status, "message": "Scripted refusal."}}))
}

fn anthropic_messages(request: &Value, step: &Step) -> Response {
    let (block, emptied, delta, stop_reason) = match step {
        Step::Say(text) => (
            json!({"type": "text", "text": text}),
            ("text", json!("")),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Step::Call { tool, arguments } => (
            json!({"type": "tool_use", "id": new_id("toolu"), "name": tool, "input": arguments}),
            ("input", json!({})),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 20, "output_tokens": 5});
    let message = |content: Value, stop_reason: Value| {
        json!({"id": new_id("msg"), "type": "message", "role": "assistant", "usage": usage,
               "model": request["model"], "content": content, "stop_reason": stop_reason})
    };
    if request["stream"] != true {
        return whole(&message(json!([block]), json!(stop_reason)));
    }
    let mut opening = block;
    opening[emptied.0] = emptied.1;
    let events = [
        json!({"type": "message_start", "message": message(json!([]), Value::Null)}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    streamed(events.map(named_frame))
}

fn openai_chat(request: &Value, step: &Step) -> Response {
    let (message, finish_reason) = match step {
        Step::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Step::Call { tool, arguments } => {
            let function = json!({"name": tool, "arguments": arguments.to_string()});
            let call =
                json!({"index": 0, "id": new_id("call"), "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let id = new_id("chat");
    // Qwen Code keeps a summary only if its conversation's counts show that this saves tokens.
    let [read, written] = match request["tools"].as_array() {
        Some(tools) if !tools.is_empty() => [request, &message].map(|it| it.to_string().len() / 4),
        _ => [20, 5],
    };
    let completion = |object: &str, choice: Value| {
        json!({"id": id, "object": object, "created": 1, "model": request["model"], "choices": [choice],
               "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}})
    };
    if request["stream"] != true {
        let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
        return whole(&completion("chat.completion", choice));
    }
    let chunk = |choice| format!("data: {}", completion("chat.completion.chunk", choice));
    streamed([
        chunk(json!({"index": 0, "delta": message})),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": finish_reason})),
        "data: [DONE]".into(),
    ])
}

fn openai_responses(_: &Value, step: &Step) -> Response {
    let mut item = match step {
        Step::Say(text) => json!({"type": "message", "role": "assistant",
                                  "content": [{"type": "output_text", "text": text}]}),
        Step::Call { tool, arguments: Value::String(input) } => {
            json!({"type": "custom_tool_call", "call_id": new_id("call"), "name": tool, "input": input})
        }
        Step::Call { tool, arguments } => {
            let (namespace, name) = tool.rsplit_once("__").unzip();
            json!({"type": "function_call", "call_id": new_id("call"), "namespace": namespace,
                   "name": name.unwrap_or(tool), "arguments": arguments.to_string()})
        }
    };
    item["id"] = new_id("item").into();
    let usage = json!({"input_tokens": 20, "output_tokens": 5, "total_tokens": 25});
    let response = json!({"id": new_id("resp"), "usage": usage});
    let events = [
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": response}),
    ];
    streamed(events.map(named_frame))
}

fn gemini_content(step: &Step) -> Value {
    let part = match step {
        Step::Say(text) => json!({"text": text}),
        Step::Call { tool, arguments } => {
            json!({"functionCall": {"name": tool, "args": arguments}})
        }
    };
    let content = json!({"role": "model", "parts": [part]});
    json!({"candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
           "usageMetadata": {"promptTokenCount": 20, "candidatesTokenCount": 5, "totalTokenCount": 25}})
}

fn named_frame(event: Value) -> String {
    format!("event: {}\ndata: {event}", event["type"].as_str().unwrap())
}

fn whole(value: &Value) -> Response {
    Response { content_type: "application/json", body: value.to_string() }
}

fn streamed(frames: impl IntoIterator<Item = String>) -> Response {
    let body = frames.into_iter().map(|frame| frame + "\n\n").collect();
    Response { content_type: "text/event-stream", body }
}

fn new_id(prefix: &str) -> String {
    static SERIAL: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}_{}", SERIAL.fetch_add(1, Ordering::Relaxed))
}
