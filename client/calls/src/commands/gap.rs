//! The line that stands for omitted lines in an excerpt, such as `[+12 lines]`. It keeps the facts
//! about them on which a check's outcome depends.

use super::output::RUNNER_NOISE;

/// A run of omitted lines.
#[derive(Default)]
pub(super) struct Gap {
    pub lines: usize,
    /// One of them came from a tool, and was neither blank nor a runner's own.
    pub has_message: bool,
    /// One of them said that the output had been cut.
    has_cut: bool,
}

impl Gap {
    /// Reads a line that [`Self::line`] wrote.
    pub fn parse(line: &str) -> Option<Self> {
        let (count, words) = line.strip_prefix("[+")?.strip_suffix(']')?.split_once(' ')?;
        let has_message = match words.trim_end_matches('…') {
            "lines" => true,
            "quiet lines" => false,
            _ => return None,
        };
        Some(Self {
            lines: count.parse::<u32>().ok()? as usize,
            has_message,
            has_cut: words.ends_with('…'),
        })
    }

    /// Adds an omitted line, which may itself stand for a gap.
    pub fn add(&mut self, line: &str) {
        let is_message =
            || !line.is_empty() && !line.starts_with("Exit code ") && !RUNNER_NOISE.is_in(line);
        let earlier = Self::parse(line);
        self.lines += earlier.as_ref().map_or(1, |gap| gap.lines);
        self.has_message = self.has_message || earlier.map_or_else(is_message, |it| it.has_message);
        self.has_cut |= line.contains('…');
    }

    /// Returns the line that stands for the gap, unless nothing was omitted.
    pub fn line(&self) -> Option<String> {
        let kind = if self.has_message { "lines" } else { "quiet lines" };
        let cut = if self.has_cut { "…" } else { "" };
        (self.lines > 0).then(|| format!("[+{} {kind}{cut}]", self.lines))
    }
}

/// Returns the number of lines that an output had before any were omitted.
pub(super) fn line_count(output: &str) -> usize {
    output.lines().map(|line| Gap::parse(line).map_or(1, |gap| gap.lines)).sum()
}

/// Returns whether an excerpt omits something that a tool said.
pub(super) fn omits_message(output: &str) -> bool {
    output.lines().filter_map(Gap::parse).any(|gap| gap.has_message)
}
