//! Finds the process that hosts a session. A stamp is a text that identifies one process.

#[cfg_attr(target_os = "linux", path = "processes/procfs.rs")]
#[cfg_attr(not(target_os = "linux"), path = "processes/portable.rs")]
mod source;

const MOST_ANCESTORS: usize = 32;

/// A live process.
struct Process {
    name: String,
    parent: u32,
    /// Its id and start time, which no later process with that id shares.
    stamp: String,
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
    lineage(source::parent_id()?).find(is_host).map(|process| process.stamp)
}

/// Returns the command line of the host that ran this hook.
pub fn host_arguments() -> Vec<String> {
    host_process().as_deref().and_then(id_in).and_then(source::arguments).unwrap_or_default()
}

/// Returns the stamps of the processes above this one, the nearest first.
pub fn ancestors() -> Vec<String> {
    source::parent_id().into_iter().flat_map(lineage).map(|process| process.stamp).collect()
}

/// Tells whether the process of a [`host_process`] stamp has ended.
pub fn has_ended(stamp: &str) -> bool {
    id_in(stamp).and_then(source::process).is_none_or(|process| process.stamp != stamp)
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
