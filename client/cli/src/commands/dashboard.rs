//! `ctxmgr dashboard`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ctxmgr_core::api::GetSignInLink;
use ctxmgr_core::{Result, platform};

use super::Store;
use crate::output::Report;

/// An opener that has not failed by now is the browser itself.
const OPENER_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct DashboardArgs {
    /// Print the sign-in link instead of opening it
    #[arg(long)]
    print: bool,
}

pub fn run(args: DashboardArgs, store: &Store, json: bool) -> Result<Report> {
    let link = store.run(&GetSignInLink {})?;
    if args.print || json {
        return Report::new(&link, &link.url);
    }
    let start = match open(&link.url) {
        true => "If no browser opens, use this link.",
        false => "No browser could be opened, so use this link.",
    };
    Report::new(&link, format!("{start} It works once, for ten minutes.\n{}", link.url))
}

/// Whether a browser seems to have taken the address.
pub fn open(url: &str) -> bool {
    let chosen = std::env::var("BROWSER").ok().filter(|browser| !browser.is_empty());
    let mut command = match chosen {
        Some(browser) => Command::new(browser),
        None if cfg!(target_os = "macos") => Command::new("open"),
        None if cfg!(windows) => {
            let mut command = Command::new("rundll32");
            command.arg("url.dll,FileProtocolHandler");
            command
        }
        None => Command::new("xdg-open"),
    };
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    platform::detach(&mut command);
    let Ok(mut opener) = command.spawn() else { return false };
    let give_up = Instant::now() + OPENER_PATIENCE;
    while Instant::now() < give_up {
        if let Ok(Some(status)) = opener.try_wait() {
            return status.success();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}
