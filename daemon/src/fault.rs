use std::panic::AssertUnwindSafe;

use ctxmgr_core::{Error, ErrorKind};
use futures_util::FutureExt;

pub type Result<T> = std::result::Result<T, Fault>;

/// The shared error, wrapped so that `?` can convert the daemon's own libraries' errors.
#[derive(Clone, Debug)]
pub struct Fault(pub Error);

impl Fault {
    /// The same input may well succeed later.
    pub fn is_passing(&self) -> bool {
        self.0.kind == ErrorKind::Storage
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self(Error::internal(error))
    }
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        let broke_constraint =
            error.as_database_error().is_some_and(|e| e.kind() != sqlx::error::ErrorKind::Other);
        if broke_constraint || matches!(error, sqlx::Error::ColumnDecode { .. }) {
            return Self(Error::internal(error));
        }
        let cause = error.as_database_error().map_or(error.to_string(), |e| e.message().to_owned());
        Self(Error::new(
            ErrorKind::Storage,
            format!("the database failed: {cause}"),
            "Check the free disk space and that no other program has it open.",
        ))
    }
}

/// Turns a panic into a fault, so that one input that meets a bug is set aside instead of ending
/// the daemon at every start.
pub async fn contained<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(Error::internal("this input made the daemon panic").into()))
}

#[tokio::test]
async fn a_panic_becomes_a_fault_that_is_not_retried() {
    let fault = contained::<()>(async { panic!("a bug") }).await.unwrap_err();
    assert!(!fault.is_passing());
    assert_eq!(contained(async { Ok(7) }).await.unwrap(), 7);
}
