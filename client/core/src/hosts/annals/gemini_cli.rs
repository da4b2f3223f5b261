use serde_json::Value;

use super::{Annals, Entry, words};
use crate::hosts::gemini_cli::HOST;
use crate::hosts::transcript::{Speech, has};

pub static ANNALS: Annals = Annals {
    may_tell: |line| {
        (has(line, "\"user\"") && !has(line, "\"functionResponse\""))
            || has(line, "\"$rewindTo\"")
            || has(line, "\"summary\"")
    },
    entry,
    ..Annals::NONE
};

fn entry(line: &Value) -> Option<Entry> {
    if line["type"] == "user" {
        let Speech::Prompt(_) = (HOST.transcript.speech)(line)? else { return None };
        return Some(Entry::Prompt { id: words(&line["id"])?, place: None });
    }
    let title = || words(&line.get("$set").unwrap_or(line)["summary"]).map(Entry::Title);
    words(&line["$rewindTo"]).map(Entry::RewindTo).or_else(title)
}
