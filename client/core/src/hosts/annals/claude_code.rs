use serde_json::Value;

use super::{Annals, Entry, words};
use crate::hosts::claude_code::HOST;
use crate::hosts::prompt::{self, Speaker, before};
use crate::hosts::transcript::{Speech, has};

pub static ANNALS: Annals = Annals {
    may_tell: |line| {
        (has(line, "\"user\"") && !has(line, "\"tool_use_id\""))
            || has(line, "-title\"")
            || has(line, "\"away_summary\"")
    },
    entry,
    ..Annals::NONE
};

fn entry(line: &Value) -> Option<Entry> {
    match line["type"].as_str()? {
        _ if line["isSidechain"] == true => None,
        "ai-title" => words(&line["aiTitle"]).map(Entry::Title),
        "custom-title" => words(&line["customTitle"]).map(Entry::Name),
        "system" if line["subtype"] == "away_summary" => {
            let tips = ["(disable recaps in", "(turn off recaps in"];
            words(&before(line["content"].as_str()?, &tips).into()).map(Entry::Recap)
        }
        "user" => asked(line),
        _ => None,
    }
}

/// Lines form a tree, and a prompt that follows a rewind has the parent of the one it replaces.
fn asked(line: &Value) -> Option<Entry> {
    let Speech::Prompt(text) = (HOST.transcript.speech)(line)? else { return None };
    if prompt::read(HOST.origin, &text).speaker != Speaker::Person {
        return None;
    }
    // A line also lacks a parent when the host has lost it.
    let root = (line["turnPosition"]["promptIndex"] == 1).then(String::new);
    Some(Entry::Prompt { id: words(&line["uuid"])?, place: words(&line["parentUuid"]).or(root) })
}
