//! A blocking connection, for looking into a database or playing another program that uses it.

use std::path::Path;

use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Row, SqliteConnection};
use tokio::runtime::{Builder, Runtime};

use super::PATIENCE;

pub struct Database {
    runtime: Runtime,
    connection: Option<SqliteConnection>,
}

impl Database {
    /// Creates the file if need be.
    pub fn open(file: &Path) -> Self {
        Self::connect(SqliteConnectOptions::new().filename(file).create_if_missing(true))
    }

    pub fn read_only(file: &Path) -> Self {
        Self::connect(SqliteConnectOptions::new().filename(file).read_only(true))
    }

    fn connect(options: SqliteConnectOptions) -> Self {
        let runtime = Builder::new_current_thread().enable_time().build().unwrap();
        let connection = runtime.block_on(options.busy_timeout(PATIENCE).connect()).unwrap();
        Self { runtime, connection: Some(connection) }
    }

    /// Runs any work of sqlx on the connection.
    pub fn with<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut SqliteConnection) -> sqlx::Result<T>,
    ) -> T {
        self.runtime.block_on(work(self.connection.as_mut().unwrap())).unwrap()
    }

    /// Runs statements, and returns the first column of their rows as text.
    pub fn run(&mut self, sql: &str) -> Vec<String> {
        let rows = self.with(async |db| sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(db).await);
        rows.iter().map(|row: &SqliteRow| row.get_unchecked(0)).collect()
    }

    /// The number that a statement gives.
    pub fn number(&mut self, sql: &str) -> usize {
        self.run(sql)[0].parse().unwrap()
    }
}

impl Drop for Database {
    /// sqlx would close it only later, on its own thread.
    fn drop(&mut self) {
        self.runtime.block_on(self.connection.take().unwrap().close()).unwrap();
    }
}
