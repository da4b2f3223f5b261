use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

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
    #[serde(other)]
    Internal,
}

impl ErrorKind {
    /// Whether the request itself is at fault, so that sending it again cannot help.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::InvalidInput | Self::TooLarge | Self::NotFound | Self::Conflict)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What went wrong and what to do next, the same through every door.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: hint.into() }
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message, hint)
    }

    pub fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message, hint)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, cause.to_string(), "See the log that `ctxmgr status` names.")
    }

    /// `action` completes "cannot …", as in `Error::io("read", path, &error)`.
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
