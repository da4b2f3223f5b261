//! From starting the daemon to its first answer.

use std::path::Path;

use serde_json::json;

use super::measure::{sample, timed};
use super::rig::Rig;
use super::store::{PLANTED_PROMPT, PLANTED_TITLE};
use super::table::{self, Target};
use super::workload::Workload;

pub fn report(rig: &Rig, work: &Workload, model: &Path) {
    let first = |what: &str, model: Option<&Path>, target: Target, ask: &dyn Fn()| {
        let timing = sample(rig.options.few_runs().min(7), |_| {
            let (took, ()) = timed(|| {
                rig.spawn(model);
                ask();
            });
            rig.stop();
            took
        });
        table::median(&format!("Daemon start to {what}"), timing, target);
    };
    let search = |query: &str| rig.operate("search", json!({"query": query}))["results"].take();
    work.seed("start", 0);
    first("first answer, with the model", Some(model), Target::AtMost(100.0), &|| {
        assert!(rig.status().health.counts.memories > 0);
    });
    first("first word search", None, Target::AtMost(100.0), &|| {
        assert!(search(&work.question())[0].is_object());
    });
    first("first hybrid search", Some(model), Target::None, &|| {
        assert!(search(PLANTED_PROMPT).to_string().contains(PLANTED_TITLE));
        assert_eq!(rig.status().model.state.as_str(), "ready");
    });
}
