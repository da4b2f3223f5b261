//! Describes the state of learning with a model.

use ctxmgr_core::api::Learning;

use super::layout::count;

/// Returns the one line that is shown by `status` and `doctor`.
pub fn summary(learning: &Learning) -> String {
    let mut parts = vec![if learning.enabled { "on" } else { "off" }.to_owned()];
    if let Some(backend) = &learning.backend {
        let model = learning.model.as_ref().map(|model| format!(" ({model})"));
        parts.push(format!("{backend}{}", model.unwrap_or_default()));
    }
    if learning.backend.is_some() || learning.calls_today > 0 {
        let Learning { tokens_today, daily_cap, .. } = learning;
        let calls = count(learning.calls_today, "call");
        parts.push(format!("{tokens_today} of {daily_cap} tokens today in {calls}"));
    }
    if learning.waiting_turns > 0 {
        parts.push(format!("{} waiting", count(learning.waiting_turns, "turn")));
    }
    parts.join(", ")
}
