//! What stands between the API and TCP, where any local user or web page can knock.

use std::net::IpAddr;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use ctxmgr_core::{Error, ErrorKind, Home, ids};
use subtle::ConstantTimeEq;

use crate::fault::Fault;

const OPEN_PATHS: [&str; 2] = ["/healthz", "/status"];

/// The stored token, or a new one if there is none worth the name.
pub fn token(home: &Home) -> ctxmgr_core::Result<String> {
    let stored = std::fs::read(home.token()).unwrap_or_default();
    let stored = ctxmgr_core::text::decode(&stored).trim().to_owned();
    if stored.len() >= 32 {
        return Ok(stored);
    }
    let token = ids::random_hex(32);
    Home::write_file(&home.token(), &token)?;
    Ok(token)
}

pub fn protect(router: Router, token: String) -> Router {
    router.layer(from_fn_with_state(token, admit))
}

async fn admit(State(token): State<String>, request: Request, next: Next) -> Response {
    match check(&request, &token) {
        Ok(()) => next.run(request).await,
        Err(error) => ([(WWW_AUTHENTICATE, "Bearer")], Fault(error)).into_response(),
    }
}

fn check(request: &Request, token: &str) -> ctxmgr_core::Result<()> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST).unwrap_or_default();
    let is_own_page = |origin: &str| origin.strip_prefix("http://") == Some(host);
    if !is_loopback(host) || !header(ORIGIN).is_none_or(is_own_page) {
        let message = "the request's Host or Origin is not this daemon";
        return Err(Error::new(
            ErrorKind::Forbidden,
            message,
            "Use the address in `ctxmgr status`.",
        ));
    }
    let credentials = header(AUTHORIZATION).and_then(|value| value.split_once(' '));
    let has_token = credentials.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    });
    if has_token || OPEN_PATHS.contains(&request.uri().path()) {
        return Ok(());
    }
    let hint = "Send `Authorization: Bearer` with the `token` file from ContextManager's home.";
    Err(Error::new(ErrorKind::Unauthorized, "the token is missing or wrong", hint))
}

/// A name that merely resolves to loopback may be a web page's, through DNS rebinding.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
