//! Logs to standard error, and to two files of bounded size. No captured text is logged.

use std::io::{self, Write};
use std::sync::Mutex;

use ctxmgr_core::{Home, platform};
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use tracing_subscriber::fmt::writer::MakeWriterExt;

const FILE_BYTES: usize = 1 << 20;

/// Installs the global logger. Panics if one is installed already.
pub fn start(home: &Home) {
    let logs = tracing_subscriber::fmt().with_target(false).log_internal_errors(false);
    logs.with_writer(Mutex::new(Log(home.clone())).and(io::stderr)).init();
}

/// A writer that reopens the log for each line, because `FileRotate` panics once a file that it has
/// seen is deleted.
struct Log(Home);

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // Logging must not recreate a home that was deleted.
        self.0.root().metadata()?;
        let log = self.0.log();
        log.parent().map_or(Ok(()), platform::create_private_dirs)?;
        let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
        FileRotate::new(log, AppendCount::new(1), limit, Compression::None, None).write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
