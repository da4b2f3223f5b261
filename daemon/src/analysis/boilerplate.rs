//! Separates what people and agents said from what hosts and we ourselves put around it.

use ctxmgr_core::api::Kind;
use ctxmgr_core::hosts::prompt;
pub use ctxmgr_core::hosts::prompt::is_own_skill;
use ctxmgr_core::text::remove_blocks;

/// A host writes these in the place of a reply.
const NO_REPLIES: [&str; 2] = ["No response requested.", "API Error: "];

/// Returns whether a line is an item that we injected, quoted without its enclosing block.
fn is_recalled(line: &str) -> bool {
    let source =
        line.strip_suffix(']').and_then(|line| line.rsplit_once(" [")).map(|parts| parts.1);
    let words = source.and_then(|source| source.split_once(' '));
    words.is_some_and(|(kind, rest)| kind.parse::<Kind>().is_ok() && rest.contains(", 2"))
}

/// Removes the lines that quote an item which we injected.
pub fn without_recalled(text: &str) -> String {
    text.lines().filter(|line| !is_recalled(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// Returns what the agent itself said in a reply.
pub fn own_words(reply: &str) -> String {
    let mut reply = reply.to_owned();
    remove_blocks(&mut reply, "<system-reminder>", "</system-reminder>");
    if NO_REPLIES.iter().any(|sentence| reply.trim_start().starts_with(sentence)) {
        return String::new();
    }
    without_recalled(&reply)
}

/// Returns what a person asked for in a prompt from this origin, which may be nothing.
pub fn users_words(origin: &str, text: &str) -> String {
    without_recalled(&prompt::read(origin, text).words)
}

#[test]
fn only_the_users_words_are_kept() {
    for (prompt, words) in [
        ("<current_datetime>now</current_datetime>\n\nFix <b>it</b>.", "Fix <b>it</b>."),
        ("Why?\n- Tax: included [card 12ab, 2026-03-01, cli]", "Why?"),
        ("$copilot:resume", ""),
        ("/review src/cart.rs", "/review src/cart.rs"),
    ] {
        assert_eq!(users_words("copilot-cli-plugin", prompt), words);
    }
}
