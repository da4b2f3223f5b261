//! Implements `ctxmgr dashboard`.

use ctxmgr_core::Result;
use ctxmgr_core::api::GetSignInLink;

use super::Store;
use crate::browser;
use crate::output::Report;

/// The arguments of `ctxmgr dashboard`.
#[derive(clap::Args)]
pub struct DashboardArgs {
    /// Print the sign-in link instead of opening it
    #[arg(long)]
    print: bool,
}

/// Runs `ctxmgr dashboard`.
pub fn run(args: DashboardArgs, store: &Store, json: bool) -> Result<Report> {
    let link = store.run(&GetSignInLink::default())?;
    if args.print || json {
        return Report::new(&link, &link.url);
    }
    let start = match browser::open(&link.url) {
        Ok(()) => "If no browser opens, use this link.".to_owned(),
        Err(cause) => format!("No browser could be opened ({cause}), so use this link."),
    };
    Report::new(&link, format!("{start} It works once, for ten minutes.\n{}", link.url))
}
