//! Implements `ctxmgr forget` and `ctxmgr drop-output`.

use std::io::{self, IsTerminal};

use ctxmgr_core::api::{DropOutput, Forget, Forgotten};
use ctxmgr_core::{Error, Result, text};

use super::Store;
use super::continuity::view;
use crate::link::Timeouts;
use crate::output::{self, Report, layout};

/// The arguments of `ctxmgr forget`.
#[derive(clap::Args)]
#[command(override_usage = "ctxmgr forget <SELECTOR>... [--dry-run] [--yes]")]
pub struct ForgetArgs {
    /// Show what would be erased, and erase nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first, as it does on a terminal
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    selectors: Selectors,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(next_help_heading = "Selectors")]
struct Selectors {
    /// What is older than this
    #[arg(long, value_name = "DAYS", value_parser = days)]
    older_than_days: Option<f64>,
    /// What came from this session
    #[arg(long)]
    session: Option<String>,
    /// A name, id or path; alone, it erases the whole project
    #[arg(short, long)]
    project: Option<String>,
    /// One memory or event
    #[arg(long)]
    id: Option<String>,
    /// Anything that contains this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    matching: Option<String>,
    /// Alerts that an agent has been shown
    #[arg(long)]
    acknowledged: bool,
}

/// JSON would carry `nan` and `inf` as null, which drops the selector and widens the erasure.
fn days(given: &str) -> std::result::Result<f64, &'static str> {
    let days = given.parse().ok().filter(|days: &f64| days.is_finite() && *days >= 0.0);
    days.ok_or("expected a number, 0 or more")
}

/// Runs `ctxmgr forget`.
pub fn run(ForgetArgs { dry_run, yes, selectors }: ForgetArgs, store: &Store) -> Result<Report> {
    let mut request = Forget {
        older_than_days: selectors.older_than_days,
        session_id: selectors.session,
        id: selectors.id,
        matching: selectors.matching,
        project: selectors.project,
        acknowledged: selectors.acknowledged.then_some(true),
        dry_run: Some(true),
    };
    if !dry_run && !yes && io::stdin().is_terminal() {
        let preview = store.run_with(&request, Timeouts::ERASURE)?;
        eprint!("{}", text::printable(&describe(&preview)));
        if !output::confirm("Erase for good?") {
            let hint = "Add `--dry-run` to look without being asked.";
            return Err(Error::invalid("cancelled, and nothing was erased", hint));
        }
    }
    request.dry_run = Some(dry_run);
    let forgotten = store.run_with(&request, Timeouts::ERASURE)?;
    Report::new(&forgotten, describe(&forgotten))
}

fn describe(forgotten: &Forgotten) -> String {
    let hidden = forgotten.memories.saturating_sub(forgotten.examples.len() as u64);
    let more = (hidden > 0).then(|| format!("and {hidden} more"));
    let examples = layout::section("Memories", forgotten.examples.iter().cloned().chain(more));
    let backups = (forgotten.backups > 0)
        .then(|| format!("This reaches {} too.", layout::count(forgotten.backups, "backup")));
    let kept = layout::section("Kept", forgotten.kept.iter().map(view::saved));
    layout::paragraphs([forgotten.message.clone(), backups.unwrap_or_default(), examples, kept])
}

/// Runs `ctxmgr drop-output`.
pub fn drop_output(store: &Store) -> Result<Report> {
    let dropped = store.run_with(&DropOutput {}, Timeouts::ERASURE)?;
    let (events, freed) =
        (layout::count(dropped.events, "event"), layout::size(dropped.freed_bytes));
    let mut text = format!("Dropped output from {events}, and freed {freed}.");
    if dropped.backups > 0 {
        text += " Backups keep theirs until you delete them; `ctxmgr backup --list` shows them.";
    }
    Report::new(&dropped, text)
}
