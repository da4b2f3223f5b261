//! claude-mem by its own hook commands, without Chroma, and with a scripted model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::{fs, thread};

use serde_json::{Value, json};

use super::sandbox::{self, Sandbox};
use super::{Figures, Job};
use crate::cost::measure::{process, sample, timed};
use crate::support::port::Port;
use crate::support::wait_until;

const WORKER_PORT: u16 = 37_700;

pub fn measure(job: &Job, sandbox: &Sandbox) -> Figures {
    let data = sandbox.home.join(".claude-mem");
    let settings = json!({
        "CLAUDE_MEM_PROVIDER": "openrouter",
        "CLAUDE_MEM_OPENROUTER_API_KEY": "unused",
        "CLAUDE_MEM_OPENROUTER_BASE_URL": serve_model(),
        "CLAUDE_CODE_PATH": sandbox.stubs.join("claude"),
        "CLAUDE_MEM_WORKER_PORT": WORKER_PORT.to_string(),
        "CLAUDE_MEM_TELEGRAM_ENABLED": "false",
        "CLAUDE_MEM_CHROMA_ENABLED": "false",
    });
    fs::create_dir_all(&data).unwrap();
    fs::write(data.join("settings.json"), settings.to_string()).unwrap();

    let declared = |file: &str| -> Value {
        serde_json::from_slice(&fs::read(job.package.join(file)).unwrap()).unwrap()
    };
    let command = |program: &str| -> Command {
        let mut command = sandbox.command(program);
        command.env("CLAUDE_MEM_TELEMETRY", "0").env("ANONYMIZED_TELEMETRY", "False");
        command
    };
    let hooks = declared("hooks/hooks.json");
    let hook = |event: &str, payload: &Value| {
        let mut bash = command("bash");
        bash.args(["-c", hooks["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]);
        process(bash, &payload.to_string()).0
    };
    let stored = |rows: &str| sandbox::count(&data.join("claude-mem.db"), rows);

    // This starts its worker.
    let session = &job.prompts[0]["session_id"];
    hook("SessionStart", &json!({"session_id": session, "cwd": job.shop, "source": "startup"}));
    let prompt = sample(job.runs, |n| hook("UserPromptSubmit", &job.prompts[n]));
    assert_eq!(stored("user_prompts"), job.prompts.len());
    let capture = sample(job.runs, |n| hook("PostToolUse", &job.tool_events[n]));
    wait_until("an observation of each call", || stored("observations") >= job.tool_events.len());

    let worker = Port(format!("127.0.0.1:{WORKER_PORT}"));
    for note in &job.notes {
        let note = json!({"text": note["content"], "title": note["title"], "project": "shop"});
        let headers = ["Content-Type: application/json"];
        let reply = worker.send("POST /api/memory/save", &headers, &note.to_string());
        assert_eq!(reply.status, 200, "{reply:?}");
    }
    let launch = &declared(".mcp.json")["mcpServers"]["mcp-search"];
    let server = || {
        let mut server = command(launch["command"].as_str().unwrap());
        server.args(launch["args"].as_array().unwrap().iter().filter_map(Value::as_str));
        server
    };
    let tool_list = sandbox::tool_list(job.runs, server);
    let mut client = sandbox::connect(server());
    let search = sample(job.runs, |n| {
        // Without Chroma it matches whole phrases, so a question would find nothing.
        let title = job.notes[n]["title"].as_str().unwrap();
        let query = json!({"query": title, "project": "shop", "limit": 10});
        let (took, found) = timed(|| client.try_call("search", query));
        assert!(found.to_string().contains("| #"), "{title}: {found}");
        took
    });
    Figures { capture, prompt, tool_list, search }
}

/// Answers every chat completion with a new observation, and returns its address.
fn serve_model() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let _ = complete(&stream, number);
        }
    });
    address
}

fn complete(mut stream: &TcpStream, number: usize) -> std::io::Result<()> {
    let (mut request, mut length) = (BufReader::new(stream), 0);
    for line in request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().unwrap();
        }
    }
    request.read_exact(&mut vec![0; length])?;
    let content = format!(
        "<observation><type>discovery</type><title>Finding {number}</title>\
         <narrative>Step {number} of the work.</narrative>\
         <concepts><concept>how-it-works</concept></concepts></observation>"
    );
    let choice =
        json!({"message": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    let body = json!({"choices": [choice]}).to_string();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
    write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}
