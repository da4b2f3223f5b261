//! Defines the error that every program and operation reports.

use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// The class of an error, on which a program can act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    InvalidInput,
    TooLarge,
    NotFound,
    Conflict,
    Unauthorized,
    Forbidden,
    Config,
    /// Nothing listens on the socket, so the request was not sent.
    DaemonDown,
    /// The request may or may not have been carried out.
    NoAnswer,
    Storage,
    NewerDatabase,
    Io,
    /// A language model could not be asked, or its answer could not be used.
    Model,
    /// The remote of sync could not be reached, or refused a transfer.
    Remote,
    #[serde(other)]
    Internal,
}

impl ErrorKind {
    /// Tells whether the request itself is at fault, so that sending it again cannot help.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::InvalidInput | Self::TooLarge | Self::NotFound | Self::Conflict)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A failure with advice on what to do next. It is the same in the CLI, MCP and HTTP.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: String,
}

impl Error {
    /// Makes an error. `message` says what went wrong, and `hint` what to do.
    pub fn new(kind: ErrorKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: hint.into() }
    }

    /// Makes the error for a request that is not valid.
    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message, hint)
    }

    /// Makes the error for something that does not exist.
    pub fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message, hint)
    }

    /// Makes the error for a bug of ours.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, cause.to_string(), "See the log that `ctxmgr status` names.")
    }

    /// Makes the error for a failed file operation. `action` completes "cannot …", as in
    /// `Error::io("read", path, &error)`.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self::new(
            ErrorKind::Io,
            format!("cannot {action} {}: {cause}", path.display()),
            "Check the path, its permissions and the free disk space.",
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.message.trim_end_matches('.'), self.hint)
    }
}

impl std::error::Error for Error {}
