//! Prints the rows of another program's database, for an import.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, ErrorKind};

use crate::error::Result;
use crate::store::foreign;

const ATTEMPTS: u32 = 20;

/// Prints one line of JSON for each row. Even a reader writes to a database's side files, so a copy
/// is read. Fails if the database keeps changing.
pub async fn print(file: &Path, tables: &[String]) -> Result<()> {
    let folder = tempfile::tempdir().map_err(Error::internal)?;
    let copy = folder.path().join("source.db");
    copy_at_rest(file, &copy)?;
    let mut output = io::BufWriter::new(io::stdout());
    let mut print =
        |row| Ok(writeln!(output, "{}", serde_json::json!(row)).map_err(Error::internal)?);
    foreign::read(&copy, tables, &mut print).await?;
    Ok(output.flush().map_err(Error::internal)?)
}

fn beside(file: &Path, ending: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Copies a database while it does not change. Its log may grow meanwhile, since SQLite ignores an
/// unfinished end.
fn copy_at_rest(file: &Path, copy: &Path) -> Result<()> {
    let file = &real_path(file);
    let stamp = || file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
    for _ in 0..ATTEMPTS {
        let before = stamp();
        for ending in ["", "-wal", "-journal"] {
            let (from, to) = (beside(file, ending), beside(copy, ending));
            let _ = fs::remove_file(&to);
            // Not `fs::copy`, which would keep a read-only mode.
            match fs::File::open(&from)
                .and_then(|mut from| io::copy(&mut from, &mut fs::File::create(to)?))
            {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !ending.is_empty() => {}
                copied => drop(copied.map_err(|error| Error::io("copy", &from, &error))?),
            }
        }
        if stamp() == before {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(100));
    }
    let message = format!("{} keeps changing", file.display());
    Err(Error::new(ErrorKind::Conflict, message, "Stop the program that writes it.").into())
}
