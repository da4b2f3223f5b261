//! Running another program to its end, within a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Where the agents' own installers put them, under the user's home; often not on PATH yet.
const USUAL_FOLDERS: [&str; 2] = [".local/bin", ".claude/local"];
const SUFFIXES: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };

pub fn find_agent(program: &str) -> Option<std::path::PathBuf> {
    let on_path = std::env::var_os("PATH").unwrap_or_default();
    let usual = crate::Home::user().map(|home| USUAL_FOLDERS.map(|folder| home.join(folder)));
    std::env::split_paths(&on_path)
        .chain(usual.into_iter().flatten())
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| {
            SUFFIXES.iter().map(move |suffix| folder.join(format!("{program}{suffix}")))
        })
        .find(|path| path.is_file())
}

pub fn finish(command: &mut Command, limit: Duration) -> io::Result<Finished> {
    wait_for(command.stdin(Stdio::null()), limit)
}

pub fn finish_with_input(
    command: &mut Command,
    input: &str,
    limit: Duration,
) -> io::Result<Finished> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    wait_for(command.stdin(stdin), limit)
}

/// Output goes to files, because a child's own background process would keep a pipe open.
fn wait_for(command: &mut Command, limit: Duration) -> io::Result<Finished> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    let give_up = Instant::now() + limit;
    while Instant::now() < give_up {
        if let Some(status) = child.try_wait()? {
            return Ok(Finished { status, stdout: text_of(stdout)?, stderr: text_of(stderr)? });
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait()?;
    Err(io::Error::other(format!("it did not finish within {} s", limit.as_secs())))
}

/// What one of our programs gives as its version.
pub fn version_of(program: &std::path::Path) -> io::Result<String> {
    let ran = finish(Command::new(program).arg("--version"), Duration::from_secs(20))?;
    match ran.stdout.trim().split_once(' ') {
        Some((name, version)) if ran.status.success() && name.starts_with("ctxmgr") => {
            Ok(version.to_owned())
        }
        _ => Err(io::Error::other(format!("it gave no version ({})", ran.status))),
    }
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
