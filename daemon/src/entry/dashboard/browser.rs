//! The cookie of a browser that has signed in.

use askama::Template;
use axum::http::header::*;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use ctxmgr_core::ids;
use subtle::ConstantTimeEq;

use super::request::{Outcome, PageRequest};
use crate::entry::app::App;
use crate::features::sign_in::COOKIE_LIFE;

/// A browser that has signed in.
#[derive(Clone)]
pub struct Browser {
    /// Every form carries this token, which only a page of ours can know.
    pub form_token: String,
}

impl Browser {
    /// Returns the browser whose valid cookie is in the headers, if there is one.
    pub fn of(app: &App, headers: &HeaderMap) -> Option<Self> {
        let prefix = format!("{}=", cookie_name(app));
        let lines = headers.get_all(COOKIE).into_iter().map(|line| line.as_bytes());
        // Other programs on this host leave cookies too, in any encoding.
        let pairs = lines.flat_map(|line| line.split(|byte| *byte == b';'));
        let mut values =
            pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(&prefix));
        let cookie = values.find(|cookie| app.ops.sign_ins.has_cookie(cookie))?;
        Some(Self { form_token: ids::digest(format!("form {cookie}")) })
    }

    /// Returns whether a form's token is this browser's.
    pub fn wrote(&self, form_token: &str) -> bool {
        form_token.as_bytes().ct_eq(self.form_token.as_bytes()).into()
    }
}

/// Returns a name with the port in it. Cookies ignore ports, and a demo may run beside the real
/// daemon.
fn cookie_name(app: &App) -> String {
    format!(
        "ctxmgr-{}",
        app.ops.sign_ins.url.get().and_then(|url| url.rsplit(':').next()).unwrap_or_default()
    )
}

fn cookie(app: &App, value: &str, seconds: i64) -> [(HeaderName, String); 1] {
    let (name, path) = (cookie_name(app), app.ops.sign_ins.root());
    [(
        SET_COOKIE,
        format!("{name}={value}; Path={path}/; Max-Age={seconds}; HttpOnly; SameSite=Strict"),
    )]
}

#[derive(Template)]
#[template(path = "dashboard/signed_out.html")]
struct SignedOut<'a> {
    heading: &'static str,
    nonce: &'a str,
    is_demo: bool,
}

/// Returns the signed-out page. It has its own styles, since the style sheet needs a sign-in too.
fn closed(app: &App, heading: &'static str) -> Response {
    let nonce = &ids::random_hex(16);
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; img-src data:; \
         frame-ancestors 'none'"
    );
    let page = Html(SignedOut { heading, nonce, is_demo: app.ops.sign_ins.is_demo() }.to_string());
    (StatusCode::UNAUTHORIZED, [(CONTENT_SECURITY_POLICY, policy)], page).into_response()
}

/// Returns the signed-out page if the request accepts HTML.
pub fn signed_out(app: &App, headers: &HeaderMap) -> Option<Response> {
    let accept = headers.get(ACCEPT)?.to_str().ok()?;
    accept.contains("text/html").then(|| closed(app, "You are not signed in"))
}

/// Exchanges a link's code for a cookie. A used or old code is refused.
pub async fn sign_in(headers: HeaderMap, request: PageRequest) -> Response {
    let Some(value) = request.app.ops.sign_ins.redeem(request.text("code")) else {
        return closed(&request.app, "This link has been used or is too old");
    };
    let overview = format!("{}/", request.root());
    let cookie = cookie(&request.app, &value, COOKIE_LIFE / 1000);
    // A redirect would still count as the other site's, and so go without the cookie.
    if headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site") {
        return (cookie, [(REFRESH, format!("0; url={overview}"))], Html("Signed in."))
            .into_response();
    }
    (cookie, Redirect::to(&overview)).into_response()
}

/// Signs all browsers out.
pub async fn sign_out(request: PageRequest) -> Outcome {
    request.app.ops.sign_ins.sign_all_out().map_err(|error| request.fail(error))?;
    Ok((cookie(&request.app, "", 0), request.done_at(&request.to("/"), "")).into_response())
}
