//! The web dashboard. Each page is rendered here from the operations that the CLI uses; the
//! script in `assets/` only keeps it current and sends its forms.

mod agents;
mod browser;
mod chart;
mod context;
mod knowledge;
mod markdown;
mod memory;
mod overview;
mod request;
mod review;
mod rules;
mod session;
mod sessions;
mod settings;
mod show;
mod undo;
mod work;

use std::sync::Arc;

use axum::http::HeaderValue;
use axum::http::header::*;
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use ctxmgr_core::api::AwaitChange;

use super::app::App;
pub use browser::{Browser, signed_out};
use request::{Outcome, PageRequest};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Makes the route of a file in `assets/`, which is compiled into the program.
macro_rules! asset {
    ($name:literal, $kind:literal) => {{
        let headers = [(CONTENT_TYPE, concat!($kind, "; charset=utf-8"))];
        let text = include_str!(concat!("../../../assets/", $name));
        Router::new().route(concat!("/assets/", $name), get((headers, text)))
    }};
}

/// Returns the routes of all pages and assets, which answer with strict security headers.
pub fn router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/", get(overview::page))
        .route("/knowledge", get(knowledge::page).post(knowledge::act))
        .route("/knowledge/new", get(memory::blank).post(memory::create))
        .route("/knowledge/memory", get(memory::page).post(memory::change))
        .route("/knowledge/edit", get(memory::editor))
        .route("/knowledge/preview", post(preview))
        .route("/undo", get(undo::leave).post(undo::act))
        .route("/rules", get(rules::page).post(rules::act))
        .route("/review", get(review::page).post(review::act))
        .route("/review/candidate", get(review::candidate))
        .route("/sessions", get(sessions::page).post(sessions::act))
        .route("/sessions/session", get(session::page))
        .route("/sessions/forget", get(session::forget_page).post(session::forget))
        .route("/agents", get(agents::page).post(agents::send))
        .route("/context", get(context::page).post(context::save))
        .route("/context/preview", post(context::preview))
        .route("/settings", get(settings::page).post(settings::save))
        .route("/sign-in", get(browser::sign_in))
        .route("/sign-out", post(browser::sign_out))
        .route("/live", get(live))
        .merge(asset!("app.css", "text/css"))
        .merge(asset!("app.js", "text/javascript"))
        .merge(asset!("forms.js", "text/javascript"))
        .merge(asset!("keys.js", "text/javascript"))
        .merge(asset!("live.js", "text/javascript"))
        .merge(asset!("menus.js", "text/javascript"))
        .merge(asset!("notice.js", "text/javascript"))
        .merge(asset!("theme.js", "text/javascript"))
        .merge(asset!("icon.svg", "image/svg+xml"))
        .layer(map_response(harden))
        .with_state(app.clone())
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With `no-referrer` a form's Origin would be `null`.
        (REFERRER_POLICY, "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn preview(request: PageRequest) -> Html<String> {
    Html(markdown::html(request.text("content")))
}

async fn live(request: PageRequest) -> Outcome {
    let version = request.run(&AwaitChange { version: request.parsed("version") }).await?;
    Ok(Json(version).into_response())
}
