//! Team memory, through real git repositories.

mod checkouts;
mod files;
mod together;
mod trust;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Run, World};

const CARDS: &str = ".contextmanager/cards";

/// One home with one checkout.
struct Member {
    world: World,
    repo: PathBuf,
}

impl Member {
    fn new() -> Self {
        let world = World::unhurried();
        Self { repo: world.repository("shop"), world }
    }

    fn run(&self, args: &[&str]) -> Run {
        self.world.ctxmgr(args).dir(&self.repo)
    }

    #[track_caller]
    fn team(&self, args: &[&str]) -> Value {
        self.run(&["--json", "team"]).args(args).json()
    }

    #[track_caller]
    fn git(&self, args: &[&str]) -> String {
        self.world.git(&self.repo, args)
    }

    #[track_caller]
    fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Cards"]);
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.world.file(&format!("shop/{CARDS}/{name}"), content)
    }

    /// Saves and shares a card, and returns its id and file.
    #[track_caller]
    fn share(&self, title: &str, content: &str) -> (String, PathBuf) {
        let id = self.world.save_card(&self.repo, title, content, json!({}));
        let file = self.team(&["share", &id])["path"].as_str().unwrap().into();
        (id, file)
    }

    #[track_caller]
    fn card(&self, name: &str) -> Value {
        self.run(&["card", "show", "--json", name]).json()["card"].clone()
    }

    #[track_caller]
    fn edit(&self, name: &str, content: &str) {
        self.run(&["card", "edit", name, "--content", content]).ok();
    }

    /// The titles in use, sorted.
    #[track_caller]
    fn titles(&self) -> Vec<String> {
        let listed = self.run(&["card", "list", "--json"]).json();
        let cards = listed["memories"].as_array().unwrap().iter();
        crate::support::stored::sorted(cards.map(|m| m["card"]["title"].as_str().unwrap().into()))
    }

    #[track_caller]
    fn problems(&self) -> String {
        self.team(&["status"])["problems"].to_string()
    }
}

#[track_caller]
fn text_of(file: &Path) -> String {
    fs::read_to_string(file).unwrap()
}
