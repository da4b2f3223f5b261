//! Says which process took the daemon lock last, in terms that hold in every PID namespace.

use std::fs::{self, File};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{Home, VERSION, container, platform};

/// The daemon that holds a home's lock, or was the last to hold it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Holder {
    /// Its id in its own namespace.
    pid: u32,
    namespace: Option<String>,
    version: String,
    pub in_container: bool,
}

impl Holder {
    /// Records this process as the holder of the lock, which it has just taken.
    pub fn note(home: &Home, mut lock: &File) -> io::Result<()> {
        let own = Self {
            pid: std::process::id(),
            namespace: platform::namespace().map(Into::into),
            version: VERSION.to_owned(),
            in_container: container::is_inside(home),
        };
        // Both overwrite the last holder's text, which needs no room on a full disk.
        let pid = own.pid.to_string();
        lock.write_all(pid.as_bytes())?;
        lock.set_len(pid.len() as u64)?;
        let text = serde_json::to_vec(&own)?;
        let mut note = crate::queue::open_lock_file(&home.daemon_note())?;
        note.write_all(&text)?;
        note.set_len(text.len() as u64)
    }

    /// Reads the last holder. Of release 0.1.0 only the id is known.
    pub fn last(home: &Home) -> Option<Self> {
        let pid = fs::read_to_string(home.daemon_lock()).ok()?.trim().parse().ok()?;
        let note = fs::read(home.daemon_note()).ok();
        let noted = note.and_then(|text| serde_json::from_slice::<Self>(&text).ok());
        Some(noted.filter(|noted| noted.pid == pid).unwrap_or(Self { pid, ..Self::default() }))
    }

    /// Reads the holder that has answered with this id.
    pub fn answering(home: &Home, pid: u32) -> Self {
        Self { pid, ..Self::last(home).unwrap_or_default() }
    }

    /// Returns its id, unless that belongs to another namespace and so names another process here.
    pub fn local_pid(&self) -> Option<u32> {
        let is_here =
            self.namespace.is_none() || self.namespace.as_deref() == platform::namespace();
        is_here.then_some(self.pid)
    }

    /// Returns its id or else where it runs, as words for a message.
    pub fn whereabouts(&self) -> String {
        match (self.local_pid(), self.namespace.as_deref()) {
            (Some(pid), _) => format!("pid {pid}"),
            _ if self.in_container => "in a container".to_owned(),
            (_, Some(platform::MACHINE_NAMESPACE)) => "outside this container".to_owned(),
            _ => "in another PID namespace".to_owned(),
        }
    }

    /// Returns the words that complete "end …".
    pub fn process(&self) -> String {
        let elsewhere = || format!("the `ctxmgrd` process {}", self.whereabouts());
        self.local_pid().map_or_else(elsewhere, |pid| format!("process {pid}"))
    }

    /// Tells whether a daemon that this process starts should replace it. One outside the
    /// containers sees every folder and outlasts them. Another version may have changed the
    /// database's format, so it stays.
    pub fn gives_way(&self, home: &Home) -> bool {
        self.in_container && self.version == VERSION && !container::is_inside(home)
    }
}
