//! Connecting with sqlx, and short forms of its queries.
//!
//! Every statement crosses to the connection's own thread and back, which costs more than most of
//! them take to run. Code that handles many rows therefore reads and writes them in sets.

use std::path::Path;
use std::time::Duration;

use futures_util::TryStreamExt;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteQueryResult, SqliteRow};
use sqlx::{
    ConnectOptions, Connection, Executor, FromRow, QueryBuilder, SqlStr, Sqlite, Transaction,
    query_as_with, query_with,
};

use crate::error::Result;

/// A connection to a database.
pub type Db = sqlx::SqliteConnection;

const KEPT_STATEMENTS: usize = 192;
/// An insertion of more rows than this is too rare to be kept as a prepared statement.
const KEPT_ROW_COUNTS: usize = 16;

/// What a connection may do with its file.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Create,
}

/// Returns the options of every connection. `timeout` is how long it waits for another program's
/// lock.
pub fn options(file: &Path, access: Access, timeout: Duration) -> SqliteConnectOptions {
    // A `file:` URI can hold a path that is not Unicode.
    let path = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    SqliteConnectOptions::new()
        .filename(format!("file:{path}"))
        .read_only(access == Access::Read)
        .create_if_missing(access == Access::Create)
        .busy_timeout(timeout)
        .statement_cache_capacity(KEPT_STATEMENTS)
        .pragma("temp_store", "MEMORY")
        .pragma("secure_delete", "ON")
        // On macOS an ordinary sync leaves the data in the drive's cache.
        .pragma("fullfsync", "ON")
        .disable_statement_logging()
}

/// Opens one connection. Dropping it closes it only later, on its own thread.
pub async fn connect(file: &Path, access: Access, timeout: Duration) -> Result<Db> {
    Ok(options(file, access, timeout).connect().await?)
}

/// Closes a connection at once, so that its file can be moved, and passes on what was done with it.
pub async fn close_after<T>(outcome: Result<T>, db: Db) -> Result<T> {
    let closed = db.close().await;
    outcome.and_then(|value| Ok(closed.map(|()| value)?))
}

/// Begins a read transaction: all that is read through the result is as of one moment.
pub async fn snapshot(db: &mut Db) -> Result<Transaction<'_, Sqlite>> {
    Ok(db.begin().await?)
}

/// Encodes the values for a statement's parameters, in order. If one cannot be encoded, the calling
/// function returns the error.
macro_rules! params {
    ($($value:expr),* $(,)?) => {{
        #[allow(unused_mut)]
        let mut values = sqlx::sqlite::SqliteArguments::default();
        $(sqlx::Arguments::add(&mut values, &$value).map_err(sqlx::Error::Encode)?;)*
        values
    }};
}
pub(crate) use params;

/// A type that sqlx can make of a row.
pub trait Record: for<'r> FromRow<'r, SqliteRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, SqliteRow> + Send + Unpin> Record for T {}

/// The ways in which the store runs a statement.
pub trait Queries {
    /// Returns the connection on which the statements run.
    fn db(&mut self) -> &mut Db;

    /// Runs statements that have no parameters.
    async fn script(&mut self, sql: &'static str) -> Result<()> {
        Ok(self.db().execute(sqlx::raw_sql(sql)).await.map(drop)?)
    }

    /// Runs a statement, and returns the number of rows changed.
    async fn run(&mut self, sql: &'static str, values: SqliteArguments) -> Result<u64> {
        Ok(query_with(sql, values).execute(self.db()).await?.rows_affected())
    }

    /// Runs an `INSERT` that was built for this many rows.
    async fn insert_rows(
        &mut self,
        mut sql: QueryBuilder<Sqlite>,
        rows: usize,
    ) -> Result<SqliteQueryResult> {
        Ok(sql.build().persistent(rows <= KEPT_ROW_COUNTS).execute(self.db()).await?)
    }

    /// Returns the first row, if there is one.
    async fn first<T: Record>(
        &mut self,
        sql: &'static str,
        values: SqliteArguments,
    ) -> Result<Option<T>> {
        Ok(query_as_with(sql, values).fetch_optional(self.db()).await?)
    }

    /// Returns all rows.
    async fn all<T: Record>(
        &mut self,
        sql: &'static str,
        values: SqliteArguments,
    ) -> Result<Vec<T>> {
        Ok(query_as_with(sql, values).fetch_all(self.db()).await?)
    }

    /// Returns the first column of the first row, and fails if there is no row.
    async fn value<T>(&mut self, sql: &'static str, values: SqliteArguments) -> Result<T>
    where
        (T,): Record,
    {
        Ok(self.first(sql, values).await?.ok_or(sqlx::Error::RowNotFound).map(|(value,)| value)?)
    }

    /// Returns the first column of all rows.
    async fn column<T>(&mut self, sql: &'static str, values: SqliteArguments) -> Result<Vec<T>>
    where
        (T,): Record,
    {
        Ok(self.all(sql, values).await?.into_iter().map(|(value,)| value).collect())
    }

    /// Hands over the rows one by one, until `take` answers false.
    async fn each<T: Record>(
        &mut self,
        sql: SqlStr,
        values: SqliteArguments,
        mut take: impl FnMut(T) -> bool,
    ) -> Result<()> {
        let mut rows = query_as_with(sql, values).fetch(self.db());
        while rows.try_next().await?.is_some_and(&mut take) {
            // The rows may come faster than they are taken, and other tasks must still run.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }
}

impl Queries for Db {
    fn db(&mut self) -> &mut Db {
        self
    }
}
