//! What was recorded from the real hosts.

use std::path::Path;

use serde_json::Value;

pub fn fixture(relative: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::fs::read_to_string(folder.join(relative)).unwrap()
}

/// A hook's payload, as if its session had run in `cwd`.
pub fn recording(dialect: &str, name: &str, cwd: &Path) -> Value {
    let text = fixture(&format!("hooks/{dialect}/{name}.json"));
    serde_json::from_str(&text.replace("/home/dev/shop", cwd.to_str().unwrap())).unwrap()
}
