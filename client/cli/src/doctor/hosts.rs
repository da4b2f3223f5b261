//! Checks whether each agent is connected, and when it was last heard from.

use ctxmgr_core::api::Inspection;
use ctxmgr_core::{Home, hosts, time};

use super::{Check, Remedy};
use crate::output::layout;
use crate::setup::{self, Connection, ConnectionState};

/// Returns the checks of the agents.
pub fn all(home: &Home, inspection: Option<&Inspection>) -> Vec<Check> {
    let last_event = |connection: &Connection| {
        inspection?.last_events.get(hosts::named(connection.host)?.origin).copied()
    };
    let connections = setup::connections(home);
    let is_in_use = |it: &Connection| {
        !it.project_files.is_empty()
            || !matches!(it.state, ConnectionState::NotConnected | ConnectionState::NotInstalled)
    };
    let has_any = connections.iter().any(is_in_use);
    connections.iter().map(|it| check(it, last_event(it), has_any)).collect()
}

fn check(connection: &Connection, last_event: Option<i64>, has_any: bool) -> Check {
    let Connection { host, label, state, steps, project_files } = connection;
    let heard = last_event.map(|at| format!("last event {}", time::ago(at)));
    let said = |state: &str| format!("{state}; {}", heard.as_deref().unwrap_or("no event yet"));
    let set_up = format!("Run `ctxmgr setup --host {host}`.");
    match state {
        ConnectionState::Broken(error) => Check::fault(host, said(&error.message), &error.hint),
        ConnectionState::Outdated => {
            Check::fault(host, said("its plugin is out of date, or runs another copy"), set_up)
                .fixed_by(Remedy::UpdatePlugin(host))
        }
        ConnectionState::Connected if heard.is_none() && !steps.is_empty() => {
            Check::warning(host, said("connected"), steps.join(" "))
        }
        ConnectionState::Connected => Check::ok(host, said("connected")),
        _ if !project_files.is_empty() => {
            let files = layout::count(project_files.len(), "project file");
            Check::ok(host, said(&format!("connected by {files}")))
        }
        // Whoever has connected some agents has chosen to leave the others out.
        ConnectionState::NotConnected if has_any => {
            Check::ok(host, format!("not connected; `ctxmgr setup --host {host}` connects it"))
        }
        ConnectionState::NotConnected => {
            Check::warning(host, said(&format!("{label} is not connected")), set_up)
        }
        ConnectionState::NotInstalled if heard.is_some() => Check::ok(host, said("not found here")),
        ConnectionState::NotInstalled => Check::ok(host, "not installed"),
    }
}
