//! Reads a copy of another program's database, whatever its columns, and around any damage.

use std::path::Path;

use ctxmgr_core::api::ForeignRow;
use ctxmgr_core::text;
use futures_util::TryStreamExt;
use serde_json::Value;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};

use super::Db;
use crate::fault::{DAMAGE, Fault, Result};

type Take<'a> = dyn FnMut(ForeignRow) -> Result<()> + Send + 'a;

/// A table is `name` or `name:column,column`. One that is missing has no rows.
pub async fn read(copy: &Path, tables: &[String], take: &mut Take<'_>) -> Result<()> {
    // With this, a file that is cut short is read as far as it goes.
    let options = SqliteConnectOptions::new().filename(copy).pragma("writable_schema", "ON");
    let mut db = options.disable_statement_logging().connect().await.map_err(unreadable)?;
    let schema = sqlx::query("SELECT sum(length(sql)) FROM sqlite_schema").execute(&mut db).await;
    if let Err(error) = schema {
        let damage = format!("damaged, so whole tables may be missing: {}", cause(&error.into()));
        take(ForeignRow { table: "sqlite_schema".into(), row: Value::Null, damage: Some(damage) })?;
    }
    for table in tables {
        let (table, wanted) = table.split_once(':').unwrap_or((table, ""));
        let query = sqlx::query_scalar("SELECT name FROM pragma_table_info(?)").bind(table);
        let mut columns: Vec<String> = query.fetch_all(&mut db).await.map_err(unreadable)?;
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        columns.retain(|name| {
            is_plain(name) && (wanted.is_empty() || wanted.split(',').any(|w| w == name))
        });
        if !columns.is_empty() && is_plain(table) {
            read_table(&mut db, table, &columns, take).await?;
        }
    }
    Ok(db.close().await?)
}

fn cause(fault: &Fault) -> String {
    fault.0.message.replacen(DAMAGE, "", 1)
}

fn unreadable(error: sqlx::Error) -> Fault {
    let message = format!("the source database cannot be read: {}", cause(&error.into()));
    ctxmgr_core::Error::invalid(message, "Import a backup of it.").into()
}

/// From the start up to any damage, and then from the end back to it.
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
            "SELECT rowid, CAST(json_object({object}) AS BLOB) FROM \"{table}\" ORDER BY rowid {order}"
        );
        let mut rows = sqlx::query_as::<_, (i64, Vec<u8>)>(AssertSqlSafe(sql)).fetch(&mut *db);
        loop {
            match rows.try_next().await {
                Ok(Some((id, row))) if end == 0 || Some(id) > reached[0] => {
                    reached[end] = Some(id);
                    take(ForeignRow {
                        table: table.into(),
                        row: text::parse_json(&row)?,
                        damage: None,
                    })?;
                    continue;
                }
                Err(error) => damage = Some(cause(&error.into())),
                _ => {}
            }
            break;
        }
        if damage.is_none() {
            return Ok(());
        }
    }
    let bound = |row: Option<i64>, end: &str| row.map_or(end.to_owned(), |id| format!("row {id}"));
    let (from, to) = (bound(reached[0], "its start"), bound(reached[1], "its end"));
    let damage = damage.map(|cause| format!("damaged between {from} and {to}: {cause}"));
    take(ForeignRow { table: table.into(), row: Value::Null, damage })
}
