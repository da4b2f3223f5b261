//! Reads a copy of another program's database, whatever its columns, and around any damage.

use std::path::Path;

use ctxmgr_core::api::ForeignRow;
use ctxmgr_core::text;
use serde_json::Value;
use sqlx::{AssertSqlSafe, SqlSafeStr};

use super::sql::{self, Access, Queries, params};
use super::{Db, LOCK_TIMEOUT};
use crate::error::{DAMAGE, DaemonError, Result};

type Take<'a> = dyn FnMut(ForeignRow) -> Result<()> + Send + 'a;

/// Gives each row of the tables to `take`, and reports damage as a row too. A table is written as
/// `name` or `name:column,column`, and one that is missing has no rows. Fails if the file is no
/// database, or if `take` fails.
pub async fn read(copy: &Path, tables: &[String], take: &mut Take<'_>) -> Result<()> {
    let mut db = sql::connect(copy, Access::Write, LOCK_TIMEOUT).await.map_err(unreadable)?;
    let outcome = read_tables(&mut db, tables, take).await;
    sql::close_after(outcome, db).await
}

async fn read_tables(db: &mut Db, tables: &[String], take: &mut Take<'_>) -> Result<()> {
    // With this, a file that is cut short is read as far as it goes.
    db.script("PRAGMA writable_schema = ON").await.map_err(unreadable)?;
    if let Err(error) = db.script("SELECT sum(length(sql)) FROM sqlite_schema").await {
        let damage = format!("damaged, so whole tables may be missing: {}", cause(&error));
        take(ForeignRow { table: "sqlite_schema".into(), row: Value::Null, damage: Some(damage) })?;
    }
    for table in tables {
        let (table, wanted) = table.split_once(':').unwrap_or((table, ""));
        let sql = "SELECT name FROM pragma_table_info(?)";
        let mut columns: Vec<String> = db.column(sql, params![table]).await.map_err(unreadable)?;
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        columns.retain(|name| {
            is_plain(name) && (wanted.is_empty() || wanted.split(',').any(|w| w == name))
        });
        if !columns.is_empty() && is_plain(table) {
            read_table(db, table, &columns, take).await?;
        }
    }
    Ok(())
}

fn cause(error: &DaemonError) -> String {
    error.0.message.replacen(DAMAGE, "", 1)
}

fn unreadable(error: DaemonError) -> DaemonError {
    let message = format!("the source database cannot be read: {}", cause(&error));
    ctxmgr_core::Error::invalid(message, "Import a backup of it.").into()
}

/// Reads a table from its start up to any damage, and then from its end back to the damage.
async fn read_table(
    db: &mut Db,
    table: &str,
    columns: &[String],
    take: &mut Take<'_>,
) -> Result<()> {
    let pair = |name| {
        format!("'{name}', iif(typeof(\"{name}\") = 'blob', CAST(\"{name}\" AS TEXT), \"{name}\")")
    };
    let object = columns.iter().map(pair).collect::<Vec<_>>().join(", ");
    let (mut reached, mut damage) = ([None::<i64>; 2], None);
    for (end, order) in ["ASC", "DESC"].into_iter().enumerate() {
        let sql = format!(
            "SELECT rowid, CAST(json_object({object}) AS BLOB) FROM \"{table}\"
             ORDER BY rowid {order}"
        );
        let mut refusal = Ok(());
        let take_row = |(id, fields): (i64, Vec<u8>)| {
            if end == 1 && Some(id) <= reached[0] {
                return false;
            }
            reached[end] = Some(id);
            refusal = (text::parse_json(&fields).map_err(DaemonError::from))
                .and_then(|row| take(ForeignRow { table: table.into(), row, damage: None }));
            refusal.is_ok()
        };
        let read = db.each(AssertSqlSafe(sql).into_sql_str(), params![], take_row).await;
        refusal?;
        damage = read.err().map(|error| cause(&error)).or(damage);
        if damage.is_none() {
            return Ok(());
        }
    }
    let bound = |row: Option<i64>, end: &str| row.map_or(end.to_owned(), |id| format!("row {id}"));
    let (from, to) = (bound(reached[0], "its start"), bound(reached[1], "its end"));
    let damage = damage.map(|cause| format!("damaged between {from} and {to}: {cause}"));
    take(ForeignRow { table: table.into(), row: Value::Null, damage })
}
