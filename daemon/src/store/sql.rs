//! A connection whose statements are prepared once, and whose rows come back as values.

use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, ToSql};
pub use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

const KEPT_STATEMENTS: usize = 128;

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
    Create,
}

/// Every call blocks; see [`crate::system::blocking`].
pub struct Db(Connection);

impl Db {
    /// `patience` is how long a statement waits for another program's lock.
    pub(super) fn open(file: &Path, access: Access, patience: Duration) -> Result<Self> {
        static SET_UP: Once = Once::new();
        SET_UP.call_once(stop_counting_memory);
        let flags = match access {
            Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE,
            Access::Create => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        };
        // SQLite would take a relative path that starts with `file:` for an address.
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        let connection =
            Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(patience)?;
        connection.set_prepared_statement_cache_capacity(KEPT_STATEMENTS);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
        // SQLite otherwise parses and plans most queries again whenever their values are bound.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON")?;
        Ok(Self(connection))
    }

    pub(crate) fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    pub(super) fn is_in_transaction(&self) -> bool {
        !self.0.is_autocommit()
    }

    /// Returns the number of rows changed.
    pub(crate) fn run(&mut self, sql: &str, values: impl Params) -> Result<u64> {
        Ok(self.0.prepare_cached(sql)?.execute(values)? as u64)
    }

    /// Returns the new row's id.
    pub(super) fn insert(&mut self, sql: &str, values: impl Params) -> Result<i64> {
        Ok(self.0.prepare_cached(sql)?.insert(values)?)
    }

    pub(crate) fn one<T: FromRow>(&mut self, sql: &str, values: impl Params) -> Result<T> {
        Ok(self.0.prepare_cached(sql)?.query_one(values, T::from_row)?)
    }

    pub(super) fn first<T: FromRow>(
        &mut self,
        sql: &str,
        values: impl Params,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(values, T::from_row).optional()?)
    }

    pub(crate) fn all<T: FromRow>(&mut self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        Ok(statement.query_map(values, T::from_row)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Hands over the rows one by one, until `take` answers false.
    pub(super) fn each<T: FromRow>(
        &mut self,
        sql: &str,
        values: impl Params,
        mut take: impl FnMut(T) -> bool,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()?
            && take(T::from_row(row)?)
        {}
        Ok(())
    }

    /// All that is read through the result is as of one moment.
    pub fn snapshot(&mut self) -> Result<Snapshot<'_>> {
        self.run("SAVEPOINT snapshot", [])?;
        Ok(Snapshot(self))
    }
}

/// SQLite otherwise takes a lock around every allocation, for a figure that nobody reads.
fn stop_counting_memory() {
    // SAFETY: every connection is opened after this has returned, and the option takes one int.
    #[allow(unsafe_code)]
    unsafe {
        rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0);
    }
}

pub trait FromRow: Sized {
    fn from_row(row: &Row) -> rusqlite::Result<Self>;
}

macro_rules! from_first_column {
    ($(<$($generic:ident: $bound:ident)?> $type:ty),+) => {$(
        impl<$($generic: $bound)?> FromRow for $type {
            fn from_row(row: &Row) -> rusqlite::Result<Self> {
                row.get(0)
            }
        }
    )+};
}
from_first_column!(
    <> bool, <> i64, <> u32, <> u64, <> String, <> Vec<u8>,
    <T: FromSql> Option<T>, <T: DeserializeOwned> Json<T>
);

macro_rules! from_leading_columns {
    ($(($($type:ident $at:literal),+))+) => {$(
        impl<$($type: FromSql),+> FromRow for ($($type,)+) {
            fn from_row(row: &Row) -> rusqlite::Result<Self> {
                Ok(($(row.get($at)?,)+))
            }
        }
    )+};
}
from_leading_columns! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// Reads a struct from the columns that are named like its fields. A field `as json` is parsed,
/// and one `as flatten` is read from the same row.
macro_rules! columns {
    ($type:ty: $($field:ident $(as $how:ident)?),+) => {
        impl $crate::store::sql::FromRow for $type {
            fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
                let mut next = 0;
                Ok(Self { $($field: columns!(@read row next $field $($how)?)),+ })
            }
        }
    };
    (@read $row:ident $next:ident $field:ident) => {
        $crate::store::sql::named($row, stringify!($field), &mut $next)?
    };
    (@read $row:ident $next:ident $field:ident json) => {
        $crate::store::sql::named::<$crate::store::sql::Json<_>>($row, stringify!($field), &mut $next)?.0
    };
    (@read $row:ident $next:ident $field:ident flatten) => {
        $crate::store::sql::FromRow::from_row($row)?
    };
}
pub(super) use columns;

/// Tries the `next` column before searching, since fields mostly come in the order of the columns.
pub fn named<T: FromSql>(row: &Row, name: &str, next: &mut usize) -> rusqlite::Result<T> {
    let statement = row.as_ref();
    let is_next = statement.column_name(*next).is_ok_and(|found| found == name);
    let at = if is_next { *next } else { statement.column_index(name)? };
    *next = at + 1;
    row.get(at)
}

/// A value that is stored as JSON text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.to_sql(place)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map(Json).map_err(FromSqlError::other)
    }
}

/// A connection within a read transaction.
pub struct Snapshot<'a>(&'a mut Db);

impl std::ops::Deref for Snapshot<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.0
    }
}

impl std::ops::DerefMut for Snapshot<'_> {
    fn deref_mut(&mut self) -> &mut Db {
        self.0
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        if let Err(fault) = self.0.run("RELEASE snapshot", []) {
            tracing::warn!("cannot end a read: {}", fault.0.message);
        }
    }
}
