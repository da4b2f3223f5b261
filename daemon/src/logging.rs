//! Logs to standard error, and to two files of bounded size. No captured text is logged.

use std::sync::Mutex;

use ctxmgr_core::{Home, platform};
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate, compression::Compression};
use tracing_subscriber::fmt::writer::MakeWriterExt;

const FILE_BYTES: usize = 1 << 20;

pub fn start(home: &Home) {
    let log = home.log();
    let logs = tracing_subscriber::fmt().with_target(false).log_internal_errors(false);
    if log.parent().is_some_and(|folder| platform::create_private_dirs(folder).is_ok()) {
        let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
        let file = FileRotate::new(log, AppendCount::new(1), limit, Compression::None, None);
        logs.with_writer(Mutex::new(file).and(std::io::stderr)).init();
    } else {
        logs.with_writer(std::io::stderr).init();
    }
}
