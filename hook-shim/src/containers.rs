//! Does what an event needs when its agent and the daemon are not in the same container.

use std::path::Path;
use std::process::{Command, Stdio};

use ctxmgr_core::container::{self, View};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::holder::Holder;
use ctxmgr_core::hosts::transcript::{file, turns::OpenTurn};
use ctxmgr_core::{Error, Home, Result, autostart, platform, presence};

use crate::print_error;

/// Gives an event the paths under which it is stored, and leaves in the home what the daemon cannot
/// see for itself. Returns the daemon at a start or a prompt. Fails if exclusions could not be made
/// to hold for the event.
pub fn prepare(home: &Home, view: Option<&View>, event: &mut Event) -> Result<Option<Holder>> {
    let daemon = event.seat.as_ref().and_then(|_| Holder::last(home));
    if let Some(seat) = &event.seat {
        let shim = autostart::sibling("ctxmgr-hook");
        if let Err(error) = presence::ensure_watcher(home, seat, daemon.as_ref(), &shim) {
            print_error(&error);
        }
    }
    if view.is_some() || daemon.as_ref().is_some_and(|daemon| daemon.in_container) {
        let is_tool_call = matches!(event.body, Body::ToolStart(_) | Body::ToolEnd(_));
        container::introduce(home, view, (!is_tool_call).then_some(Path::new(&event.cwd)))?;
    }
    if let Some(view) = view {
        add_reply(event);
        view.event(event);
    }
    Ok(daemon)
}

/// Takes a reply that a stop hook lacks from the transcript, which the daemon may not see.
fn add_reply(event: &mut Event) {
    if let Body::Stop { turn, .. } = &mut event.body
        && turn.response.is_empty()
        && let Some(path) = &event.transcript
        && let Some(transcript) = file::open(path)
    {
        match OpenTurn::last_in(&transcript, event.subagent.is_some(), |_| true) {
            Ok(last) => turn.response = last.turn.response,
            Err(error) => print_error(&Error::io("read", Path::new(path), &error)),
        }
    }
}

/// Has `ctxmgr start` bring the daemon out of its container, without waiting for that.
pub fn fetch_daemon(home: &Home, daemon: &Holder) -> Result<()> {
    if !autostart::enabled() || !daemon.gives_way(home) {
        return Ok(());
    }
    let program = autostart::sibling("ctxmgr");
    let mut command = Command::new(&program);
    command.arg("start").env("CONTEXTMANAGER_HOME", home.root()).current_dir(home.root());
    platform::detach(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    command.spawn().map(drop).map_err(|error| Error::io("run", &program, &error))
}
