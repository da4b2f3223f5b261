//! The routes of the API, and the HTTP status of each kind of error.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use ctxmgr_core::api::{self, Call, DELIVERED_PATH, EVENTS_PATH, WAIT_PARAMETER};
use ctxmgr_core::client::Failure;
use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, ErrorKind, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::task::block_in_place;

use super::status_page;
use crate::entry::app::App;
use crate::entry::hooks::HookHandler;
use crate::error::{DaemonError, Result};
use crate::ops;

#[derive(Clone)]
struct Shared {
    app: Arc<App>,
    hooks: Arc<HookHandler>,
    /// Anyone may ask for the status page, and must not keep every reader of the store busy.
    status_lock: Arc<tokio::sync::Mutex<()>>,
}

/// Returns the routes that the socket and the port share.
pub fn router(app: Arc<App>) -> Router {
    let no_route = || async {
        DaemonError(Error::not_found(
            "there is no such route",
            "Operations are at POST /v1/<name>.",
        ))
    };
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/status", get(status))
        .route("/v1/status", get(full_status).post(full_status))
        .route(EVENTS_PATH, post(event))
        .route(DELIVERED_PATH, post(delivered))
        .route("/v1/{operation}", post(operation))
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .with_state(Shared {
            hooks: Arc::new(HookHandler::new(app.clone())),
            status_lock: Arc::default(),
            app,
        })
}

async fn parse<T: DeserializeOwned>(body: Body) -> Result<T> {
    let bytes = axum::body::to_bytes(body, REQUEST_BYTES).await.map_err(Error::internal)?;
    let parse = || text::parse_json(if bytes.is_empty() { b"{}" } else { &bytes });
    // Other requests must not wait while a large one is parsed.
    let value =
        if bytes.len() > super::body::SMALL_BYTES { block_in_place(parse) } else { parse() };
    let value = value.map_err(|error| {
        Error::invalid(format!("the request is not valid JSON: {error}"), "Correct it.")
    })?;
    Ok(api::from_json(&value)?)
}

fn respond(app: &App, outcome: Result<impl Serialize>) -> Response {
    outcome.inspect_err(|error| app.services.report(error)).map(Json).into_response()
}

async fn status(State(shared): State<Shared>, headers: HeaderMap) -> Result<Response> {
    let _guard = shared.status_lock.lock().await;
    status_page::render(&ops::system::health(&shared.app.ops).await?, &headers)
}

async fn full_status(State(shared): State<Shared>) -> Response {
    respond(&shared.app, ops::system::status(&shared.app.ops).await)
}

async fn event(State(shared): State<Shared>, RawQuery(query): RawQuery, body: Body) -> Response {
    let mut fields = form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes());
    let wait = fields.find(|(name, _)| name == WAIT_PARAMETER).and_then(|(_, it)| it.parse().ok());
    let wait = wait.map(Duration::from_millis);
    respond(&shared.app, async { shared.hooks.capture(parse(body).await?, wait).await }.await)
}

async fn delivered(State(shared): State<Shared>, body: Body) -> Response {
    let confirmed = async { shared.hooks.confirm(&parse(body).await?).await }.await;
    respond(&shared.app, confirmed.map(|()| json!({})))
}

async fn operation(
    State(shared): State<Shared>,
    Path(operation): Path<String>,
    body: Body,
) -> Response {
    let run = async { shared.app.ops.run(Call { operation, ..parse(body).await? }).await };
    respond(&shared.app, run.await)
}

impl IntoResponse for DaemonError {
    fn into_response(self) -> Response {
        let status = match self.0.kind {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Model | ErrorKind::Remote => StatusCode::BAD_GATEWAY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(Failure { error: self.0 })).into_response()
    }
}
