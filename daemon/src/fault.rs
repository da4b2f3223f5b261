use ctxmgr_core::{Error, ErrorKind};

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
