//! Checks whether each agent is connected, and when it was last heard from.

use ctxmgr_core::api::Inspection;
use ctxmgr_core::{Home, hosts, time};

use super::{Check, Remedy};
use crate::output::layout;
use crate::setup::{self, Wiring, WiringState};

/// Returns the checks of the agents.
pub fn all(home: &Home, inspection: Option<&Inspection>) -> Vec<Check> {
    let last_event =
        |wiring: &Wiring| inspection?.last_events.get(hosts::named(wiring.host)?.origin).copied();
    setup::wiring(home).iter().map(|wiring| check(wiring, last_event(wiring))).collect()
}

fn check(wiring: &Wiring, last_event: Option<i64>) -> Check {
    let Wiring { host, title, state, steps, project_files } = wiring;
    let heard = last_event.map(|at| format!("last event {}", time::ago(at)));
    let said = |state: &str| format!("{state}; {}", heard.as_deref().unwrap_or("no event yet"));
    let set_up = format!("Run `ctxmgr setup --host {host}`.");
    match state {
        WiringState::Broken(error) => Check::fault(host, said(&error.message), &error.hint),
        WiringState::Outdated => {
            Check::fault(host, said("its plugin is out of date, or runs another copy"), set_up)
                .fixed_by(Remedy::UpdatePlugin(host))
        }
        WiringState::Connected if heard.is_none() && !steps.is_empty() => {
            Check::warning(host, said("connected"), steps.join(" "))
        }
        WiringState::Connected => Check::ok(host, said("connected")),
        _ if !project_files.is_empty() => {
            let files = layout::count(project_files.len(), "project file");
            Check::ok(host, said(&format!("connected by {files}")))
        }
        WiringState::NotConnected => {
            Check::warning(host, said(&format!("{title} is not connected")), set_up)
        }
        WiringState::NotInstalled if heard.is_some() => Check::ok(host, said("not found here")),
        WiringState::NotInstalled => Check::ok(host, "not installed"),
    }
}
