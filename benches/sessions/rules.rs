//! Offers every real command to the shim under a dozen everyday rules, and prints what a reader must
//! judge: each denial, and each command that has a rule's words and was let through.

use std::path::Path;

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};
use serde_json::json;

use crate::support::World;

const FORBIDDEN: [&str; 12] = [
    "npm install",
    "pip install",
    "git push --force",
    "git commit --no-verify",
    "git commit --amend",
    "git add --all",
    "git reset --hard",
    "git stash",
    "rm -rf",
    "sed -i",
    "go build",
    "gh pr create",
];

pub fn report(world: &World, project: &Path, events: &[Event]) {
    for command in FORBIDDEN {
        let rule = json!({"words": format!("No {command}."), "check": {"command": command}, "block": true});
        world.operate(project, "add-rule", rule);
    }
    let (agent, mut commands, mut denials) = (world.agent("replay", project), 0, 0);
    for event in events {
        let Body::ToolEnd(call) = &event.body else { continue };
        let Some(Action::Shell(command)) = activity::action(call) else { continue };
        let reply = agent
            .send("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
        let reason =
            reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap_or_default();
        for rule in FORBIDDEN {
            let is_denied = reason.contains(&format!("No {rule}."));
            if is_denied || rule.split(' ').all(|word| command.contains(word)) {
                println!("{}", json!({"rule": rule, "denied": is_denied, "command": command}));
            }
        }
        commands += 1;
        denials += usize::from(!reason.is_empty());
    }
    println!("{}", json!({"commands": commands, "denied": denials}));
}
