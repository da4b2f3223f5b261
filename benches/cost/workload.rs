//! Claude Code tool events and memories, made of the daemon's own source so that they vary.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::text::SKILL_MARK;
use serde_json::{Value, json};

pub const TOOLS: [&str; 4] = ["Bash", "Grep", "Edit", "Read"];

pub struct Workload {
    lines: Vec<String>,
}

impl Workload {
    pub fn new() -> Self {
        let mut waiting = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("daemon/src")];
        let mut lines = Vec::new();
        while let Some(path) = waiting.pop() {
            let files = fs::read_dir(&path).into_iter().flatten();
            waiting.extend(files.map(|file| file.unwrap().path()));
            waiting.sort();
            lines.extend(fs::read_to_string(&path).unwrap_or_default().lines().map(String::from));
        }
        // A prompt that names one of our skills is rightly not captured.
        lines.retain(|line| !line.contains("copilot:") && !line.contains(SKILL_MARK));
        Self { lines }
    }

    /// The `n`th passage, of 1 to `most_lines` lines.
    pub fn passage(&self, n: usize, most_lines: usize) -> String {
        let start = n * 7_919 % (self.lines.len() - most_lines);
        self.lines[start..=start + n * 31 % most_lines].join("\n")
    }

    /// The `n`th `PostToolUse` payload of a tool. A session has a hundred.
    pub fn tool_event(&self, tool: &str, n: usize, cwd: &Path) -> Value {
        let file: PathBuf = cwd.join(format!("src/module_{}.rs", n % 40));
        let (input, response) = match tool {
            "Bash" => (
                json!({"command": format!("cargo test -p shop case_{n}"), "description": "Run tests"}),
                json!({"stdout": self.passage(n, 24), "stderr": "", "interrupted": false}),
            ),
            "Grep" => (
                json!({"pattern": format!("fn handle_{n}"), "path": cwd, "output_mode": "content"}),
                json!({"mode": "content", "numFiles": 3, "content": self.passage(n, 12)}),
            ),
            "Edit" => (
                json!({"file_path": file, "old_string": self.passage(n, 8), "new_string": self.passage(n + 1, 12)}),
                json!({"filePath": file, "originalFile": self.passage(n, 200), "structuredPatch": []}),
            ),
            _ => (
                json!({"file_path": file}),
                json!({"type": "text", "file": {"filePath": file, "content": self.passage(n, 120)}}),
            ),
        };
        let session = format!("43c63bd4-c809-4ef7-a4bf-{:012}", n / 100);
        json!({
            "session_id": session,
            "transcript_path": format!("/home/dev/.claude/projects/-home-dev-shop/{session}.jsonl"),
            "cwd": cwd,
            "hook_event_name": "PostToolUse",
            "tool_name": tool,
            "tool_input": input,
            "tool_response": response,
            "tool_use_id": format!("toolu_{}", ctxmgr_core::ids::random_hex(12)),
        })
    }
}
