//! Implements `ctxmgr search` and `ctxmgr context`.

use std::ffi::OsString;

use ctxmgr_core::api::{Hit, Kind, PreviewContext, Search};
use ctxmgr_core::{Result, text};

use super::Store;
use super::continuity::view;
use super::input::{bounds, sentence};
use crate::output::{Report, layout};

/// The arguments of `ctxmgr search`.
#[derive(clap::Args)]
pub struct SearchArgs {
    /// Any words; put `--` before those that start with `-`
    #[arg(required = true)]
    query: Vec<OsString>,
    /// A name, id or path, or `*` for all [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
    /// card, convention, tool-hint, working-note, decision, snapshot, observation or fix; may be repeated
    #[arg(short, long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Only memories about a file whose path has this in it
    #[arg(short, long, value_name = "PATH")]
    file: Option<String>,
    /// Only memories from this host, or from cli or import
    #[arg(long, value_name = "NAME")]
    origin: Option<String>,
    /// Only memories made on this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Not before this: today, yesterday, a weekday, a date, a time, or an age such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Not after this
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Most results, from 1 to 50 [default: 10]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=50))]
    limit: Option<u32>,
}

/// The arguments of `ctxmgr context`.
#[derive(clap::Args)]
pub struct ContextArgs {
    /// Any words; without them, what a session is told at its start
    prompt: Vec<OsString>,
    /// A name, id or path [default: this folder's]
    #[arg(short, long)]
    project: Option<String>,
}

/// Runs `ctxmgr search`.
pub fn search(args: SearchArgs, store: &Store) -> Result<Report> {
    let SearchArgs { query, project, kinds, file, origin, branch, since, until, limit } = args;
    let [since, until] = bounds(since, until)?;
    let found = store.run(&Search {
        query: sentence(&query),
        project,
        limit,
        kinds,
        file,
        origin,
        branch,
        since,
        until,
    })?;
    let hits: Vec<String> = found.results.iter().map(describe).collect();
    Report::new(&found, if hits.is_empty() { "Nothing found.".to_owned() } else { hits.join("\n") })
}

fn describe(hit: &Hit) -> String {
    let project = hit.project_name.as_deref().unwrap_or("global");
    let branch = hit.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
    let (title, snippet) = (text::one_line(&hit.title, 200), text::one_line(&hit.snippet, 400));
    let replaced =
        hit.replaced_by.as_ref().map(|id| format!("[replaced by {id}] ")).unwrap_or_default();
    let wrong = if hit.wrong.is_some() { "[marked wrong] " } else { "" };
    let caution = hit.validity.caution().map(|text| format!("[{text}] ")).unwrap_or_default();
    format!(
        "{wrong}{replaced}{caution}{title}\n  {} {} in {project}{branch}, {}\n  {snippet}\n",
        hit.kind,
        hit.id,
        view::local(&hit.date, "%Y-%m-%d")
    )
}

/// Runs `ctxmgr context`.
pub fn context(ContextArgs { prompt, project }: ContextArgs, store: &Store) -> Result<Report> {
    let context = store.run(&PreviewContext { project, prompt: sentence(&prompt) })?;
    if context.is_off {
        let text =
            "Injection is off in this project. `ctxmgr project update --context on` turns it on.";
        return Report::new(&context, text);
    } else if context.text.is_empty() {
        return Report::new(&context, "Nothing would be injected.");
    }
    let rows = context.items.iter().map(|i| [i.id.clone(), i.tier.to_string(), i.reason.clone()]);
    let reasons = layout::table(["ID", "TIER", "REASON"], rows, "");
    let warnings = context.warnings.iter().map(|warning| format!("warning: {warning}"));
    let text = format!("{}\n\n{reasons}", context.text.trim_end());
    Ok(Report::new(&context, text)?.with_warnings(warnings))
}
