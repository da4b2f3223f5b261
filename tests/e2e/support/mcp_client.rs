//! An MCP client on the real standard streams of `ctxmgr mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{PATIENCE, Run, wait_for};

pub struct McpClient {
    child: Child,
    lines: Receiver<String>,
    /// Messages that arrived while another was awaited.
    unclaimed: Vec<Value>,
    last_id: u64,
}

impl McpClient {
    /// Starts the server and says nothing to it.
    pub fn spawn(server: Run) -> Self {
        let mut command = server.into_command();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, unclaimed: Vec::new(), last_id: 0 }
    }

    #[track_caller]
    pub fn connect(server: Run) -> Self {
        let mut client = Self::spawn(server);
        client.initialize("2025-11-25");
        client
    }

    /// Shakes hands and returns the server's half.
    #[track_caller]
    pub fn initialize(&mut self, version: &str) -> Value {
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
        let result = self.request("initialize", params);
        self.send_line(
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        );
        result
    }

    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.send_line(request.to_string());
        id
    }

    pub fn send_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The whole message that answers a request.
    #[track_caller]
    pub fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        loop {
            if let Some(at) = self.unclaimed.iter().position(|message| message["id"] == id) {
                return self.unclaimed.remove(at);
            }
            let line = self.lines.recv_timeout(PATIENCE).expect("the server answers");
            self.unclaimed.push(serde_json::from_str(&line).expect("the server prints only JSON"));
        }
    }

    /// The result of a request that must not be a protocol error.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.response(id);
        assert!(response.get("result").is_some(), "{method}: {response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["tools"].as_array().unwrap().clone()
    }

    /// A tool's whole result, which may have `isError`.
    #[track_caller]
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The `structuredContent` of a call that must succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.try_call(tool, arguments);
        assert_ne!(result["isError"], true, "{tool}: {result}");
        result["structuredContent"].take()
    }

    /// Ends the server's input and waits for it to exit.
    #[track_caller]
    pub fn close(&mut self) -> ExitStatus {
        self.child.stdin = None;
        wait_for("the MCP server to exit", || self.child.try_wait().unwrap())
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
