//! Implements `ctxmgr set-aside`.

use ctxmgr_core::api::{ClearSetAside, ListSetAside, SetAsideLine};
use ctxmgr_core::{Result, text, time};

use super::Store;
use crate::output::{Report, layout};

/// The arguments of `ctxmgr set-aside`.
#[derive(clap::Args)]
pub struct SetAsideArgs {
    /// The default; accepted because other groups have a `list`
    #[arg(value_parser = ["list"], hide = true, conflicts_with = "clear")]
    list: Option<String>,
    /// Delete them
    #[arg(long)]
    clear: bool,
}

/// Runs `ctxmgr set-aside`.
pub fn run(args: SetAsideArgs, store: &Store) -> Result<Report> {
    if args.clear {
        let cleared = store.run(&ClearSetAside {})?;
        return Report::new(
            &cleared,
            format!("Removed {}.", layout::count(cleared.removed, "line")),
        );
    }
    let list = store.run(&ListSetAside {})?;
    if list.lines.is_empty() {
        return Report::new(&list, "Nothing is set aside.");
    }
    Report::new(&list, list.lines.iter().map(describe).collect::<String>())
}

fn describe(line: &SetAsideLine) -> String {
    format!("{}: {}\n  {}\n", time::ago(line.at), line.reason, text::one_line(&line.text, 200))
}
