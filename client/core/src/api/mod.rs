//! Defines the operations that the daemon offers, as the types that cross the socket.

mod agents;
mod browse;
mod continuity;
mod dashboard;
mod folders;
mod forget;
mod hooks;
mod injections;
mod instructions;
mod knowledge;
mod learning;
pub mod lenient;
mod maintenance;
mod projects;
mod review;
mod rules;
mod search;
mod sessions;
mod staleness;
mod sync;
mod system;
mod tasks;
mod team;
mod transfer;
mod undo;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::redact::{Redact, Redactor};
use crate::{Error, ErrorKind, Result, ids, limits, time};
pub use {
    agents::*, browse::*, continuity::*, dashboard::*, folders::*, forget::*, hooks::*,
    injections::*, instructions::*, knowledge::*, learning::*, maintenance::*, projects::*,
    review::*, rules::*, search::*, sessions::*, staleness::*, sync::*, system::*, tasks::*,
    team::*, transfer::*, undo::*,
};

/// The arguments of an operation, which the daemon serves at `POST /v1/<NAME>`.
pub trait Operation: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Output: Serialize + DeserializeOwned;

    /// What can be refused without the database, and so also before queueing.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    fn from_args(args: &Value) -> Result<Self> {
        let operation: Self = from_json(args)?;
        operation.validate()?;
        Ok(operation)
    }
}

macro_rules! operation {
    ($type:ty, $name:literal -> $output:ty $(, |$this:ident| $validate:expr)?) => {
        impl $crate::api::Operation for $type {
            const NAME: &'static str = $name;
            type Output = $output;
            $(fn validate(&self) -> $crate::Result<()> {
                let $this = self;
                $validate
            })?
        }
    };
}
pub(crate) use operation;

/// Deserialises with an error that names the field at fault.
pub fn from_json<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let message = crate::text::truncate(&error.to_string(), 300);
        Error::invalid(message, "Correct that field and try again.")
    })
}

/// The sender of a call, who decides the default project and a memory's provenance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Caller {
    pub origin: String,
    pub session_id: Option<String>,
    pub cwd: Option<String>,
    /// The host's id for this tool call, which a hook has reported with the true session.
    pub call_id: Option<String>,
    /// For a host that has no such id: see [`crate::hosts::mcp::call_mark`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_mark: Option<String>,
    /// An agent has run the command line that makes this call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_agent_shell: bool,
}

/// One request for an operation. Its id makes a repeated write harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    #[serde(default)]
    pub operation: String,
    #[serde(default = "ids::ordered")]
    pub id: String,
    #[serde(default = "time::now")]
    pub at: i64,
    #[serde(default)]
    pub caller: Caller,
    #[serde(default = "no_args")]
    pub args: Value,
}

fn no_args() -> Value {
    Value::Object(Map::new())
}

impl Call {
    /// Makes a call with a new id and the current time.
    pub fn new(operation: &str, caller: Caller, args: Value) -> Self {
        Self { operation: operation.to_owned(), id: ids::ordered(), at: time::now(), caller, args }
    }

    /// Hides private words in the arguments that hold text.
    pub(crate) fn hide(&mut self, words: &crate::redact::PrivateWords) {
        let fields = self.args.as_object_mut().into_iter().flatten();
        for (_, field) in fields.filter(|(name, _)| !SELECTORS.contains(&name.as_str())) {
            crate::private::hide_in(field, words);
        }
    }
}

impl Redact for Call {
    fn redact(&mut self, redactor: &Redactor) {
        redact_fields(&mut self.args, redactor);
    }
}

/// Fields that pick things out. A user's pattern that matched one would misfile the rest.
const SELECTORS: [&str; 10] = [
    "id",
    "kind",
    "type",
    "project",
    "sessionId",
    "rootPaths",
    "cwd",
    "created",
    "updated",
    "after",
];

fn redact_fields(value: &mut Value, redactor: &Redactor) {
    let Value::Object(fields) = value else { return redactor.json(value) };
    for (name, field) in fields {
        match (name.as_str(), field) {
            ("records", Value::Array(records)) => {
                records.iter_mut().for_each(|record| redact_fields(record, redactor));
            }
            (name, _) if SELECTORS.contains(&name) => {}
            (_, field) => redactor.json(field),
        }
    }
}

/// Refuses a blank value, and names `field` in the error.
pub fn require(field: &str, value: &str) -> Result<()> {
    if value.trim().is_empty() {
        return Err(Error::invalid(format!("`{field}` is empty"), "Give it some text."));
    }
    Ok(())
}

/// Refuses a size above `limit`.
pub fn check_size(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit {
        let message = format!("{what} has {bytes} bytes, and the limit is {limit}");
        return Err(Error::new(ErrorKind::TooLarge, message, "Shorten it or split it up."));
    }
    Ok(())
}

/// Refuses a name or id that is not acceptable.
pub fn check_name(field: &str, name: &str) -> Result<()> {
    require(field, name)?;
    check_size(&format!("`{field}`"), name.len(), limits::NAME_BYTES)
}

fn check_limit(limit: Option<u32>, most: u32) -> Result<()> {
    if limit.is_some_and(|limit| !(1..=most).contains(&limit)) {
        return Err(Error::invalid("`limit` is out of range", format!("Give 1 to {most}.")));
    }
    Ok(())
}
