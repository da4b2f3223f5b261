//! What an agent or a person waits for when they ask.

use std::time::Duration;

use serde_json::json;

use super::measure::{Timing, sample, timed};
use super::rig::Rig;
use super::table::{self, Target, grouped};
use super::workload::Workload;
use crate::support::McpClient;

pub fn tool_list(rig: &Rig) {
    let timing = sample(rig.options.runs, |_| {
        let (took, (_server, tools)) = timed(|| {
            let mut server = rig.mcp();
            let tools = server.tools();
            (server, tools)
        });
        assert!(!tools.is_empty());
        took
    });
    table::median("MCP start to tool list", timing, Target::AtMost(10.0));
}

pub fn search(server: &mut McpClient, question: &str) -> Duration {
    let (took, found) =
        timed(|| server.call("contextmanager_search_knowledge", json!({"query": question})));
    assert!(found["results"][0].is_object(), "nothing found for `{question}`: {found}");
    took
}

/// `smaller` is the size before this one, and its figure.
pub fn word_search(
    rig: &Rig,
    work: &Workload,
    size: usize,
    smaller: Option<(usize, Timing)>,
) -> Timing {
    work.seed("search", 0);
    let mut server = rig.mcp();
    let timing = sample(rig.options.runs, |_| search(&mut server, &work.question()));
    table::median_and_p99("Word search through MCP", timing, [Target::AtMost(15.0), Target::None]);
    if let Some((smaller, earlier)) = smaller {
        let what = format!("Word search against {} memories", grouped(smaller as f64));
        let target = if size == 10 * smaller { Target::AtMost(4.0) } else { Target::None };
        table::figure(&what, timing.median / earlier.median, "times", target);
    }
    timing
}

pub fn save_and_delete(rig: &Rig, work: &Workload) {
    work.seed("cards", 0);
    let (runs, before) = (rig.options.few_runs(), rig.counts().memories);
    let (mut server, mut ids) = (rig.mcp(), Vec::new());
    let saving = sample(runs, |n| {
        work.change_subject();
        let card = work.card(before as usize + n);
        let (took, mut saved) = timed(|| server.call("contextmanager_save_card", card));
        assert_eq!(saved["outcome"], "created", "{saved}");
        ids.push(saved["cardId"].take());
        // Waits for its embedding, which would otherwise compete with the next save.
        rig.counts();
        took
    });
    table::median("Saving a card through MCP", saving, Target::None);
    let delete = |n: usize| timed(|| rig.operate("remove-memories", json!({"ids": [ids[n]]}))).0;
    let deleting = sample(runs, delete);
    assert_eq!(rig.counts().memories, before);
    table::median("Deleting a card", deleting, Target::None);
}
