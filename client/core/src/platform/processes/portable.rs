//! Inspects processes on the systems that have no `/proc`.

use std::process::Command;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Process;

/// Returns `None`, since these systems have no PID namespaces.
pub fn namespace() -> Option<&'static str> {
    None
}

/// Describes a running process.
pub fn process(id: u32) -> Option<Process> {
    let (pid, mut system) = (Pid::from_u32(id), System::new().ok()?);
    let wanted = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(wanted, true, ProcessRefreshKind::nothing());
    let found = system.process(pid).filter(|found| found.status() != ProcessStatus::Zombie)?;
    Some(Process {
        name: found.name().to_string_lossy().into_owned(),
        parent: found.parent().map_or(0, Pid::as_u32),
        stamp: format!("{id}:{}", found.start_time()),
    })
}

/// Returns a process's command line.
pub fn arguments(id: u32) -> Option<Vec<String>> {
    let (pid, mut system) = (Pid::from_u32(id), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    Some(system.process(pid)?.cmd().iter().map(|word| word.to_string_lossy().into()).collect())
}

/// Returns the id of this process's parent.
pub fn parent_id() -> Option<u32> {
    process(std::process::id()).map(|own| own.parent)
}

/// Tells whether a process gets a pane's input. A Windows console has no foreground job, so there
/// the screen alone must tell.
pub fn is_in_front(id: u32, pane: u32) -> bool {
    let ask = |column: &str, id: u32| {
        let mut ps = Command::new("/bin/ps");
        ps.args(["-o", column, "-p", &id.to_string()]);
        let ran = crate::process::finish(&mut ps, Duration::from_secs(5)).ok()?;
        ran.status.success().then(|| ran.stdout.trim().to_owned())
    };
    cfg!(windows)
        || (ask("stat=", id).is_some_and(|state| state.contains('+') && !state.contains('T'))
            && ask("tty=", id).is_some_and(|terminal| Some(terminal) == ask("tty=", pane)))
}

/// Returns false, since these systems do not tell. A shell script has its shell's name here anyway.
pub fn shares_a_pipe(_id: u32) -> bool {
    false
}
