//! context-mode on Bun, which is quicker than the Node of its own hook file.

use std::fs;

use serde_json::{Value, json};

use super::sandbox::{self, Sandbox};
use super::{Figures, Job};
use crate::cost::measure::{process, sample, timed};

pub fn measure(job: &Job, sandbox: &Sandbox) -> Figures {
    let bun = |script: &str| {
        let mut command = sandbox.command(&job.bun);
        command.arg(job.package.join(script)).env("CONTEXT_MODE_PLATFORM", "claude-code");
        // Or it would refuse repeated searches.
        command.env("CONTEXT_MODE_SEARCH_BLOCK_AFTER", "100000");
        command.env("CONTEXT_MODE_SEARCH_MAX_RESULTS_AFTER", "100000");
        command
    };
    let hook = |script: &str, payloads: &[Value]| {
        sample(job.runs, |n| process(bun(script), &payloads[n].to_string()).0)
    };
    let stored = |rows: &str| -> usize {
        let files = fs::read_dir(sandbox.home.join(".claude/context-mode/sessions")).unwrap();
        let files = files.map(|file| file.unwrap().path());
        let databases = files.filter(|file| file.extension().is_some_and(|end| end == "db"));
        databases.map(|database| sandbox::count(&database, rows)).sum()
    };
    let capture = hook("hooks/posttooluse.mjs", &job.tool_events);
    // It keeps only what it can extract from a call, and most commands give it nothing.
    assert!(stored("session_events") >= job.runs / 2, "tool events are stored");
    let prompt = hook("hooks/userpromptsubmit.mjs", &job.prompts);
    assert_eq!(stored("session_events WHERE type = 'user_prompt'"), job.prompts.len());

    // This skips its launcher, which edits the host's settings.
    let server = || bun("server.bundle.mjs");
    let tool_list = sandbox::tool_list(job.runs, server);
    let mut client = sandbox::connect(server());
    for note in &job.notes {
        client.call("ctx_index", json!({"content": note["content"], "source": note["title"]}));
    }
    let search = sample(job.runs, |n| {
        let query = json!({"queries": [job.questions[n]], "limit": 10});
        let (took, found) = timed(|| client.try_call("ctx_search", query));
        // A hit names its source, which is the title.
        let text = found.to_string();
        let is_hit = |note: &Value| text.contains(note["title"].to_string().trim_matches('"'));
        assert!(job.notes.iter().any(is_hit), "{text}");
        took
    });
    Figures { capture, prompt, tool_list, search }
}
