//! How much was said. Whether it was true and useful takes a reading of the log.

use std::path::Path;

use ctxmgr_core::api::Moment;
use ctxmgr_core::text::estimate_tokens;

use super::replay::Told;
use crate::support::World;

const SHORT_PROMPT_WORDS: usize = 3;

fn share(all: &[&Told], is_counted: impl Fn(&Told) -> bool) -> String {
    let count = all.iter().filter(|told| is_counted(told)).count();
    format!("{count} of {} ({:.1}%)", all.len(), 100.0 * count as f64 / all.len().max(1) as f64)
}

pub fn report(world: &World, project: &Path, told: &[Told]) {
    let at = |moment| told.iter().filter(|told| told.moment == moment).collect::<Vec<_>>();
    let (starts, compactions, prompts) =
        (at(Moment::Start), at(Moment::Compaction), at(Moment::Prompt));
    let is_short = |told: &&Told| {
        told.prompt.iter().flat_map(|prompt| prompt.split_whitespace()).count()
            <= SHORT_PROMPT_WORDS
    };
    let short: Vec<&Told> = prompts.iter().copied().filter(is_short).collect();
    let has_text = |told: &Told| !told.text.is_empty();
    let tokens = |all: &[&Told]| all.iter().map(|told| estimate_tokens(&told.text)).sum::<usize>();
    let each = |total: usize, all: &[&Told]| total as f64 / all.len().max(1) as f64;
    let items = prompts.iter().map(|told| told.items.len()).sum();
    let waiting =
        world.ctxmgr(&["review", "list", "--json"]).dir(project).json()["total"].as_u64().unwrap();
    let others = told.len() - starts.len() - compactions.len() - prompts.len();
    let rows = [
        ("model", world.status()["model"]["state"].to_string()),
        ("prompts with an injection", share(&prompts, has_text)),
        ("those of up to three words", share(&short, has_text)),
        ("items for each prompt", format!("{:.2}", each(items, &prompts))),
        ("tokens for each prompt", format!("{:.0}", each(tokens(&prompts), &prompts))),
        ("tokens for each start", format!("{:.0}", each(tokens(&starts), &starts))),
        ("tokens for each compaction", format!("{:.0}", each(tokens(&compactions), &compactions))),
        (
            "tokens for each session",
            format!("{:.0}", each(tokens(&told.iter().collect::<Vec<_>>()), &starts)),
        ),
        ("starts told of a blocker", share(&starts, |told| told.text.contains("Blocked: "))),
        (
            "compactions told of one",
            share(&compactions, |told| told.text.contains("Failing or blocked: ")),
        ),
        ("tool calls interrupted", others.to_string()),
        ("review items for 100 prompts", format!("{:.1}", each(100 * waiting as usize, &prompts))),
    ];
    for (name, value) in rows {
        println!("{name:32}{value}");
    }
}
