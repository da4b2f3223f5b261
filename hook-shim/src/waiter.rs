//! `ctxmgr-hook claude-code Wait`: run in the background, it wakes an idle session by exiting 2.

use std::io::Write;
use std::time::Duration;

use ctxmgr_core::api::{AwaitMail, Caller, Waited};
use ctxmgr_core::hosts::{self, mail::NUDGE};
use ctxmgr_core::{Client, ErrorKind, Home, ids, platform};

use crate::input;

/// The event name under which the host runs this hook.
pub const EVENT: &str = "Wait";
const HOST: &str = "claude-code";
const RETRY: Duration = Duration::from_secs(1);

/// Waits for mail. Returns the exit code 2 to wake the session, and otherwise 0.
pub fn run() -> u8 {
    if wait() != Some(Waited::Wake) {
        return 0;
    }
    let _ = writeln!(std::io::stdout(), "{NUDGE}");
    2
}

fn wait() -> Option<Waited> {
    let payload = input::parse(&input::read()).ok()?;
    // `claude -p`, and any other host that runs this hook file, would wait for it to end.
    let is_attended = std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|is| is == "1");
    if !is_attended
        || crate::is_disabled()
        || hosts::sender(hosts::named(HOST)?, &payload).name != HOST
    {
        return None;
    }
    let (client, host) = (Client::new(Home::from_env().ok()?), platform::host_process()?);
    let request = AwaitMail { session_id: payload.session_id()?, waiter: ids::ordered() };
    while !platform::has_ended(&host) {
        match client.run(&Caller::default(), &request) {
            Ok(Waited::Again) => {}
            Ok(outcome) => return Some(outcome),
            Err(error) if matches!(error.kind, ErrorKind::DaemonDown | ErrorKind::NoAnswer) => {}
            Err(_) => break,
        }
        std::thread::sleep(RETRY);
    }
    None
}
