//! Memory follows its owner from machine to machine, through a bare repository.

mod edits;
mod failures;
mod forgetting;
mod imports;
mod pages;
mod projects;
mod property;
mod remote;
mod ssh;
mod undo;
mod work;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::stored::{column, sorted};
use crate::support::{Run, World};
use remote::Remote;

/// A home with a clone of the project `shop`, and its own way to the remote.
pub struct Machine {
    world: World,
    shop: PathBuf,
}

impl Deref for Machine {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// Returns a remote, and machines that have joined it.
fn machines<const N: usize>() -> (Remote, [Machine; N]) {
    let remote = Remote::new();
    let machines = std::array::from_fn(|_| remote.machine().joined(&remote));
    (remote, machines)
}

/// Syncs the machines in turn, until each has what the others had.
#[track_caller]
fn sync_all<'a>(machines: impl IntoIterator<Item = &'a Machine> + Copy) {
    for _ in 0..2 {
        machines.into_iter().for_each(|machine| drop(machine.sync()));
    }
}

impl Machine {
    fn url(&self) -> String {
        self.path("remote").display().to_string()
    }

    fn init(&self, remote: &Remote) -> Run {
        let init = self.run(&["sync", "init", &self.url()]);
        match remote.key.get() {
            Some(key) => init.args(["--key-file", "-"]).stdin(key.clone()),
            None => init,
        }
    }

    #[track_caller]
    fn joined(self, remote: &Remote) -> Self {
        self.init(remote).ok();
        remote.key.get_or_init(|| self.run(&["sync", "key"]).ok());
        self
    }

    fn run(&self, args: &[&str]) -> Run {
        self.ctxmgr(args).dir(&self.shop)
    }

    #[track_caller]
    fn sync(&self) -> Value {
        self.run(&["sync", "--json"]).json()
    }

    /// Cuts the way to the remote, for syncs in the background too.
    fn go_offline(&self) {
        fs::rename(self.path("remote"), self.path("unplugged")).unwrap();
    }

    fn go_online(&self) {
        fs::rename(self.path("unplugged"), self.path("remote")).unwrap();
    }

    #[track_caller]
    fn save(&self, title: &str, content: &str) -> String {
        self.save_card(&self.shop, title, content, json!({}))
    }

    #[track_caller]
    fn edit(&self, id: &str, content: &str) {
        self.operate(&self.shop, "edit-memory", json!({"id": id, "content": content}));
    }

    #[track_caller]
    fn card(&self, id: &str) -> Value {
        self.run(&["card", "show", id, "--json"]).json()["card"].take()
    }

    /// Returns the contents of all cards, sorted.
    #[track_caller]
    fn cards(&self) -> Vec<String> {
        sorted(column(&self.records("card"), "content"))
    }

    /// Returns the texts that a memory has had, the current one first.
    #[track_caller]
    fn history(&self, id: &str) -> Vec<String> {
        let history = self.run(&["card", "history", id, "--json"]).json();
        column(history["revisions"].as_array().unwrap(), "content")
    }

    /// Returns what waits in review, in full.
    #[track_caller]
    fn review(&self) -> Vec<Value> {
        let listed = self.operate(&self.shop, "list-candidates", json!({"full": true}));
        listed["candidates"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn forget(&self, selectors: &[&str]) {
        self.run(&["forget", "--yes"]).args(selectors).ok();
    }

    /// Returns the name of this machine's ref.
    #[track_caller]
    fn own_ref(&self) -> String {
        let status = self.run(&["sync", "status", "--json"]).json();
        let machines = status["machines"].as_array().unwrap();
        let own = machines.iter().find(|machine| machine["isThisOne"] == true).unwrap();
        own["ref"].as_str().unwrap().to_owned()
    }
}
