//! Inspects processes through Linux's `/proc`.

use std::sync::OnceLock;

use super::{MACHINE_NAMESPACE, Process};

/// Returns a name for this process's PID namespace. Linux uses a namespace's number again, so the
/// name also has the start time of its first process.
pub fn namespace() -> Option<&'static str> {
    const FIRST_NUMBER: &str = "4026531836";
    static NAME: OnceLock<Option<String>> = OnceLock::new();
    let read = || {
        let link = std::fs::read_link("/proc/self/ns/pid").ok()?;
        Some(match link.to_str()?.trim_matches(|sign: char| !sign.is_ascii_digit()) {
            FIRST_NUMBER => MACHINE_NAMESPACE.to_owned(),
            number => format!("{number}.{}", stat(1).as_ref().map_or("0", |(_, it)| &it[19])),
        })
    };
    NAME.get_or_init(read).as_deref()
}

/// The name, and the fields from the state on.
fn stat(id: u32) -> Option<(String, Vec<String>)> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<String> = rest.split(' ').take(20).map(Into::into).collect();
    (fields.len() == 20 && fields[0] != "Z").then(|| (name.to_owned(), fields))
}

/// Describes a running process.
pub fn process(id: u32) -> Option<Process> {
    let (name, fields) = stat(id)?;
    Some(Process { name, parent: fields[1].parse().ok()?, stamp: format!("{id}:{}", fields[19]) })
}

/// Returns a process's command line.
pub fn arguments(id: u32) -> Option<Vec<String>> {
    let line = std::fs::read(format!("/proc/{id}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&line).split('\0').map(Into::into).collect())
}

/// Returns the id of this process's parent, unless `/proc` shows another namespace's processes.
pub fn parent_id() -> Option<u32> {
    let is_own = || {
        let shown = std::fs::read_link("/proc/self");
        shown.is_ok_and(|id| id.as_os_str() == &*std::process::id().to_string())
    };
    (namespace() == Some(MACHINE_NAMESPACE) || is_own()).then(std::os::unix::process::parent_id)
}

/// Tells whether a process gets the input of the pane that was started as process `pane`.
pub fn is_in_front(id: u32, pane: u32) -> bool {
    let (Some((_, own)), Some((_, pane))) = (stat(id), stat(pane)) else { return false };
    let (state, group, terminal, front_group) = (&own[0], &own[2], &own[4], &own[5]);
    !state.eq_ignore_ascii_case("T") && *terminal == pane[4] && group == front_group
}

/// Tells whether it has this process's own input or output pipe. A host has the other end of those,
/// so it is a wrapper, which Linux names after its script.
pub fn shares_a_pipe(id: u32) -> bool {
    let stream = |id: u32, number: u8| std::fs::read_link(format!("/proc/{id}/fd/{number}")).ok();
    [0, 1].into_iter().any(|number| {
        // A terminal or a file has a path, and may well be the host's too.
        let own = stream(std::process::id(), number).filter(|own| own.is_relative());
        own.is_some() && own == stream(id, number)
    })
}
