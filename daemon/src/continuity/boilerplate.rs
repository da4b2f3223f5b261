//! Separates what people and agents said from what hosts and we ourselves put around it.

use ctxmgr_core::api::Kind;
use ctxmgr_core::hosts::mail::NUDGE;
use ctxmgr_core::text::{SKILL_MARK, remove_blocks};

const HOST_TAGS: [&str; 18] = [
    "system-reminder",
    "system_reminder",
    "system_notification",
    "reminder",
    "task-notification",
    "command-name",
    "command-message",
    "local-command-stdout",
    "local-command-stderr",
    "local-command-caveat",
    "bash-stdout",
    "current_datetime",
    "ide_selection",
    "ide_opened_file",
    "hook_context",
    "environment_context",
    "subagent_notification",
    "turn_aborted",
];

const HOST_SENTENCES: [&str; 6] = [
    "[Request interrupted by user",
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "No response requested.",
    "API Error: ",
];

/// An item of our own that is quoted without its enclosing block.
fn is_recalled(line: &str) -> bool {
    let source =
        line.strip_suffix(']').and_then(|line| line.rsplit_once(" [")).map(|parts| parts.1);
    let words = source.and_then(|source| source.split_once(' '));
    words.is_some_and(|(kind, rest)| kind.parse::<Kind>().is_ok() && rest.contains(", 2"))
}

pub fn own_words(text: &str) -> String {
    let mut text = text.replace(NUDGE, "");
    if text.contains("</") {
        for tag in HOST_TAGS {
            remove_blocks(&mut text, &format!("<{tag}>"), &format!("</{tag}>"));
        }
        for wrapper in ["command-args", "pasted_content"] {
            text = text.replace(&format!("<{wrapper}>"), "").replace(&format!("</{wrapper}>"), "");
        }
    }
    if HOST_SENTENCES.iter().any(|sentence| text.trim_start().starts_with(sentence)) {
        return String::new();
    }
    text.lines().filter(|line| !is_recalled(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
}

pub fn is_own_skill(prompt: &str) -> bool {
    let prompt = prompt.trim_start();
    ["/copilot:", "$copilot:"].iter().any(|command| prompt.starts_with(command))
        || prompt.contains(SKILL_MARK)
        || prompt.contains("<command-name>/copilot:")
}

/// What the user asked for, if anything: not a skill of ours, nor a command to the host.
pub fn users_words(prompt: &str) -> String {
    let words = own_words(prompt);
    let command = words.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    if is_own_skill(prompt) || matches!(command, Some("compact" | "clear" | "exit" | "quit")) {
        return String::new();
    }
    words
}

#[test]
fn only_the_users_words_are_kept() {
    for (prompt, words) in [
        ("<current_datetime>now</current_datetime>\n\nFix <b>it</b>.", "Fix <b>it</b>."),
        ("<task-notification>\n<summary>x</summary>\n</task-notification>", ""),
        ("Why?\n- Tax: included [card 12ab, 2026-03-01, cli]", "Why?"),
        ("/copilot:resume", ""),
        ("$copilot:resume", ""),
        ("/compact keep the tests", ""),
        ("/review src/cart.rs", "/review src/cart.rs"),
        ("[Request interrupted by user]", ""),
    ] {
        assert_eq!(users_words(prompt), words);
    }
}
