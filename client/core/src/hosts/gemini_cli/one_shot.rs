//! Asks Gemini CLI one question with `gemini -p`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::Result;
use crate::hosts::one_shot::{Call, OneShot, ROLE, Response, parsed, sum_of_models};
use crate::platform::path_key;
use crate::process::Finished;
use crate::repository::real_path;

/// The steps of the call.
pub static CALL: OneShot = OneShot { queries: Vec::new, prepare, read, clean_up };

/// Gemini CLI's own budget for thinking, which counts as output.
const THINKING_TOKENS: u64 = 8192;

fn prepare(command: &mut Command, call: &Call, _: &[Vec<Value>]) -> Result<()> {
    let most = call.output_tokens + THINKING_TOKENS;
    let bound = json!({"generateContentConfig": {"maxOutputTokens": most}});
    let settings = json!({
        "hooksConfig": {"enabled": false},
        "tools": {"core": []},
        "context": {"fileName": "no-such-file.md"},
        "general": {"maxAttempts": call.retries + 1},
        "modelConfigs": {"customOverrides": [{"match": {"overrideScope": "core"}, "modelConfig": bound}]},
    });
    call.write(call.work_folder.join(".gemini/settings.json"), settings.to_string())?;
    command.env("GEMINI_SYSTEM_MD", call.write("role.md", ROLE)?);
    // The folder's settings count only if it is trusted before they are read.
    command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    command.args(["--skip-trust", "-e", "none", "--allowed-mcp-server-names", "none"]);
    command.args(["-o", "json", "-p", "Answer now, in JSON."]);
    Ok(())
}

fn read(ran: &Finished, _: &Call) -> Response {
    let printed = parsed(&ran.stdout);
    let on_stderr = parsed(&ran.stderr[ran.stderr.rfind("\n{").unwrap_or(0)..]);
    // The code is the HTTP status, if the service has refused the request.
    let error = |report: &Value| {
        let Value::Object(error) = &report["error"] else { return None };
        let code = error.get("code").map(|code| format!(" (code {code})")).unwrap_or_default();
        Some(format!("{}{code}", error.get("message")?.as_str()?))
    };
    Response {
        answer: printed["response"].as_str().map(Into::into),
        error: error(&printed).or_else(|| error(&on_stderr)),
        tokens: sum_of_models(&printed["stats"]["models"], "tokens", &["total"]),
    }
}

/// Gemini CLI cannot run without a transcript, and needs its own home for the user's login.
fn clean_up(work_folder: &Path) {
    let Some(home) = super::home() else { return };
    let own = path_key(&real_path(work_folder));
    for kind in ["tmp", "history"] {
        for project in fs::read_dir(home.join(kind)).into_iter().flatten().flatten() {
            let root = fs::read_to_string(project.path().join(".project_root"));
            if root.is_ok_and(|root| path_key(Path::new(root.trim())) == own) {
                let _ = fs::remove_dir_all(project.path());
            }
        }
    }
}
