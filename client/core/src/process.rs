//! Finds other programs, and runs them to their end within a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

/// The exit status and output of a program.
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Where the agents' own installers put them, under the user's home; often not on PATH yet.
const USUAL_FOLDERS: [&str; 2] = [".local/bin", ".claude/local"];

/// Finds a program on `PATH`. Relative entries do not count, since they would let a repository
/// supply the program.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which_all_global(name).ok()?.find(|path| path.is_absolute())
}

/// Finds an agent's program on `PATH`, or where its own installer puts it.
pub fn find_agent(name: &str) -> Option<PathBuf> {
    let home = crate::Home::user();
    let mut installed = home.iter().flat_map(|home| USUAL_FOLDERS.map(|folder| home.join(folder)));
    find_program(name).or_else(|| installed.find_map(|folder| which::which(folder.join(name)).ok()))
}

/// Runs a program without input. Past `limit` it is killed, and this fails.
pub fn finish(command: &mut Command, limit: Duration) -> io::Result<Finished> {
    wait_for(command.stdin(Stdio::null()), limit)
}

/// Runs a program like [`finish`], with `input` on its standard input.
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

/// Asks one of our programs for its version.
pub fn version_of(program: &Path) -> io::Result<String> {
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
    Ok(crate::text::decode(&bytes).into_owned())
}
