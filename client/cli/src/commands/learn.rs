//! Implements `ctxmgr learn` and `ctxmgr review distil`, the commands that call a language model.

use ctxmgr_core::Result;
use ctxmgr_core::api::{Distil, LearnNow};

use super::Store;
use crate::link::Timeouts;
use crate::output::Report;
use crate::output::layout::count;

/// Runs `ctxmgr learn`.
pub fn run(store: &Store) -> Result<Report> {
    let learned = store.run_with(&LearnNow {}, Timeouts::MODEL)?;
    if learned.turns == 0 {
        return Report::new(&learned, "No turns are waiting.");
    }
    let mut text = format!(
        "{} gave {} for {}.",
        count(learned.turns, "turn"),
        count(learned.proposed.len(), "proposal"),
        count(learned.tokens, "token")
    );
    if learned.repeated + learned.refused > 0 {
        text += &format!(" Left out: {} known, {} malformed.", learned.repeated, learned.refused);
    }
    if !learned.proposed.is_empty() {
        text += " See `ctxmgr review`.";
    }
    if learned.waiting_turns > 0 {
        text += &format!(" Still waiting: {}.", count(learned.waiting_turns, "turn"));
    }
    Report::new(&learned, text)
}

/// Runs `ctxmgr review distil`.
pub fn distil(project: Option<String>, ids: Vec<String>, store: &Store) -> Result<Report> {
    let distilled = store.run_with(&Distil { project, ids }, Timeouts::MODEL)?;
    let (considered, tokens) =
        (count(distilled.considered, "candidate"), count(distilled.tokens, "token"));
    let text = match (distilled.considered, &distilled.proposed[..]) {
        (0, _) => "No card candidates are waiting.".to_owned(),
        (_, []) => format!("The model made no card of {considered}, for {tokens}."),
        (_, proposed) => format!(
            "Distilled {} of {considered} into {}, for {tokens}. See `ctxmgr review show {}`.",
            distilled.replaced,
            count(proposed.len(), "proposal"),
            proposed.join(" ")
        ),
    };
    Report::new(&distilled, text)
}
