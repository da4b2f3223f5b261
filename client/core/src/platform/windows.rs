//! Implements the platform functions for Windows.

use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Name, ToFsName};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;

use crate::{Home, ids};

/// Returns the address at which the home's daemon listens.
pub fn socket_address(home: &Home) -> PathBuf {
    PathBuf::from(format!(r"\\.\pipe\contextmanager-{}", ids::digest(path_key(home.root()))))
}

/// Returns false, since a pipe lasts as long as its listener.
pub fn socket_is_gone(_home: &Home) -> bool {
    false
}

/// Returns that address in the form that a connection needs.
pub fn socket_name(home: &Home) -> io::Result<(Name<'static>, Option<fs::File>)> {
    Ok((socket_address(home).to_fs_name::<GenericFilePath>()?, None))
}

/// Returns the options of the daemon's pipe, which admits its owner only.
pub fn listener_options(home: &Home) -> io::Result<ListenerOptions<'static>> {
    let owner_only = SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(A;;GA;;;OW)"))?;
    Ok(ListenerOptions::new().name(socket_name(home)?.0).security_descriptor(owner_only))
}

/// Runs an exchange on a thread and waits until the deadline, since pipes have no timeouts.
pub fn with_deadline<T: Send + 'static>(
    timeout: Duration,
    exchange: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(exchange())))?;
    receiver.recv_timeout(timeout).map_err(|_| io::ErrorKind::TimedOut)?
}

/// Returns the next bytes of standard input: none at its end, `TimedOut` after a silence.
pub fn read_input(timeout: Duration) -> io::Result<Vec<u8>> {
    thread_local! {
        static CHUNKS: mpsc::Receiver<Vec<u8>> = {
            let (sender, receiver) = mpsc::sync_channel(4);
            std::thread::spawn(move || {
                let mut buffer = vec![0; 64 << 10];
                while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
                    let _ = sender.send(buffer[..count].to_vec());
                }
            });
            receiver
        };
    }
    match CHUNKS.with(|chunks| chunks.recv_timeout(timeout)) {
        Err(mpsc::RecvTimeoutError::Timeout) => Err(io::ErrorKind::TimedOut.into()),
        chunk => Ok(chunk.unwrap_or_default()),
    }
}

/// Returns true, since the pipe's access list has admitted the owner alone.
pub fn is_owner<S>(_stream: &S) -> bool {
    true
}

/// Creates a folder and its parents. They inherit the access list of the user's profile.
pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Creates a folder if needed, and makes sure that it is private.
pub fn ensure_private_dir(path: &Path) -> io::Result<()> {
    create_private_dirs(path)
}

/// Does nothing, since access lists are inherited.
pub fn close_to_others(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Returns plain options, since access lists are inherited.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

/// Does nothing, since access lists are inherited.
pub fn make_new_files_private() {}

/// Lets the child outlive the host's console.
pub fn detach(command: &mut Command) {
    const NEW_PROCESS_GROUP: u32 = 0x200;
    const NO_WINDOW: u32 = 0x0800_0000;
    let pipes =
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
    for handle in pipes {
        // SAFETY: the call only changes a flag, and fails harmlessly on an invalid handle.
        #[allow(unsafe_code)]
        unsafe {
            SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
        }
    }
    command.creation_flags(NEW_PROCESS_GROUP | NO_WINDOW);
}

/// Ends a child, and what it has started.
pub fn kill_tree(child: &mut std::process::Child) {
    if matches!(child.try_wait(), Ok(None)) {
        let mut taskkill = Command::new("taskkill");
        detach(taskkill.args(["/T", "/F", "/PID", &child.id().to_string()]));
        let _ = taskkill.output();
        let _ = child.kill();
    }
    let _ = child.wait();
}

/// Returns `None`, since NTFS hands a deleted folder's creation time to its successor.
pub fn folder_mark(_metadata: &Metadata) -> Option<String> {
    None
}

/// Returns nothing, since Windows lets nobody delete or replace a database that is open.
pub fn file_id(_metadata: &Metadata) -> Option<(u64, u64)> {
    None
}

/// Returns the spelling by which paths are compared.
pub fn path_key(path: &Path) -> String {
    super::windows_path_key(&path.to_string_lossy())
}

/// A thread that Windows starts does not inherit a priority, so there is none to lower.
pub fn lower_thread_priority() {}

/// Does nothing, since no service manager waits for it.
pub fn announce_ready() {}

/// Returns the caller exits, and the new process carries on in its console.
pub fn become_program(command: &mut Command) -> io::Result<()> {
    command.spawn().map(drop)
}

/// Returns the free space on the disk that holds `folder`.
pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let folder = widestring::U16CString::from_os_str(folder).map_err(io::Error::other)?;
    let (mut free, unwanted) = (0, std::ptr::null_mut());
    // SAFETY: the path ends in a NUL, `free` outlives the call, and the other two may be null.
    #[allow(unsafe_code)]
    let done = unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, unwanted, unwanted) };
    if done == 0 { Err(io::Error::last_os_error()) } else { Ok(free) }
}

/// Returns false, since access lists are not examined.
pub fn is_foreign(_metadata: &Metadata) -> bool {
    false
}

/// Returns true, since access lists are not examined.
pub fn is_private(_metadata: &Metadata) -> bool {
    true
}

/// Does nothing, since access lists are inherited.
pub fn make_private(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Returns `None`, since Windows has no limit that a daemon could reach.
pub fn descriptor_limit() -> Option<usize> {
    None
}
