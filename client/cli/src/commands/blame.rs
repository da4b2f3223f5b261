//! Implements `ctxmgr blame`.

use std::path::Path;

use ctxmgr_core::Result;
use ctxmgr_core::api::{Blame, Blamed};

use super::Store;
use crate::output::{Report, layout};

/// The arguments of `ctxmgr blame`.
#[derive(clap::Args)]
pub struct BlameArgs {
    /// A file, or one of its lines
    #[arg(value_name = "FILE[:LINE]")]
    place: String,
}

/// Runs `ctxmgr blame`.
pub fn run(args: BlameArgs, store: &Store) -> Result<Report> {
    let split = args.place.rsplit_once(':').filter(|_| !Path::new(&args.place).exists());
    let blame = match split.map(|(file, line)| (file, line.parse())) {
        Some((file, Ok(line))) => Blame { file: file.to_owned(), line: Some(line) },
        _ => Blame { file: args.place.clone(), line: None },
    };
    let blamed = store.run(&blame)?;
    Report::new(&blamed, describe(&blamed, &args.place))
}

fn describe(Blamed { commit, task, words }: &Blamed, place: &str) -> String {
    let Some(commit) = commit else { return format!("{place} has not been committed.") };
    let day = commit.date.split('T').next().unwrap_or_default();
    let made_by =
        |task: &ctxmgr_core::api::Task| format!("{}, session {}", task.agent, task.session_id);
    layout::fields(&[
        ("Commit", format!("{} ({}, {day})", &commit.id[..12], commit.author)),
        ("Message", format!("{}\n{}", commit.subject, commit.body).trim_end().to_owned()),
        (
            "Task",
            task.as_ref()
                .map_or("unknown; no recorded session made this commit".to_owned(), |it| {
                    it.goal.clone()
                }),
        ),
        ("Made by", task.as_ref().map(made_by).unwrap_or_default()),
        ("You said", words.join("\n")),
    ])
}
