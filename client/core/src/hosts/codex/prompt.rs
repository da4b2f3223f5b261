//! Describes what Codex puts in a prompt besides a person's words.

use serde_json::Value;

use crate::hosts::prompt::Speaker::{Agent, Host};
use crate::hosts::prompt::{Framing, PLAN_CLOSE, PLAN_OPEN, Part, before, between};

/// What comes before the summary of a compaction, on a line of its own.
pub const COMPACTED: &str = "Another language model started to solve this problem";

/// The openings, tags and templates that this host uses.
pub static FRAMING: Framing = Framing {
    openings: &[
        (COMPACTED, Host),
        ("# AGENTS.md instructions", Host),
        ("Generate a file named AGENTS.md that serves as", Host),
        ("The following is the Codex agent history", Host),
        ("Message Type: ", Agent),
    ],
    elements: &[
        ("environment_context", Part::Context),
        ("user_instructions", Part::Context),
        ("user_shell_command", Part::Context),
        ("codex_internal_context", Part::Context),
        ("turn_aborted", Part::Context),
        ("skill", Part::Context),
        ("image", Part::Context),
        ("hook_prompt", Part::From(Host)),
        ("subagent_notification", Part::From(Agent)),
        ("agent_message_board_notification", Part::From(Agent)),
        ("codex_delegation", Part::From(Agent)),
        ("heartbeat", Part::From(Agent)),
    ],
    request: |text| after_context(text).or_else(|| answers(text)),
    plan,
    ..Framing::PLAIN
};

/// The editor and the app list open files, selections and attachments under headings first.
fn after_context(text: &str) -> Option<String> {
    let headings = ["## My request for Codex:", "## My request:"];
    let starts_line = |at: usize| at == 0 || text[..at].ends_with('\n');
    let found = headings.iter().flat_map(|heading| text.match_indices(heading));
    let (at, heading) = found.filter(|(at, _)| starts_line(*at)).max()?;
    text.starts_with(['#', '<']).then(|| text[at + heading.len()..].to_owned())
}

/// A question that did not hold up the turn is answered in a prompt.
fn answers(text: &str) -> Option<String> {
    let list = text.strip_prefix("<send_user_message_question_reply>")?;
    let list: Value = serde_json::from_str(before(list, &["</send_user_message"])).ok()?;
    let answers = list.as_array()?.iter().filter_map(|item| item["answer"].as_str());
    Some(answers.collect::<Vec<_>>().join("\n"))
}

fn plan(words: &str, previous_reply: &str) -> Option<String> {
    let plan = if words.starts_with("A previous agent produced the plan below") {
        words.split_once('\n')?.1
    } else if let Some(plan) = words.strip_prefix("PLEASE IMPLEMENT THIS PLAN:") {
        plan
    } else if words.trim_end_matches('.').eq_ignore_ascii_case("Implement the plan") {
        between(previous_reply, PLAN_OPEN, PLAN_CLOSE)?
    } else {
        return None;
    };
    Some(plan.to_owned())
}
