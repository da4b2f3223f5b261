//! Authenticates requests on the TCP port, which any local user or web page can reach.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use ctxmgr_core::{Error, ErrorKind, Home, ids, text};
use subtle::ConstantTimeEq;

use crate::entry::app::App;
use crate::entry::dashboard::{self, Browser};
use crate::error::DaemonError;

/// These paths need no token or cookie. `/sign-in` checks a code of its own.
pub const OPEN_PATHS: [&str; 3] = ["/healthz", "/status", "/sign-in"];

/// Returns the stored token, or writes a new one if that is missing or too short.
pub fn token(home: &Home) -> ctxmgr_core::Result<String> {
    let stored = std::fs::read(home.token()).unwrap_or_default();
    let stored = text::decode(&stored).trim().to_owned();
    if stored.len() >= 32 {
        return Ok(stored);
    }
    new_token(home)
}

fn new_token(home: &Home) -> ctxmgr_core::Result<String> {
    let token = ids::random_hex(32);
    Home::write_file(&home.token(), &token)?;
    Ok(token)
}

/// Replaces the token and signs all browsers out. Another program that holds our port is sent the
/// cookie of any open page, and the token of any script.
pub fn revoke(app: &App) -> ctxmgr_core::Result<()> {
    new_token(&app.services.home)?;
    app.ops.sign_ins.sign_all_out()
}

/// Adds the layer that refuses a foreign Host or Origin, and a request without token or cookie.
pub fn protect(router: Router, app: &Arc<App>, token: String) -> Router {
    app.ops.sign_ins.set_root(&token);
    // The outer router has no routes, so the path can still be changed in the layer.
    Router::new().fallback_service(router).layer(from_fn_with_state((app.clone(), token), admit))
}

async fn admit(
    State((app, token)): State<(Arc<App>, String)>,
    mut request: Request,
    next: Next,
) -> Response {
    if !is_from_here(&request) {
        let message = "the request's Host or Origin is not this daemon";
        let hint = "Use the address in `ctxmgr status`.";
        return DaemonError(Error::new(ErrorKind::Forbidden, message, hint)).into_response();
    }
    let is_below_root = strip_root(&mut request, app.ops.sign_ins.root());
    let path = request.uri().path();
    if OPEN_PATHS.contains(&path) || has_token(&request, &token) {
        return next.run(request).await;
    }
    if is_below_root
        && !path.starts_with("/v1/")
        && let Some(browser) = Browser::of(&app, request.headers())
    {
        request.extensions_mut().insert(browser);
        return next.run(request).await;
    }
    let refusal = dashboard::signed_out(&app, request.headers()).unwrap_or_else(|| {
        let hint = "Send `Authorization: Bearer` with the `token` file from ContextManager's home. \
                    For a browser, run `ctxmgr dashboard`.";
        DaemonError(Error::new(ErrorKind::Unauthorized, "the token is missing or wrong", hint))
            .into_response()
    });
    ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}

/// Takes the dashboard's root off the request's path. Returns false if it does not start with that.
fn strip_root(request: &mut Request, root: &str) -> bool {
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    let parts = target.split_at_checked(root.len());
    let parts = parts.filter(|(start, _)| start.as_bytes().ct_eq(root.as_bytes()).into());
    let rest = parts.filter(|(_, rest)| rest.starts_with('/')).and_then(|(_, it)| it.parse().ok());
    rest.map(|rest| *request.uri_mut() = rest).is_some()
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn is_from_here(request: &Request) -> bool {
    let host = header(request, HOST).unwrap_or_default();
    let is_own_page = |origin: &str| origin.strip_prefix("http://") == Some(host);
    is_loopback(host) && header(request, ORIGIN).is_none_or(is_own_page)
}

fn has_token(request: &Request, token: &str) -> bool {
    let credentials = header(request, AUTHORIZATION).and_then(|value| value.split_once(' '));
    credentials.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}

/// Returns whether a host is `localhost` or a loopback address. A name that merely resolves to
/// loopback may be a web page's, through DNS rebinding.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
