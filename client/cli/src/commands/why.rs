//! Implements `ctxmgr why`.

use ctxmgr_core::api::{Explain, Explained, Explanation, Injected, Mark, MarkMemory};
use ctxmgr_core::{Result, hosts, text, time};

use super::Store;
use crate::output::{Report, layout};

/// The arguments of `ctxmgr why`.
#[derive(clap::Args)]
pub struct WhyArgs {
    /// An id or a unique start of one [default: the project's latest session]
    #[arg(short, long, group = "action")]
    session: Option<String>,
    /// A name, id or path [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
    /// Never inject this memory; search still finds it
    #[arg(long, value_name = "ID", group = "action")]
    mute: Option<String>,
    /// Never inject this memory, and flag it in search, until its content changes
    #[arg(long, value_name = "ID", group = "action")]
    wrong: Option<String>,
    /// What is wrong with it
    #[arg(long, value_name = "TEXT", requires = "wrong", conflicts_with_all = ["session", "mute", "restore"])]
    note: Option<String>,
    /// Undo `--mute` and `--wrong`
    #[arg(long, value_name = "ID", group = "action")]
    restore: Option<String>,
}

/// Runs `ctxmgr why`.
pub fn run(args: WhyArgs, store: &Store) -> Result<Report> {
    let WhyArgs { session, project, mute, wrong, note, restore } = args;
    let (id, mark, outcome) = match (mute, wrong, restore) {
        (Some(id), _, _) => (id, Mark::Mute, "is muted"),
        (_, Some(id), _) => (id, Mark::Wrong, "is marked wrong"),
        (_, _, Some(id)) => (id, Mark::Restore, "is neither muted nor marked wrong"),
        _ => {
            let explanation = store.run(&Explain { project, session_id: session })?;
            return Report::new(&explanation, describe(&explanation));
        }
    };
    let found = store.run(&MarkMemory { id, project, mark, note })?;
    let memory = &found.card;
    Report::new(&found, format!("The {} {} {outcome}: {}", memory.kind, memory.id, memory.title))
}

fn describe(explanation: &Explanation) -> String {
    let Explanation { session_id, origin, tokens, injections } = explanation;
    let session = format!("Session {session_id} ({})", hosts::label(origin));
    if injections.is_empty() {
        return format!("{session} was given nothing.");
    }
    let count = layout::count(injections.len(), "injection");
    let heading = format!("{session} was given about {tokens} tokens in {count}.");
    let advice = "To keep a memory out: `ctxmgr why --mute ID` or `ctxmgr why --wrong ID`.";
    let parts = [heading].into_iter().chain(injections.iter().map(injection));
    layout::paragraphs(parts.chain([advice.to_owned()]))
}

fn injection(injected: &Injected) -> String {
    let Injected { at, moment, cached, tokens, items } = injected;
    let at = time::format(*at, "%Y-%m-%d %H:%M:%S %Z");
    let source = if *cached { ", from the cache" } else { "" };
    let table =
        layout::table(["ID", "TIER", "TOKENS", "REASON", "TITLE"], items.iter().map(row), "");
    let words = items.iter().filter_map(|Explained { given, .. }| {
        Some(format!("{}:\n  {}", given.id, given.text.as_ref()?.replace('\n', "\n  ")))
    });
    let head = format!("{at}, {moment}{source}: {tokens} tokens\n{table}");
    layout::paragraphs([head].into_iter().chain(words))
}

fn row(item: &Explained) -> [String; 5] {
    let Explained { given, muted, wrong, changed, .. } = item;
    let marks = [("muted", *muted), ("wrong", wrong.is_some()), ("changed since", *changed)];
    let marks = layout::switched_on(&marks);
    let marks = if marks.is_empty() { marks } else { format!("[{marks}] ") };
    let title = format!("{marks}{}", text::one_line(item.title_as_given().unwrap_or_default(), 60));
    [
        given.id.clone(),
        given.tier.to_string(),
        given.tokens.to_string(),
        given.reason.clone(),
        title,
    ]
}
