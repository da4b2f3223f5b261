//! A model that follows a script and keeps the requests it was sent.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{mem, thread};

use serde_json::Value;

use super::wire::{self, Response};

/// One answer of the model. Each request that offers tools takes the next step.
pub enum Step {
    /// Ends the turn with this text.
    Say(String),
    /// Calls a tool, by the name that the model sees.
    Call { tool: String, arguments: Value },
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Say(text.into())
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Call { tool: tool.into(), arguments }
    }
}

#[derive(Default)]
pub struct Script {
    pub steps_left: VecDeque<Step>,
    /// The bodies of the requests that took a step.
    pub requests: Vec<Value>,
    is_held: bool,
    /// Answers every request, with or without tools.
    sole_answer: Option<String>,
    /// The status with which every request is turned away.
    refusal: Option<u16>,
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let script = Arc::<Mutex<Script>>::default();
        let shared = Arc::clone(&script);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = Arc::clone(&shared);
                thread::spawn(move || serve(stream, &script));
            }
        });
        Self { url, script }
    }

    pub fn follow(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().steps_left = steps.into_iter().collect();
    }

    pub fn always_say(&self, text: &str) {
        self.script.lock().unwrap().sole_answer = Some(text.into());
    }

    pub fn refuse_with(&self, status: u16) {
        self.script.lock().unwrap().refusal = Some(status);
    }

    /// While it is held, requests are taken but not answered, which keeps their agent busy.
    pub fn hold(&self, is_held: bool) {
        self.script.lock().unwrap().is_held = is_held;
    }

    pub fn is_through(&self) -> bool {
        self.script.lock().unwrap().steps_left.is_empty()
    }

    pub fn latest_request(&self) -> Value {
        self.script.lock().unwrap().requests.last().cloned().unwrap_or_default()
    }

    pub fn finish(&self) -> Script {
        mem::take(&mut self.script.lock().unwrap())
    }
}

fn serve(mut stream: TcpStream, script: &Mutex<Script>) -> io::Result<()> {
    let (path, request) = read_request(&stream)?;
    let refusal = script.lock().unwrap().refusal;
    let status = refusal.unwrap_or(200);
    let Response { content_type, body } = match wire::api_at(&path) {
        _ if refusal.is_some() => wire::refusal(status),
        Some(answer) => answer(&request, &next_step(script, &request)),
        None => wire::side_answer(),
    };
    write!(
        stream,
        "HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn next_step(script: &Mutex<Script>, request: &Value) -> Step {
    if let Script { sole_answer: Some(text), requests, .. } = &mut *script.lock().unwrap() {
        requests.push(request.clone());
        return Step::say(text);
    }
    // Titles and summaries are asked for without tools, at moments a script cannot foresee.
    if request["tools"].as_array().is_none_or(Vec::is_empty) {
        return Step::say("Mock reply.");
    }
    script.lock().unwrap().requests.push(request.clone());
    while script.lock().unwrap().is_held {
        thread::sleep(std::time::Duration::from_millis(20));
    }
    let mut script = script.lock().unwrap();
    script.steps_left.pop_front().unwrap_or_else(|| Step::say("Nothing more to do."))
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let mut head = reader.by_ref().lines().map_while(Result::ok);
    let start = head.next().unwrap_or_default();
    let path = start.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let mut length = 0;
    for header in head.take_while(|line| !line.is_empty()) {
        if let Some(value) = header.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().map_err(io::Error::other)?;
        }
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    // Reachability probes have no body.
    Ok((path, serde_json::from_slice(&body).unwrap_or_default()))
}
