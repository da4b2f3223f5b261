//! Implements `ctxmgr recap`.

use ctxmgr_core::Result;
use ctxmgr_core::api::{QueryHistory, Records, Task};
use serde_json::json;

use super::view;
use crate::input;
use crate::output::{Report, layout};
use crate::store::Store;

const LATEST: u32 = 20;
const MOST: u32 = 1000;

/// The arguments of `ctxmgr recap`.
#[derive(clap::Args)]
pub struct RecapArgs {
    /// Not before this: today, yesterday, a weekday, a date, a time, or an age such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Not after this
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// A name, id or path, or `*` for all [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
    /// Most tasks, from 1 to 1000 [default: 20, or 1000 with --since]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: Option<u32>,
}

/// Runs `ctxmgr recap`.
pub fn run(RecapArgs { since, until, project, limit }: RecapArgs, store: &Store) -> Result<Report> {
    let limit = limit.unwrap_or(if since.is_some() { MOST } else { LATEST });
    let [since, until] = input::bounds(since, until)?;
    let kind = Some(Records::Tasks);
    let query =
        QueryHistory { kind, since, until, project, limit: Some(limit), ..Default::default() };
    let mut tasks = store.run(&query)?.tasks.unwrap_or_default();
    tasks.reverse();
    let note = if tasks.len() == limit as usize {
        format!("These are the latest {limit}; --since, --until and --limit show others.")
    } else {
        String::new()
    };
    let text = if tasks.is_empty() { "No tasks.".to_owned() } else { by_day(&tasks) };
    Report::new(&json!({"tasks": tasks}), layout::paragraphs([text, note]))
}

fn by_day(tasks: &[Task]) -> String {
    let has_one_project = tasks.iter().all(|task| task.project_name == tasks[0].project_name);
    let describe = |task: &Task| {
        let project = task.project_name.as_ref().filter(|_| !has_one_project);
        let project = project.map(|name| format!(" in {name}")).unwrap_or_default();
        let branch = task.branch.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        let agent = format!("{}{project}{branch}, session {}", task.agent, task.session_id);
        view::task(task, &[("Agent", agent)])
    };
    layout::paragraphs(view::by_day(tasks, |task| task, describe))
}
