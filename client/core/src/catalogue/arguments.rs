//! Reads the arguments of a tool that routes to several operations.

use std::str::FromStr;

use serde_json::{Map, Value};

use super::{Effect, Request};
use crate::api::{Operation, lenient};
use crate::{Error, Result};

/// A tool call's arguments. Their names match in any letter case, with or without `_`.
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    /// Makes a checked request from `args` without its nulls, for the project that was given.
    pub fn request<O: Operation>(&self, effect: Effect, mut args: Value) -> Result<Request> {
        args["project"] = self.get("project").cloned().into();
        if let Some(fields) = args.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Request::of::<O>(effect, args)
    }

    /// Returns one argument. Some models fill every field of a wide schema, so an empty text counts
    /// as left out.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let mut given = self.0.iter().filter(|(_, value)| !value.is_null() && **value != "");
        given.find(|(key, _)| same_name(key, name)).map(|(_, value)| value)
    }

    /// Parses one argument from its text, and fails with the argument's name.
    pub fn word<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.get(name).map(|value| {
            let word = value.as_str().ok_or_else(|| bad_field(name, "expected text"))?;
            word.parse().map_err(|error| bad_field(name, error))
        });
        parsed.transpose()
    }

    /// Returns a list of ids or kinds, which may be given as one text with commas.
    pub fn words(&self, name: &str) -> Result<Vec<String>> {
        let given = lenient::list(self.get(name).unwrap_or(&Value::Null));
        let given = given.map_err(|error| bad_field(name, error))?;
        let words = given.iter().flat_map(|text| text.split(',')).map(str::trim);
        Ok(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    /// Returns an object of the named arguments, with null for those left out.
    pub fn pick(&self, names: &[&str]) -> Value {
        names.iter().map(|name| (*name, self.get(name).cloned())).collect()
    }
}

/// Compares two names, ignoring letter case and any `_` in `given`.
pub fn same_name(given: &str, known: &str) -> bool {
    given.replace('_', "").eq_ignore_ascii_case(known)
}

/// Makes the error for an argument with a wrong value.
pub fn bad_field(name: &str, cause: impl ToString) -> Error {
    let cause = crate::text::truncate(&cause.to_string(), 300);
    Error::invalid(format!("{name}: {cause}"), "Correct that field and try again.")
}
