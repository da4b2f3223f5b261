//! The arguments of a tool that routes to several operations, read forgivingly.

use std::str::FromStr;

use serde_json::{Map, Value};

use super::{Effect, Request};
use crate::api::{Operation, lenient};
use crate::{Error, Result};

pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn request<O: Operation>(&self, effect: Effect, mut args: Value) -> Result<Request> {
        args["project"] = self.get("project").cloned().into();
        if let Some(fields) = args.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Request::of::<O>(effect, args)
    }

    /// Some models fill every field of a wide schema, so an empty text counts as left out.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let mut given = self.0.iter().filter(|(_, value)| !value.is_null() && **value != "");
        given.find(|(key, _)| same_name(key, name)).map(|(_, value)| value)
    }

    pub fn word<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.get(name).map(|value| {
            let word = value.as_str().ok_or_else(|| bad_field(name, "expected text"))?;
            word.parse().map_err(|error| bad_field(name, error))
        });
        parsed.transpose()
    }

    /// A list of ids or kinds, which may be one text with commas.
    pub fn words(&self, name: &str) -> Result<Vec<String>> {
        let given = lenient::list(self.get(name).unwrap_or(&Value::Null));
        let given = given.map_err(|error| bad_field(name, error))?;
        let words = given.iter().flat_map(|text| text.split(',')).map(str::trim);
        Ok(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    pub fn pick(&self, names: &[&str]) -> Value {
        names.iter().map(|name| (*name, self.get(name).cloned())).collect()
    }
}

pub fn same_name(given: &str, known: &str) -> bool {
    given.replace('_', "").eq_ignore_ascii_case(known)
}

pub fn bad_field(name: &str, cause: impl ToString) -> Error {
    let cause = crate::text::truncate(&cause.to_string(), 300);
    Error::invalid(format!("{name}: {cause}"), "Correct that field and try again.")
}
