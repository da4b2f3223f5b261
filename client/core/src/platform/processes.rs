//! Finds the process that hosts a session. A stamp is a text that identifies one process,
//! and ends with `@` and its [`namespace`] where there is one.

#[cfg_attr(target_os = "linux", path = "processes/procfs.rs")]
#[cfg_attr(not(target_os = "linux"), path = "processes/portable.rs")]
mod source;

pub use source::namespace;

const MOST_ANCESTORS: usize = 32;
/// The [`namespace`] of the processes that are in no container.
pub const MACHINE_NAMESPACE: &str = "machine";

/// A live process.
struct Process {
    name: String,
    parent: u32,
    /// Its id and start time, which no later process with that id shares.
    stamp: String,
}

impl Process {
    fn stamp_with_namespace(self) -> String {
        namespace().map_or(self.stamp.clone(), |own| format!("{}@{own}", self.stamp))
    }
}

/// Returns the namespace of a stamped process if that is not ours. Its id then means nothing here.
pub fn other_namespace(stamp: &str) -> Option<&str> {
    stamp.split_once('@').map(|(_, its)| its).filter(|its| Some(*its) != namespace())
}

/// A process and those above it.
fn lineage(id: u32) -> impl Iterator<Item = Process> {
    let parent = |child: &Process| source::process(child.parent);
    std::iter::successors(source::process(id), parent).take(MOST_ANCESTORS)
}

fn id_in(stamp: &str) -> Option<u32> {
    stamp.split(':').next()?.parse().ok()
}

/// Returns the stamp of the host that ran this hook, past the shells and scripts in between.
pub fn host_process() -> Option<String> {
    const GO_BETWEENS: &str =
        "xargs sudo nohup sh bash dash zsh fish env timeout pwsh powershell cmd";
    let is_host = |process: &Process| {
        let name = process.name.to_ascii_lowercase();
        GO_BETWEENS.split(' ').all(|between| between != name.trim_end_matches(".exe"))
            && !id_in(&process.stamp).is_some_and(source::shares_a_pipe)
    };
    lineage(source::parent_id()?).find(is_host).map(Process::stamp_with_namespace)
}

/// Returns the command line of the host that ran this hook.
pub fn host_arguments() -> Vec<String> {
    host_process().as_deref().and_then(id_in).and_then(source::arguments).unwrap_or_default()
}

/// Returns the stamps of the processes above this one, the nearest first.
pub fn ancestors() -> Vec<String> {
    source::parent_id().into_iter().flat_map(lineage).map(Process::stamp_with_namespace).collect()
}

/// Tells whether no process of this namespace has this [`host_process`] stamp.
pub fn has_ended(stamp: &str) -> bool {
    let own = stamp.split('@').next().filter(|_| other_namespace(stamp).is_none());
    id_in(stamp).and_then(source::process).is_none_or(|process| Some(&*process.stamp) != own)
}

/// Tells whether keys sent to the pane that was started as process `pane` go to the stamped
/// process.
pub fn holds_terminal(stamp: &str, pane: u32) -> bool {
    id_in(stamp).is_some_and(|id| {
        !has_ended(stamp)
            && lineage(id).any(|process| id_in(&process.stamp) == Some(pane))
            && source::is_in_front(id, pane)
    })
}
