//! What the daemon has derived from events.

use std::path::Path;

use serde_json::{Value, json};

use super::World;
use super::agent::merged;
use super::stored::column;

impl World {
    /// The entries that a query finds, oldest first.
    #[track_caller]
    pub fn timeline(&self, folder: &Path, query: Value) -> Vec<Value> {
        self.wait_until_drained();
        let found = self.operate(folder, "query-history", merged(json!({"limit": 1000}), query));
        found["timeline"].as_array().unwrap().iter().rev().cloned().collect()
    }

    #[track_caller]
    pub fn observations(&self) -> Vec<Value> {
        self.wait_until_drained();
        self.records("observation")
    }

    /// The reply of every observation, oldest first.
    #[track_caller]
    pub fn replies(&self) -> Vec<String> {
        column(&self.observations(), "content")
    }

    #[track_caller]
    pub fn candidates(&self, folder: &Path) -> Vec<Value> {
        let listed = self.operate(folder, "list-candidates", json!({"full": true}));
        listed["candidates"].as_array().unwrap().clone()
    }
}
