//! `ctxmgr demo`: a made-up day of two agents, played through the real programs.

mod day;
mod ending;
mod replay;
mod scratch;
mod sweep;

use std::path::PathBuf;

use ctxmgr_core::api::{Caller, GetSignInLink};
use ctxmgr_core::{Result, text};
use serde_json::json;

use crate::browser;
use crate::output::{self, Report};
use ending::Ending;
use replay::Injection;
use scratch::Scratch;

const INTRODUCTION: &str = "\
A made-up day in a small shop's repository, played through the real hooks.
Claude Code has worked on partial refunds since the morning. Now Codex joins it,
and each block below is what a hook printed for Codex, word for word.";

/// With its margin, a quoted line fits 80 columns.
const QUOTE_WIDTH: usize = 76;

/// The arguments of `ctxmgr demo`.
#[derive(clap::Args)]
pub struct DemoArgs {
    /// Print the dashboard's sign-in link instead of opening it
    #[arg(long, conflicts_with = "no_dashboard")]
    print: bool,
    /// Print what the second agent is told, and end
    #[arg(long)]
    no_dashboard: bool,
    /// Wait for the demo in this folder to be killed, and remove what it leaves
    #[arg(long, hide = true, value_name = "FOLDER")]
    sweep_after: Option<PathBuf>,
}

/// Runs `ctxmgr demo`.
pub fn run(args: DemoArgs, json: bool) -> Result<Report> {
    if let Some(folder) = &args.sweep_after {
        return sweep::after(folder).map(|()| Report::default());
    }
    let ending = Ending::watch()?;
    sweep::abandoned();
    let mut scratch = Scratch::create(!args.no_dashboard)?;
    let shown = show(&args, json, &mut scratch, &ending);
    let removed = scratch.remove();
    shown.and(removed).map(|()| Report::default())
}

fn show(args: &DemoArgs, json: bool, scratch: &mut Scratch, ending: &Ending) -> Result<()> {
    let told = replay::play(scratch, ending)?;
    let new_link = |lasting| scratch.client().run(&Caller::default(), &GetSignInLink { lasting });
    let link = (!args.no_dashboard).then(|| new_link(true)).transpose()?;
    let home = scratch.home().root().to_string_lossy().into_owned();
    let document = if json {
        let (url, home) = link.as_ref().map(|link| (&link.url, home)).unzip();
        output::json_line(&json!({"told": told, "url": url, "home": home}), output::is_terminal())
    } else {
        let invitation = link.as_ref().map(|link| invitation(&link.url, &home));
        text::printable(&(story(&told, output::is_terminal()) + &invitation.unwrap_or_default()))
    };
    let is_read = output::print(document.as_bytes())?;
    if link.is_some() && is_read {
        // Other users can read a browser's command line, so it gets a link that works once.
        if !args.print
            && !json
            && let Err(cause) = browser::open(&new_link(false)?.url)
        {
            let notice = format!("No browser could be opened ({cause}), so use the link above.\n");
            output::print(notice.as_bytes())?;
        }
        ending.wait();
    }
    Ok(())
}

fn story(told: &[Injection], is_folded: bool) -> String {
    let mut lines = vec![INTRODUCTION.to_owned()];
    for Injection { when, text, .. } in told {
        lines.push(format!("\n{when}"));
        let width = if is_folded { QUOTE_WIDTH } else { usize::MAX };
        let rows = text.lines().flat_map(|line| folded(line, width));
        lines.extend(rows.map(|row| format!("  | {row}")));
    }
    lines.push("\n`ctxmgr setup` does the same for your own agents.\n".to_owned());
    lines.join("\n")
}

/// Breaks a line between words, and indents its later rows.
fn folded(line: &str, width: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for word in line.split(' ') {
        match rows.last_mut() {
            Some(row) if row.len() + word.len() < width => row.extend([" ", word]),
            Some(_) => rows.push(format!("    {word}")),
            None => rows.push(word.to_owned()),
        }
    }
    rows
}

fn invitation(url: &str, home: &str) -> String {
    let home = home.replace('\'', if cfg!(windows) { "''" } else { r"'\''" });
    // Without the second variable, a command after the demo's end would start a daemon there.
    let variables = match cfg!(windows) {
        true => format!("$env:CONTEXTMANAGER_HOME='{home}'; $env:CONTEXTMANAGER_AUTOSTART=0;"),
        false => format!("CONTEXTMANAGER_HOME='{home}' CONTEXTMANAGER_AUTOSTART=0"),
    };
    format!(
        "\nThe dashboard of this day:\n  {url}\n\
         To try the commands on it, in another terminal:\n  {variables} ctxmgr recap --project shop\n\
         Press Enter to end the demo and remove all of it.\n"
    )
}

#[test]
fn folding_keeps_every_word() {
    assert_eq!(folded("  - one two three", 11), ["  - one two", "    three"]);
    assert_eq!(folded("  - one  two", usize::MAX), ["  - one  two"]);
}
