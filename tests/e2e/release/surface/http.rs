//! The routes that answer on the port.

use serde_json::Value;

use super::{Surface, read, rust};
use crate::support::World;
use crate::support::port::Port;

pub fn describe(surface: &mut Surface, world: &World) {
    let port = Port::of(world);
    let token = format!("Authorization: Bearer {}", read(world.home().token()).trim());
    let mut probe = |route: &str, headers: &[&str], body: &str| {
        let reply = port.send(route, headers, body);
        let who = if headers.contains(&&*token) { "with" } else { "without" };
        surface.add(route, format!("answers {} {who} the token", reply.status));
        surface.add_shape(route, "", &serde_json::from_str(&reply.body).unwrap_or(Value::Null));
    };
    probe("GET /healthz", &[], "");
    probe("GET /status", &["Accept: application/json"], "");
    probe("GET /v1/status", &[], "");
    probe("GET /v1/status", &[&token], "");
    for route in ["POST /v1/events", "POST /v1/delivered"] {
        probe(route, &[&token], "5");
    }
    // Arguments that no operation accepts show that it is served, without running it.
    for name in rust::operations().iter().filter(|name| *name != "shutdown") {
        let reply = port.send(&format!("POST /v1/{name}"), &[&token], r#"{"args": 5}"#);
        assert_ne!(reply.status, 404, "`{name}` is declared and not served");
        surface.add("POST /v1/<operation>", name);
    }
}
