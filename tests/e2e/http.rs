//! The loopback port of the test's own daemon.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::port::Port;

pub fn authorization(world: &World) -> String {
    format!("Authorization: Bearer {}", std::fs::read_to_string(world.home().token()).unwrap())
}

#[test]
fn the_status_page_has_three_forms_and_no_names_paths_or_content() {
    let world = World::running();
    let project = world.repository("heron");
    world.agent("heron-session", &project).prompt("heron prompt");
    world.save_card(&project, "heron title", "heron content", json!({}));
    world.append_to_queue("heron line\n");
    world.wait_until_drained();
    let port = Port::of(&world);

    let [text, html, json] = ["*/*", "text/html,*/*;q=0.8", "application/json"].map(|form| {
        let (status, body) = port.ask("GET /status", &[&format!("Accept: {form}")]);
        assert_eq!(status, 200);
        assert!(body.contains(ctxmgr_core::VERSION), "{body}");
        assert!(!body.contains("heron") && !body.contains(world.path("").to_str().unwrap()));
        body
    });
    for row in ["uptime: ", "sessions: 1", "backlog: ", "set aside: 1", "last error: none"] {
        assert!(text.contains(row), "{text}");
    }
    assert!(html.to_lowercase().starts_with("<!doctype html"), "{html}");
    let counts = json!({"projects": 1, "sessions": 1, "events": 1, "memories": 1});
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["counts"], counts);
    assert_eq!(port.ask("GET /healthz", &[]).0, 200);
}

#[test]
fn every_other_path_needs_the_token() {
    let world = World::running();
    world.save_card(&world.repository("shop"), "Money", "Cents.", json!({}));
    let port = Port::of(&world);
    let token = authorization(&world);
    for target in [
        "GET /",
        "GET /v1/status",
        "POST /v1/export",
        "POST /v1/events",
        "GET /status/x",
        "PUT /no",
    ] {
        for headers in [&[][..], &["Authorization: Bearer "], &[&token[..token.len() - 1]]] {
            let (status, body) = port.ask(target, headers);
            assert_eq!(status, 401, "{target} {headers:?}");
            assert!(body.contains("unauthorized") && body.contains("hint"), "{body}");
        }
    }
    let (status, body) = port.ask("POST /v1/list-projects", &[&token]);
    assert!(status == 200 && body.contains("shop"), "{status} {body}");
    assert_eq!(port.ask("GET /no", &[&token]).0, 404);
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let world = World::running();
    let (port, token) = (Port::of(&world), authorization(&world));
    for foreign in [
        "Host: other.example",
        "Host: 127.0.0.1.other.example",
        "Origin: http://other.example",
        "Origin: http://127.0.0.1:1",
        "Origin: null",
    ] {
        for target in ["GET /status", "GET /v1/status"] {
            assert_eq!(port.ask(target, &[&token, foreign]).0, 403, "{foreign}");
        }
    }
    let own_origin = format!("Origin: http://{}", port.0);
    assert_eq!(port.ask("GET /v1/status", &[&token, &own_origin]).0, 200);
}

#[test]
fn the_port_can_be_turned_off() {
    let world = World::new().with_env("CONTEXTMANAGER_HTTP", "off");
    world.start_daemon();
    let status = world.status();
    assert!(status["http"].is_null() && status["lastError"].is_null(), "{status}");
}
