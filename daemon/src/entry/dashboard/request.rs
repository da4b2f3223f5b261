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

/// The result of a handler, whose error is shown to the user.
pub type Outcome<T = Response> = Result<T, Refusal>;

/// The fields of a request's address and form. Extracting it fails for a form that is too large or
/// lacks the browser's token.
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

/// Rewords a message that starts with the name of an operation's argument, which no page shows.
fn in_plain_words(message: &str) -> String {
    let named = message.strip_prefix('`').and_then(|rest| rest.split_once("` is "));
    let Some((name, fault)) = named else { return message.to_owned() };
    let subject = match name {
        "into" => "card to merge into",
        "words" => "rule's text",
        "what" => "decision",
        "why" => "reason",
        "sessionId" => "session",
        "toolName" => "tool",
        "content" | "title" | "message" | "pattern" | "project" | "name" | "folder" | "limit" => {
            name
        }
        _ => return message.to_owned(),
    };
    format!("the {subject} is {fault}")
}

impl FromRequest<Arc<App>> for PageRequest {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Outcome<Self> {
        let (head, body) = request.into_parts();
        // Without one, the request came with the API's token.
        let browser = head.extensions.get::<Browser>();
        let mut request = Self {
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
                request.fail(Error::new(ErrorKind::TooLarge, message, "Shorten it."))
            };
            request.form =
                fields(&axum::body::to_bytes(body, REQUEST_BYTES).await.map_err(too_large)?);
            if browser.is_some_and(|browser| !browser.wrote(request.text("csrf"))) {
                let message = "this form is not from a page of the current sign-in";
                return Err(request.fail(Error::new(
                    ErrorKind::Forbidden,
                    message,
                    "Reload the page.",
                )));
            }
        }
        Ok(request)
    }
}

impl PageRequest {
    /// Returns every value of a field, the form's before the address's.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let fields = self.form.iter().chain(&self.query);
        fields.filter(move |field| field.0 == name).map(|field| field.1.as_str())
    }

    /// Returns a field's first value, which is empty if the field is missing.
    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Returns a field if it was sent. An empty one counts, since it clears what it stands for.
    pub fn sent(&self, name: &str) -> Option<String> {
        self.all(name).next().map(str::to_owned)
    }

    /// Returns a field unless it is missing or blank.
    pub fn filled(&self, name: &str) -> Option<String> {
        self.sent(name).filter(|value| !value.trim().is_empty())
    }

    /// Returns a field's value unless it is missing or cannot be parsed.
    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name).parse().ok()
    }

    /// Returns whether a field has this value.
    pub fn is(&self, name: &str, value: &str) -> bool {
        self.text(name) == value
    }

    /// Returns the ids of the ticked rows, and fails if there are none.
    pub fn ids(&self) -> Outcome<Vec<String>> {
        match self.all("id").map(str::to_owned).collect::<Vec<_>>() {
            ids if ids.is_empty() => Err(self.refuse("nothing is ticked", "Tick a row first.")),
            ids => Ok(ids),
        }
    }

    /// Returns the project that the page is about, or `None` for all of them.
    pub fn project(&self) -> Option<String> {
        self.filled("project")
    }

    /// Runs an operation as the dashboard, and logs its error.
    pub async fn run<O: Operation>(&self, operation: &O) -> Outcome<O::Output> {
        self.attempt(operation).await.map_err(|error| {
            self.app.services.report(&error);
            self.fail(Error { message: in_plain_words(&error.0.message), ..error.0 })
        })
    }

    async fn attempt<O: Operation>(&self, operation: &O) -> crate::error::Result<O::Output> {
        let caller = Caller { origin: "dashboard".to_owned(), ..Caller::default() };
        let call = Call::new(O::NAME, caller, serde_json::to_value(operation)?);
        Ok(serde_json::from_value(self.app.ops.run(call).await?)?)
    }

    /// Wraps an error, to be answered as JSON or as a page.
    pub fn fail(&self, error: Error) -> Refusal {
        Refusal { error, as_json: self.wants_json, root: self.root().to_owned() }
    }

    /// Returns the refusal for invalid input.
    pub fn refuse(&self, message: &str, hint: &str) -> Refusal {
        self.fail(Error::invalid(message, hint))
    }

    /// Returns the refusal for a form whose action the page does not have.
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

    /// Ends an action on another page.
    pub fn done_at(&self, to: &str, notice: &str) -> Response {
        if self.wants_json {
            return Json(json!({"notice": notice, "to": to})).into_response();
        }
        Redirect::to(to).into_response()
    }

    /// Has the script ask a question, and on a `yes` send the form again with these fields. Returns
    /// `None` if the script did not send the form.
    pub fn ask(&self, question: &str, yes: &str, fields: serde_json::Value) -> Option<Response> {
        let asking = json!({"question": question, "yes": yes, "fields": fields});
        self.wants_json.then(|| Json(asking).into_response())
    }

    /// Returns the path below which all pages lie.
    pub fn root(&self) -> &str {
        self.app.ops.sign_ins.root()
    }

    /// Returns the address of another page about the same project, with these fields.
    pub fn link(&self, path: &str, fields: &[(&str, &str)]) -> String {
        address(
            &[self.root(), path].concat(),
            fields.iter().copied().chain([("project", self.text("project"))]),
        )
    }

    /// Like [`Self::link`], without fields.
    pub fn to(&self, path: &str) -> String {
        self.link(path, &[])
    }

    /// Like [`Self::link`], for the item with this id.
    pub fn to_item(&self, path: &str, id: impl AsRef<str>) -> String {
        self.link(path, &[("id", id.as_ref())])
    }

    /// Returns the address of this list's first page, with one field changed.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        let others = self.query.iter().filter(|field| field.0 != name && field.0 != "offset");
        let others = others.map(|(name, value)| (name.as_str(), value.as_str()));
        address(
            &[self.root(), &self.path].concat(),
            others.chain([(name, value.to_string().as_str())]),
        )
    }

    /// Like [`Self::with`], but takes the value away if the page has it.
    pub fn toggled(&self, name: &str, value: impl AsRef<str>) -> String {
        self.with(name, if self.is(name, value.as_ref()) { "" } else { value.as_ref() })
    }

    /// Reads what is shown around a page of this section.
    pub async fn shell(&self, section: &'static str) -> Outcome<Shell<'_>> {
        // This is read first, so that a change while the page is made causes a refresh.
        let version = *self.app.services.store.version.borrow();
        let mut projects = self.run(&ListProjects {}).await?.projects;
        projects.sort_by_key(|project| project.name.to_lowercase());
        let waiting =
            ListCandidates { project: self.project(), limit: Some(1), ..Default::default() };
        let candidates = self.run(&waiting).await?.total;
        Ok(Shell { request: self, section, version, projects, candidates })
    }
}

/// What is shown around every page: the navigation and the choice of project.
pub struct Shell<'a> {
    pub request: &'a PageRequest,
    /// The path of the section that the page belongs to.
    pub section: &'static str,
    /// The store's version before the page was made.
    pub version: u64,
    pub projects: Vec<ProjectSummary>,
    /// The number of candidates that wait for review.
    pub candidates: i64,
}

impl Shell<'_> {
    /// Each section's path, name and shortcut key.
    const SECTIONS: [(&'static str, &'static str, char); 8] = [
        ("/", "Overview", 'o'),
        ("/knowledge", "Knowledge", 'k'),
        ("/rules", "Rules", 'u'),
        ("/review", "Review", 'r'),
        ("/sessions", "Sessions", 's'),
        ("/agents", "Agents", 'a'),
        ("/context", "Context", 'c'),
        ("/settings", "Settings", ','),
    ];

    /// Returns each section's path, name and shortcut key.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &'static str, char)> {
        Self::SECTIONS.into_iter()
    }

    /// Returns the path below which all pages lie.
    pub fn root(&self) -> &str {
        self.request.root()
    }

    /// Returns the token that every form must carry.
    pub fn csrf(&self) -> &str {
        &self.request.form_token
    }

    /// Returns the number of candidates as text, which is empty if there are none.
    pub fn waiting(&self) -> String {
        if self.candidates == 0 { String::new() } else { self.candidates.grouped() }
    }

    /// Returns whether the page is about this project.
    pub fn is_chosen(&self, project: &ProjectSummary) -> bool {
        self.request.is("project", &project.id) || self.request.is("project", &project.name)
    }
}

/// Renders a template as the response.
pub fn render(template: impl Template) -> Outcome {
    let failed =
        |error| Refusal { error: Error::internal(error), as_json: false, root: String::new() };
    Ok(Html(template.render().map_err(failed)?).into_response())
}

/// An error, as a page or as JSON.
#[derive(Template)]
#[template(path = "dashboard/refusal.html")]
pub struct Refusal {
    error: Error,
    as_json: bool,
    root: String,
}

impl Refusal {
    /// Says how many parts of an action were done before the error.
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
