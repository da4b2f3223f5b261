//! One request to the dashboard: its fields, the operations it runs, and how it is answered.

use std::str::FromStr;
use std::sync::Arc;

use askama::Template;
use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::Method;
use axum::http::header::ACCEPT;
use axum::response::{Html, IntoResponse, Redirect, Response};
use ctxmgr_core::api::*;
use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, ErrorKind};
use serde_json::json;

use super::Browser;
use super::show::{Number, address};
use crate::entry::app::App;
use crate::error::DaemonError;

pub type Outcome<T = Response> = Result<T, Refusal>;

pub struct PageRequest {
    pub app: Arc<App>,
    path: String,
    query: Vec<(String, String)>,
    form: Vec<(String, String)>,
    form_token: String,
    /// The script asks for JSON, so that a form keeps what was typed when it is refused.
    wants_json: bool,
}

fn fields(encoded: &[u8]) -> Vec<(String, String)> {
    let field = |(name, value): (String, String)| (name, value.replace("\r\n", "\n"));
    form_urlencoded::parse(encoded).into_owned().map(field).collect()
}

impl FromRequest<Arc<App>> for PageRequest {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Outcome<Self> {
        let (head, body) = request.into_parts();
        // Without one, the request came with the API's token.
        let browser = head.extensions.get::<Browser>();
        let mut visit = Self {
            app: app.clone(),
            path: head.uri.path().to_owned(),
            query: fields(head.uri.query().unwrap_or_default().as_bytes()),
            form: Vec::new(),
            form_token: browser.map(|browser| browser.form_token.clone()).unwrap_or_default(),
            wants_json: head.headers.get(ACCEPT).is_some_and(|accept| accept == "application/json"),
        };
        if head.method == Method::POST {
            let too_large = |_| {
                let message = "the form is incomplete or larger than 16 MiB";
                visit.fail(Error::new(ErrorKind::TooLarge, message, "Shorten it."))
            };
            visit.form =
                fields(&axum::body::to_bytes(body, REQUEST_BYTES).await.map_err(too_large)?);
            if browser.is_some_and(|browser| !browser.wrote(visit.text("csrf"))) {
                let message = "this form is not from a page of the current sign-in";
                return Err(visit.fail(Error::new(
                    ErrorKind::Forbidden,
                    message,
                    "Reload the page.",
                )));
            }
        }
        Ok(visit)
    }
}

impl PageRequest {
    /// Every value of a field, the form's before the address's.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let fields = self.form.iter().chain(&self.query);
        fields.filter(move |field| field.0 == name).map(|field| field.1.as_str())
    }

    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Also when it is empty, which clears what it stands for.
    pub fn sent(&self, name: &str) -> Option<String> {
        self.all(name).next().map(str::to_owned)
    }

    pub fn filled(&self, name: &str) -> Option<String> {
        self.sent(name).filter(|value| !value.trim().is_empty())
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name).parse().ok()
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.text(name) == value
    }

    /// The ticked rows, of which an action needs one.
    pub fn ids(&self) -> Outcome<Vec<String>> {
        match self.all("id").map(str::to_owned).collect::<Vec<_>>() {
            ids if ids.is_empty() => Err(self.refuse("nothing is ticked", "Tick a row first.")),
            ids => Ok(ids),
        }
    }

    /// The project that the page is about; all of them without one.
    pub fn project(&self) -> Option<String> {
        self.filled("project")
    }

    pub async fn run<O: Operation>(&self, operation: &O) -> Outcome<O::Output> {
        self.attempt(operation).await.map_err(|fault| {
            self.app.services.report(&fault);
            self.fail(fault.0)
        })
    }

    pub async fn attempt<O: Operation>(&self, operation: &O) -> crate::error::Result<O::Output> {
        let caller = Caller { origin: "dashboard".to_owned(), ..Caller::default() };
        let call = Call::new(O::NAME, caller, serde_json::to_value(operation)?);
        Ok(serde_json::from_value(self.app.ops.run(call).await?)?)
    }

    pub fn fail(&self, error: Error) -> Refusal {
        Refusal { error, as_json: self.wants_json }
    }

    pub fn refuse(&self, message: &str, hint: &str) -> Refusal {
        self.fail(Error::invalid(message, hint))
    }

    pub fn unknown_action(&self) -> Refusal {
        self.refuse("the form names no action of this page", "Reload the page.")
    }

    /// Ends an action on the page that it came from.
    pub fn done(&self, notice: &str) -> Response {
        if self.wants_json {
            return Json(json!({"notice": notice})).into_response();
        }
        Redirect::to(&self.link(&self.path, &[])).into_response()
    }

    pub fn done_at(&self, to: &str, notice: &str) -> Response {
        if self.wants_json {
            return Json(json!({"notice": notice, "to": to})).into_response();
        }
        Redirect::to(to).into_response()
    }

    /// Has the script ask, and on a `yes` send the form again with these fields.
    pub fn ask(&self, question: &str, yes: &str, fields: serde_json::Value) -> Option<Response> {
        let asking = json!({"question": question, "yes": yes, "fields": fields});
        self.wants_json.then(|| Json(asking).into_response())
    }

    /// To another page, about the same project.
    pub fn link(&self, path: &str, fields: &[(&str, &str)]) -> String {
        address(path, fields.iter().copied().chain([("project", self.text("project"))]))
    }

    pub fn to(&self, path: &str) -> String {
        self.link(path, &[])
    }

    pub fn to_item(&self, path: &str, id: impl AsRef<str>) -> String {
        self.link(path, &[("id", id.as_ref())])
    }

    /// To the start of this page with one field changed.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        let others = self.query.iter().filter(|field| field.0 != name && field.0 != "offset");
        let others = others.map(|(name, value)| (name.as_str(), value.as_str()));
        address(&self.path, others.chain([(name, value.to_string().as_str())]))
    }

    /// Like [`Self::with`], but takes the value away if the page has it.
    pub fn toggled(&self, name: &str, value: impl AsRef<str>) -> String {
        self.with(name, if self.is(name, value.as_ref()) { "" } else { value.as_ref() })
    }

    pub async fn shell(&self, section: &'static str) -> Outcome<Shell<'_>> {
        // Read first, so that whatever happens while the page is made counts as news.
        let version = *self.app.services.store.version.borrow();
        let mut projects = self.run(&ListProjects {}).await?.projects;
        projects.sort_by_key(|project| project.name.to_lowercase());
        let waiting =
            ListCandidates { project: self.project(), limit: Some(1), ..Default::default() };
        let candidates = self.run(&waiting).await?.total;
        Ok(Shell { visit: self, section, version, projects, candidates })
    }
}

/// What is around every page.
pub struct Shell<'a> {
    pub visit: &'a PageRequest,
    pub section: &'static str,
    pub version: u64,
    pub projects: Vec<ProjectSummary>,
    pub candidates: i64,
}

impl Shell<'_> {
    /// Each one's path, name and key.
    const SECTIONS: [(&'static str, &'static str, char); 7] = [
        ("/", "Overview", 'o'),
        ("/knowledge", "Knowledge", 'k'),
        ("/review", "Review", 'r'),
        ("/sessions", "Sessions", 's'),
        ("/agents", "Agents", 'a'),
        ("/context", "Context", 'c'),
        ("/settings", "Settings", ','),
    ];

    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &'static str, char)> {
        Self::SECTIONS.into_iter()
    }

    pub fn csrf(&self) -> &str {
        &self.visit.form_token
    }

    pub fn waiting(&self) -> String {
        if self.candidates == 0 { String::new() } else { self.candidates.grouped() }
    }

    pub fn is_chosen(&self, project: &ProjectSummary) -> bool {
        self.visit.is("project", &project.id) || self.visit.is("project", &project.name)
    }
}

pub fn page(template: impl Template) -> Outcome {
    let failed = |error| Refusal { error: Error::internal(error), as_json: false };
    Ok(Html(template.render().map_err(failed)?).into_response())
}

#[derive(Template)]
#[template(path = "dashboard/refusal.html")]
pub struct Refusal {
    error: Error,
    as_json: bool,
}

impl Refusal {
    /// For an action on several rows, of which some are done.
    pub fn after(mut self, done: usize) -> Self {
        if done > 0 {
            self.error.message = format!("{done} done, then {}", self.error.message);
        }
        self
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let json = DaemonError(self.error.clone()).into_response();
        if self.as_json { json } else { (json.status(), Html(self.to_string())).into_response() }
    }
}
