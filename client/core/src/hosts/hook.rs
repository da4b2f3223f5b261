//! What the hooks of all hosts share: telling who sent a payload, and printing a reply.

use serde_json::{Value, json};

use super::payload::Payload;
use super::{HOSTS, Host, Notices, variable};
use crate::text;

const NOTICE_CHARS: usize = 200;

/// How sure it is that a given host sent a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    No,
    Possible,
    Certain,
}

impl Confidence {
    /// Returns the highest level whose condition holds.
    pub(super) fn of(certain: bool, possible: bool) -> Self {
        match (certain, possible) {
            (true, _) => Self::Certain,
            (false, true) => Self::Possible,
            (false, false) => Self::No,
        }
    }
}

/// Returns the host that sent a payload. Hosts run each other's hook files, so the one `declared`
/// on the command line only decides a tie.
pub fn sender(declared: &'static Host, payload: &Payload) -> &'static Host {
    // The last of equals wins.
    let candidates = HOSTS.iter().copied().rev().chain([declared]);
    candidates.max_by_key(|host| (host.detect)(payload)).unwrap_or(declared)
}

/// Returns the folder being worked in, unless the host started this process in a plugin's folder.
pub fn working_folder(host: Option<&Host>) -> Option<String> {
    const MANIFESTS: [&str; 3] = ["plugin.json", ".codex-plugin", ".cursor-plugin"];
    host.and_then(|host| variable(host.project_variable?)).or_else(|| {
        let folder = std::env::current_dir().ok()?;
        let plugin = variable("PLUGIN_ROOT").and_then(|root| dunce::canonicalize(root).ok());
        let has_any = |files: &[&str]| files.iter().any(|file| folder.join(file).exists());
        let has_manifests = || has_any(&[".mcp.json", "mcp.json"]) && has_any(&MANIFESTS);
        (plugin.as_ref() != Some(&folder) && !has_manifests())
            .then(|| folder.to_string_lossy().into_owned())
    })
}

/// What a hook has to say.
#[derive(Debug, Default)]
pub struct Reply {
    /// Text for the model.
    pub context: Option<String>,
    /// A problem of which the user must learn, through the model if there is no other way.
    pub warning: Option<String>,
    /// A line for the user, which is printed only where the model does not see it.
    pub notice: Option<String>,
    /// Why the call is denied. The model is then told nothing else.
    pub denial: Option<String>,
}

impl Host {
    /// Returns all that a hook prints for this reply, without the last line end.
    pub fn printed(&self, event: &str, reply: &Reply) -> String {
        let mut output =
            reply.denial.as_deref().map_or_else(|| (self.reply)(event, reply), self.deny);
        let notice = reply.notice.as_deref().unwrap_or_default();
        let notice = text::printable(&text::one_line(notice, NOTICE_CHARS));
        match self.habits.notices {
            _ if notice.is_empty() => {}
            Notices::SystemMessage => {
                let lines: Vec<String> = reply.warning.iter().cloned().chain([notice]).collect();
                output["systemMessage"] = lines.join("\n").into();
            }
            Notices::ProgressLine => {
                return format!("{}\n{output}", json!({"type": "progress", "message": notice}));
            }
            Notices::NotShown => {}
        }
        output.to_string()
    }
}

impl Reply {
    /// Puts the reply in the `hookSpecificOutput` form. Only the listed `events` take context.
    pub(super) fn hook_specific(&self, event: &str, events: &[&str]) -> Value {
        let event = events.iter().find(|name| name.eq_ignore_ascii_case(event));
        let mut output = json!({});
        if let (Some(event), Some(context)) = (event, &self.context) {
            output["hookSpecificOutput"] =
                json!({"hookEventName": event, "additionalContext": context});
        }
        if let Some(warning) = &self.warning {
            output["systemMessage"] = json!(warning);
        }
        output
    }

    /// Puts the reply under one key, for a host whose hooks cannot show the user anything. The
    /// model is asked to pass a warning on.
    pub(super) fn through_model(&self, key: &str) -> Value {
        let warning = self.warning.iter().map(|warning| format!("Tell the user once: {warning}"));
        let parts: Vec<String> = warning.chain(self.context.clone()).collect();
        if parts.is_empty() { json!({}) } else { json!({key: parts.join("\n")}) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::named;

    fn printed(host: &str, event: &str, warning: Option<&str>) -> Vec<Value> {
        let reply = Reply {
            context: Some("For the model".into()),
            warning: warning.map(Into::into),
            notice: Some("Recalled\n\u{1b}[2J1 note".into()),
            denial: None,
        };
        let printed = named(host).unwrap().printed(event, &reply);
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    const SHOWN: &str = "Recalled \u{FFFD}[2J1 note";

    #[test]
    fn a_notice_is_one_safe_line_beside_the_models_context() {
        for host in ["claude-code", "codex", "gemini-cli"] {
            let context =
                json!({"hookEventName": "SessionStart", "additionalContext": "For the model"});
            let reply = json!({"hookSpecificOutput": context, "systemMessage": SHOWN});
            assert_eq!(printed(host, "SessionStart", None), [reply]);
            let warned = printed(host, "SessionStart", Some("Disk full"));
            assert_eq!(warned[0]["systemMessage"], format!("Disk full\n{SHOWN}"));
        }
        let progress = json!({"type": "progress", "message": SHOWN});
        let reply = json!({"additionalContext": "For the model"});
        assert_eq!(printed("copilot-cli", "userPromptSubmitted", None), [progress, reply]);
    }

    #[test]
    fn a_host_that_might_show_it_to_the_model_is_given_none() {
        for host in ["cursor", "vscode"] {
            let printed = Value::from(printed(host, "SessionStart", None)).to_string();
            assert!(
                printed.contains("For the model") && !printed.contains("Recalled"),
                "{printed}"
            );
        }
    }
}
