//! When each agent was last heard from.

use ctxmgr_core::api::Inspection;
use ctxmgr_core::{Home, hosts, time};

use super::Check;

pub fn all(_: &Home, inspection: Option<&Inspection>) -> Vec<Check> {
    let check = |host: &&hosts::Host| {
        let last = inspection.and_then(|found| found.last_events.get(host.origin));
        let heard = last.map(|at| format!("last event {}", time::ago(*at)));
        Check::ok(host.name, heard.unwrap_or("no event yet".to_owned()))
    };
    hosts::HOSTS.iter().map(check).collect()
}
