//! Arranges text for people.

use ctxmgr_core::text;

const CELL_CHARS: usize = 100;

/// Aligns columns under their headings, or returns `if_empty` when there is no row.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let mut lines = vec![headings.map(str::to_owned)];
    lines.extend(rows.into_iter().map(|row| row.map(|cell| text::one_line(&cell, CELL_CHARS))));
    if lines.len() == 1 {
        return if_empty.to_owned();
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
    });
    let aligned = lines.iter().map(|line| {
        let cells = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", cells.collect::<String>().trim_end())
    });
    aligned.collect()
}

/// Aligns labelled values, leaving out the empty ones.
pub fn fields(fields: &[(&str, String)]) -> String {
    let shown = || fields.iter().filter(|(_, value)| !value.is_empty());
    let width = shown().map(|(label, _)| label.len() + 2).max().unwrap_or(0);
    let new_line = format!("\n{:width$}", "");
    let lines = shown().map(|(label, value)| {
        format!("{:width$}{}\n", format!("{label}:"), value.trim_end().replace('\n', &new_line))
    });
    lines.collect()
}

/// Indents lines under a heading, or returns nothing when there is no line.
pub fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let indented = |line: String| format!("  {}\n", line.trim_end().replace('\n', "\n    "));
    let body: String = lines.into_iter().map(indented).collect();
    if body.is_empty() { body } else { format!("{heading}\n{body}") }
}

/// Joins the parts that are not empty with blank lines.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let filled = parts.into_iter().filter(|part| !part.is_empty());
    filled.map(|part| format!("{}\n", part.trim_end())).collect::<Vec<_>>().join("\n")
}

/// Writes a number with its noun, such as `1 card` and `2 cards`.
pub fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Lists the names of the switches that are on.
pub fn switched_on(switches: &[(&str, bool)]) -> String {
    let names: Vec<&str> = switches.iter().filter(|(_, on)| *on).map(|(name, _)| *name).collect();
    names.join(", ")
}

/// Writes a size, such as `340 kB` and `1.2 GB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
