//! `/status`: text for curl, HTML for a browser, JSON on request.

use askama::Template;
use axum::Json;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_SECURITY_POLICY, VARY};
use axum::response::{Html, IntoResponse, Response};
use ctxmgr_core::api::Health;
use ctxmgr_core::{Error, time};

use crate::error::Result;

#[derive(Template)]
#[template(path = "status.html")]
struct Page<'a> {
    rows: &'a [(&'static str, String)],
}

/// Renders the health in the form that the `Accept` header asks for.
pub fn render(health: &Health, headers: &HeaderMap) -> Result<Response> {
    let accept = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let rows = &[
        ("version", health.version.clone()),
        ("uptime", time::span(health.uptime_seconds as i64 * 1000)),
        ("projects", health.counts.projects.to_string()),
        ("sessions", health.counts.sessions.to_string()),
        ("events", health.counts.events.to_string()),
        ("memories", health.counts.memories.to_string()),
        ("backlog", health.backlog.to_string()),
        ("last event", health.last_event_at.map_or("none".to_owned(), time::ago)),
        ("set aside", health.set_aside.to_string()),
        ("last error", health.last_error_kind.map_or("none".to_owned(), |kind| kind.to_string())),
    ];
    let body = if accept.contains("text/html") {
        Html(Page { rows }.render().map_err(Error::internal)?).into_response()
    } else if accept.contains("application/json") {
        Json(health).into_response()
    } else {
        let lines: String = rows.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        format!("ContextManager\n{lines}").into_response()
    };
    let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
    let headers =
        [(CONTENT_SECURITY_POLICY, policy), (CACHE_CONTROL, "no-store"), (VARY, "Accept")];
    Ok((headers, body).into_response())
}
