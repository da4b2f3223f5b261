//! A model's API on loopback, which follows a script and keeps what it was sent.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::wait_until;

/// What every answer reports.
pub const TOKENS: u64 = 150;

pub enum Step {
    /// The model's text, in the format of the API that was called.
    Say(String),
    Respond {
        status: u16,
        headers: &'static str,
        body: String,
    },
    HangUp,
}

pub fn say(answer: Value) -> Step {
    Step::Say(answer.to_string())
}

pub fn refuse(status: u16, headers: &'static str, message: &str) -> Step {
    Step::Respond { status, headers, body: json!({"error": {"message": message}}).to_string() }
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub at: Instant,
}

impl Request {
    /// The record that the model is asked about.
    pub fn input(&self) -> Value {
        let last = self.body["messages"].as_array().unwrap().last().unwrap();
        serde_json::from_str(last["content"].as_str().unwrap()).unwrap()
    }
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: Vec<Request>,
}

pub struct Server {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let script = Arc::<Mutex<Script>>::default();
        let shared = Arc::downgrade(&script);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(script) = shared.upgrade() else { return };
                thread::spawn(move || serve(stream, &script));
            }
        });
        Self { url, script }
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    /// A request waits for its step, until a later request comes.
    pub fn follow(&self, steps: impl IntoIterator<Item = Step>) {
        self.script().steps.extend(steps);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script().requests.clone()
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        wait_until("a request to the model", || self.script().requests.len() >= count);
    }
}

fn serve(mut stream: TcpStream, script: &Arc<Mutex<Script>>) -> io::Result<()> {
    let request = read(&stream)?;
    let is_anthropic = request.path.ends_with("/messages");
    let number = {
        let requests = &mut script.lock().unwrap().requests;
        requests.push(request);
        requests.len()
    };
    let step = loop {
        let mut locked = script.lock().unwrap();
        if locked.requests.len() > number || Arc::strong_count(script) == 1 {
            return Ok(());
        }
        if let Some(step) = locked.steps.pop_front() {
            break step;
        }
        drop(locked);
        thread::sleep(Duration::from_millis(10));
    };
    let (status, headers, body) = match step {
        Step::Say(text) => (200, "", answer(is_anthropic, &text).to_string()),
        Step::Respond { status, headers, body } => (status, headers, body),
        Step::HangUp => return Ok(()),
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status} Scripted\r\n{headers}content-length: {length}\r\n\r\n{body}")
}

fn answer(is_anthropic: bool, text: &str) -> Value {
    if is_anthropic {
        return json!({
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 50},
        });
    }
    json!({
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150},
    })
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = reader.by_ref().lines().map_while(Result::ok);
    let path = head.next().unwrap_or_default().split(' ').nth(1).unwrap_or_default().to_owned();
    let header = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: HashMap<String, String> = head.map_while(header).collect();
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    reader.read_exact(&mut body)?;
    Ok(Request { path, headers, body: serde_json::from_slice(&body)?, at: Instant::now() })
}
