//! The daemon's error type.

use std::panic::AssertUnwindSafe;

use ctxmgr_core::{Error, ErrorKind, settings};
use futures_util::FutureExt;

/// The result of anything in the daemon that can fail.
pub type Result<T> = std::result::Result<T, DaemonError>;

/// The shared error, wrapped so that `?` can convert the daemon's own libraries' errors.
#[derive(Clone, Debug)]
pub struct DaemonError(pub Error);

/// The start of every message about a damaged database. The error's kind stays `Storage`, so that
/// every client queues its save.
pub const DAMAGE: &str = "the database is damaged: ";

const FORGOTTEN: &str = "this has been forgotten";

impl DaemonError {
    /// Makes the error for a damaged database, with a hint on how to repair it.
    pub fn damage(cause: &str) -> Self {
        let hint = "Run `ctxmgr doctor`, which shows how to repair or restore it.";
        Self(Error::new(ErrorKind::Storage, format!("{DAMAGE}{cause}"), hint))
    }

    /// Returns whether this error was made by [`Self::damage`].
    pub fn is_damage(&self) -> bool {
        self.0.message.starts_with(DAMAGE)
    }

    /// Makes the error with which the privacy gate refuses something that a person has had erased.
    pub fn forgotten() -> Self {
        Self(Error::new(ErrorKind::Conflict, FORGOTTEN, "Nothing was stored."))
    }

    /// Returns whether this is [`Self::forgotten`]. Such input is dropped, and never set aside.
    pub fn is_forgotten(&self) -> bool {
        self.0.message == FORGOTTEN
    }

    /// Returns whether the storage failed or capture is paused, so that the same input may succeed
    /// later.
    pub fn is_transient(&self) -> bool {
        self.0.kind == ErrorKind::Storage || settings::is_pause(&self.0)
    }
}

impl From<Error> for DaemonError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<serde_json::Error> for DaemonError {
    fn from(error: serde_json::Error) -> Self {
        Self(Error::internal(error))
    }
}

impl From<sqlx::Error> for DaemonError {
    fn from(error: sqlx::Error) -> Self {
        // SQLite's primary result codes.
        const CORRUPT: u8 = 11;
        const TOO_BIG: u8 = 18;
        const CONSTRAINT: u8 = 19;
        const NOT_A_DATABASE: u8 = 26;
        use sqlx::Error::*;
        let cause = match &error {
            Database(failure) => {
                let extended = failure.code().and_then(|code| code.parse::<u32>().ok());
                match extended.unwrap_or_default() as u8 {
                    CONSTRAINT | TOO_BIG => return Self(Error::internal(failure.message())),
                    CORRUPT | NOT_A_DATABASE => return Self::damage(failure.message()),
                    _ => failure.message().to_owned(),
                }
            }
            Io(_) | PoolTimedOut | PoolClosed | WorkerCrashed => error.to_string(),
            _ => return Self(Error::internal(error)),
        };
        Self(Error::new(
            ErrorKind::Storage,
            format!("the database failed: {cause}"),
            "Check the free disk space and that no other program has it open.",
        ))
    }
}

/// Runs `work` and turns a panic into an error, so that an input that triggers a bug is set aside
/// instead of ending the daemon at every start.
pub async fn catch_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(Error::internal("this input made the daemon panic").into()))
}

#[tokio::test]
async fn a_panic_becomes_an_error_that_is_not_retried() {
    let error = catch_panic::<()>(async { panic!("a bug") }).await.unwrap_err();
    assert!(!error.is_transient());
    assert_eq!(catch_panic(async { Ok(7) }).await.unwrap(), 7);
}
