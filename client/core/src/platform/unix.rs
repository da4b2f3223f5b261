//! Implements the platform functions for Linux and macOS.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Name, ToFsName};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use crate::{Home, ids};

const SOCKET: &str = "ctxmgrd.sock";
/// The longest socket path that macOS takes; Linux takes 107.
const SOCKET_PATH_BYTES: usize = 103;
/// Linux gives every open folder a short path below this one.
const OPEN_FILES: &str = "/proc/self/fd";

/// Returns the id of this process's user.
pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Returns the address at which the home's daemon listens.
pub fn socket_address(home: &Home) -> PathBuf {
    let in_home = home.root().join(SOCKET);
    if in_home.as_os_str().len() <= SOCKET_PATH_BYTES || Path::new(OPEN_FILES).is_dir() {
        return in_home;
    }
    if let Ok(elsewhere) = fs::read_link(&in_home) {
        return elsewhere;
    }
    // Not TMPDIR: hosts set their own, and every process must derive the same path.
    let root = home.root().canonicalize().unwrap_or_else(|_| home.root().to_owned());
    let name = ids::digest(root.as_os_str().as_encoded_bytes());
    PathBuf::from(format!("/tmp/contextmanager-{}/{name}.sock", user_id()))
}

/// Tells whether the socket's file was deleted, as cleaners of temporary folders do.
pub fn socket_is_gone(home: &Home) -> bool {
    matches!(socket_address(home).try_exists(), Ok(false))
}

/// Returns that address in the form that a connection needs. A long one leads through the home as
/// an open folder, which must be kept for as long as the name is used.
pub fn socket_name(home: &Home) -> io::Result<(Name<'static>, Option<File>)> {
    let address = socket_address(home);
    if address.as_os_str().len() <= SOCKET_PATH_BYTES {
        return Ok((address.to_fs_name::<GenericFilePath>()?, None));
    }
    let folder = File::open(home.root())?;
    let short = PathBuf::from(format!("{OPEN_FILES}/{}/{SOCKET}", folder.as_raw_fd()));
    Ok((short.to_fs_name::<GenericFilePath>()?, Some(folder)))
}

/// Returns the options of the daemon's listener. It displaces a stale socket, so hold the daemon
/// lock.
pub fn listener_options(home: &Home) -> io::Result<ListenerOptions<'static>> {
    let (in_home, address) = (home.root().join(SOCKET), socket_address(home));
    if address == in_home {
        ensure_private_dir(home.root())?;
    } else if address.parent().is_none_or(|folder| claim_shared_dir(folder).is_err()) {
        // Anyone can take a name in /tmp. A link in the home leads clients to one nobody guesses.
        let folder = PathBuf::from(format!("/tmp/contextmanager-{}", ids::random_hex(12)));
        claim_shared_dir(&folder)?;
        let _ = fs::remove_file(&in_home);
        std::os::unix::fs::symlink(folder.join(SOCKET), &in_home)?;
    }
    let (name, folder) = socket_name(home)?;
    // The listener deletes its socket by this name when the daemon stops.
    std::mem::forget(folder);
    Ok(ListenerOptions::new().name(name).try_overwrite(true))
}

/// A link there may be another user's, wherever it leads.
fn claim_shared_dir(path: &Path) -> io::Result<()> {
    let _ = DirBuilder::new().mode(0o700).create(path);
    match fs::symlink_metadata(path)? {
        found if found.is_dir() && !is_foreign(&found) => close_to_others(path),
        _ => Err(io::Error::other("it belongs to another user")),
    }
}

/// Returns how many files this process may have open.
pub fn descriptor_limit() -> Option<usize> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current?.try_into().ok()
}

/// Runs an exchange that keeps its own deadline through the socket's time-outs.
pub fn with_deadline<T>(_: Duration, exchange: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    exchange()
}

/// Returns the next bytes of standard input: none at its end, `TimedOut` after a silence.
pub fn read_input(timeout: Duration) -> io::Result<Vec<u8>> {
    let (input, timeout) = (io::stdin(), timeout.try_into().ok());
    let wait = || poll(&mut [PollFd::new(&input, PollFlags::IN)], timeout.as_ref());
    if retry_on_intr(wait)? == 0 {
        return Err(io::ErrorKind::TimedOut.into());
    }
    let mut bytes = Vec::with_capacity(64 << 10);
    retry_on_intr(|| rustix::io::read(&input, spare_capacity(&mut bytes)))?;
    Ok(bytes)
}

/// Tells whether the other end of a connection is this process's user. The socket library would
/// refuse a peer in another PID namespace, whose process id Linux gives as 0.
#[cfg(target_os = "linux")]
pub fn is_owner(stream: &impl std::os::fd::AsFd) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: libc::uid_t::MAX, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let (socket, place) = (stream.as_fd().as_raw_fd(), (&raw mut peer).cast());
    // SAFETY: the call writes at most `length` bytes, which is the size of `peer`.
    #[allow(unsafe_code)]
    let outcome = unsafe {
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &raw mut length)
    };
    outcome == 0 && peer.uid == user_id()
}

/// Tells whether the other end of a connection is this process's user.
#[cfg(not(target_os = "linux"))]
pub fn is_owner(stream: &impl interprocess::local_socket::traits::StreamCommon) -> bool {
    stream.peer_creds().is_ok_and(|peer| peer.euid() == Some(user_id()))
}

/// Creates a folder and its parents, for the owner only.
pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a folder if needed, and makes sure that it is private.
pub fn ensure_private_dir(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path).or_else(|_| {
        create_private_dirs(path)?;
        fs::metadata(path)
    })?;
    if !metadata.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    if metadata.uid() != user_id() {
        return Err(io::Error::other("it belongs to another user"));
    }
    close_to_others(path)
}

/// Takes away the access of other users.
pub fn close_to_others(path: &Path) -> io::Result<()> {
    match fs::metadata(path)?.mode() {
        mode if mode & 0o077 == 0 => Ok(()),
        mode => fs::set_permissions(path, Permissions::from_mode(mode & 0o700)),
    }
}

/// Returns options under which a new file is readable by its owner only.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Makes every file that this process creates private, including those of libraries.
pub fn make_new_files_private() {
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
}

/// Lets the child outlive the host's terminal, without holding any of the host's pipes open.
pub fn detach(command: &mut Command) {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    // SAFETY: setsid is async-signal-safe and the closure allocates nothing.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(|| rustix::process::setsid().map(drop).map_err(io::Error::from));
    }
}

/// Ends a child that was [detached](detach), and what it has started.
pub fn kill_tree(child: &mut std::process::Child) {
    let group = rustix::process::Pid::from_child(child);
    let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    let _ = child.wait();
}

/// Returns a folder's identity, which survives a rename and differs for a new folder at the same
/// path.
pub fn folder_mark(metadata: &Metadata) -> Option<String> {
    let born = metadata.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(format!("{}:{}", metadata.ino(), born.as_nanos()))
}

/// Returns what identifies a file for as long as it is open.
pub fn file_id(metadata: &Metadata) -> Option<(u64, u64)> {
    Some((metadata.dev(), metadata.ino()))
}

/// Returns the spelling by which paths are compared, with `/` between components and none at the
/// end.
pub fn path_key(path: &Path) -> String {
    path.to_string_lossy().trim_end_matches('/').to_owned()
}

/// Lowers this thread's priority. Only on Linux does a thread have one of its own.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}

/// Tells systemd, if it started this process, that the daemon listens.
pub fn announce_ready() {
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
}

/// Replaces this process with `command`. Keeps the process id, so that a service manager sees no
/// exit. Returns only on failure.
pub fn become_program(command: &mut Command) -> io::Result<()> {
    Err(command.exec())
}

/// Returns the free space on the disk that holds `folder`.
pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Tells whether a file belongs to another user.
pub fn is_foreign(metadata: &Metadata) -> bool {
    metadata.uid() != user_id()
}

/// Tells whether the owner, and nobody else, can read and write it.
pub fn is_private(metadata: &Metadata) -> bool {
    let needed = if metadata.is_dir() { 0o700 } else { 0o600 };
    metadata.mode() & (0o077 | needed) == needed
}

/// Lets the owner, and nobody else, use a file or folder.
pub fn make_private(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    let mode = if metadata.is_dir() { 0o700 } else { 0o600 | (metadata.mode() & 0o100) };
    fs::set_permissions(path, Permissions::from_mode(mode))
}
