//! Opens a link in the user's browser.

use std::io;
use std::process::{Command, Stdio};

/// Hands `url` to the program that `BROWSER` names, or else to the default browser. It does not
/// wait for the page to open.
pub fn open(url: &str) -> io::Result<()> {
    // The library ignores the variable on macOS and Windows.
    let Some(program) = std::env::var_os("BROWSER").filter(|name| !name.is_empty()) else {
        return webbrowser::open(url);
    };
    let mut command = Command::new(program);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    ctxmgr_core::platform::detach(&mut command);
    command.spawn().map(drop)
}
