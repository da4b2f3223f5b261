//! Older versions begin a fork with a copy of its parent's lines, dated anew in one burst.

use serde_json::Value;

use super::files::made_at;
use crate::hosts::transcript::line::time_of;

/// Copying has no pause this long.
const PAUSE_MILLIS: i64 = 1_000;

/// Follows one file, to tell the lines that it copied from its own.
#[derive(Default)]
pub struct Fork {
    thread: Value,
    is_declared: bool,
    began: i64,
    latest: i64,
    /// Where a subagent's own lines start, if its header says so.
    first_ordinal: Option<u64>,
    is_copying: bool,
    is_over: bool,
}

impl Fork {
    /// Starts from the file's first header.
    pub fn new(header: &Value) -> Self {
        let (payload, began) = (&header["payload"], time_of(header).unwrap_or_default());
        Self {
            thread: payload["id"].clone(),
            is_declared: payload["forked_from_id"].is_string() && payload["history_base"].is_null(),
            began,
            latest: began,
            first_ordinal: payload["subagent_history_start_ordinal"].as_u64(),
            ..Self::default()
        }
    }

    /// Whether a line is a copy. It must be given each line after the header, in order.
    pub fn is_copy(&mut self, line: &Value) -> bool {
        if let Some((first, ordinal)) = self.first_ordinal.zip(line["ordinal"].as_u64()) {
            return ordinal < first;
        }
        if self.is_over {
            return false;
        }
        let (payload, at) = (&line["payload"], time_of(line).unwrap_or(self.latest));
        let has_paused = at - self.latest > PAUSE_MILLIS;
        self.latest = self.latest.max(at);
        let made = |id: &Value| made_at(id.as_str()?);
        let is_older = made(&payload["turn_id"]).zip(made(&self.thread)).map(|(a, b)| a < b);
        let is_header = line["type"] == "session_meta";
        let was_copying = self.is_copying;
        self.is_copying = match is_older {
            _ if is_header => payload["id"] != self.thread,
            _ if !was_copying && !self.is_declared => false,
            Some(is_older) => is_older,
            None => at < self.began || (was_copying && !has_paused),
        };
        self.is_over = was_copying && !self.is_copying;
        self.is_copying
    }
}
