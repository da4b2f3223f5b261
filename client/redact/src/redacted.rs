//! Defines the type that proves that a value has been redacted.

use std::ops::Deref;

use crate::Redactor;

/// A value that knows which of its parts hold text from outside.
pub trait Redact {
    fn redact(&mut self, redactor: &Redactor);
}

/// A value that has passed through [`Redactor::apply`] and has not changed since.
#[derive(Clone, Debug)]
pub struct Redacted<T>(T);

impl Redactor {
    /// Redacts a value. This is the only way to make a [`Redacted`].
    pub fn apply<T: Redact>(&self, mut value: T) -> Redacted<T> {
        value.redact(self);
        Redacted(value)
    }
}

impl<T> Redacted<T> {
    /// Returns the value, without the proof.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Redact for String {
    fn redact(&mut self, redactor: &Redactor) {
        *self = redactor.text(self);
    }
}

impl Redact for serde_json::Value {
    fn redact(&mut self, redactor: &Redactor) {
        redactor.json(self);
    }
}

impl<T: Redact> Redact for Option<T> {
    fn redact(&mut self, redactor: &Redactor) {
        if let Some(value) = self {
            value.redact(redactor);
        }
    }
}

impl<T: Redact> Redact for Vec<T> {
    fn redact(&mut self, redactor: &Redactor) {
        for value in self {
            value.redact(redactor);
        }
    }
}
