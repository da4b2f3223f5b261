//! `ctxmgr-hook <host> Wait`: run in the background, it wakes an idle session by exiting 2.

use std::io::Write;
use std::time::Duration;

use ctxmgr_core::api::{AwaitMail, Caller, Waited};
use ctxmgr_core::hosts::{self, mail::NUDGE};
use ctxmgr_core::{Client, ErrorKind, ids, platform};

use crate::input;

/// The event name under which the host runs this hook.
pub const EVENT: &str = "Wait";
const RETRY: Duration = Duration::from_secs(1);

/// Waits for mail. Returns the exit code 2 to wake the session, and otherwise 0.
pub fn run(arguments: &[String]) -> u8 {
    if wait(arguments) != Some(Waited::Wake) {
        return 0;
    }
    let _ = writeln!(std::io::stdout(), "{NUDGE}");
    2
}

fn wait(arguments: &[String]) -> Option<Waited> {
    let payload = input::parse(&input::read()).ok()?;
    let sender = hosts::sender(hosts::named(&arguments[0])?, &payload);
    // An unattended run, and any other host that runs this hook file, would wait for it to end.
    let attended = std::env::var_os(sender.habits.mailbox.attended_variable?);
    if attended.is_none_or(|value| value != "1") || ctxmgr_core::off_record::is_requested() {
        return None;
    }
    let (client, host) = (Client::new(crate::home(arguments).ok()?), platform::host_process()?);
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
