//! How well search and injection find the right memories.
//! `cargo bench --bench recall -- FOLDER`, where each subfolder is a set. Without the model, it
//! measures search by words.
//!
//! A set has two JSON Lines files.
//!
//! - `corpus.jsonl` has `id`, `group` (its project), `title`, `text`, and optionally `time` and
//!   `session`. A record with a session is stored as an observation, and any other as a card.
//! - `queries.jsonl` has `group`, `query`, `relevant` (ids) and `kind`. With no relevant id, a
//!   `kind` of `none-everyday` or `none-other-project` picks its column, and any other counts as on
//!   topic.

#[cfg(target_os = "linux")]
#[path = "../tests/e2e/support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

#[cfg(target_os = "linux")]
mod recall {
    pub mod quality;
    pub mod sets;
}

#[cfg(target_os = "linux")]
fn main() {
    let Some(folder) = std::env::args().skip(1).find(|word| !word.starts_with('-')) else {
        return eprintln!("To measure recall, run `cargo bench --bench recall -- FOLDER`.");
    };
    let sets = recall::sets::read(folder.as_ref());
    let model = ctxmgr_core::model::folder().expect("a folder for the model");
    let world = support::World::new().with_env("CONTEXTMANAGER_MODEL_DIR", model);
    world.start_daemon();
    recall::quality::report(&world, &sets);
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This benchmark runs on Linux only.");
}
