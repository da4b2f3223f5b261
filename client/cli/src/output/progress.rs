//! Makes progress bars. They draw on standard error, and only when that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Makes the bar of an export.
pub fn records() -> ProgressBar {
    bar(None, "Exporting {wide_bar} {human_pos}/{human_len} records")
}

/// Makes the bar of an import. `total` is `None` for a pipe.
pub fn bytes(total: Option<u64>) -> ProgressBar {
    match total {
        Some(_) => bar(total, "Importing {wide_bar} {bytes}/{total_bytes}"),
        None => bar(total, "Importing {spinner} {bytes}"),
    }
}

/// Makes the bar of a download.
pub fn fetching(name: &'static str, total: u64) -> ProgressBar {
    bar(Some(total), "Fetching {msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")
        .with_message(name)
}

fn bar(total: Option<u64>, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
