use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Name, PeerCreds, ToFsName};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;

use crate::{Home, ids};

pub fn socket_address(home: &Home) -> PathBuf {
    PathBuf::from(format!(r"\\.\pipe\contextmanager-{}", ids::digest(path_key(home.root()))))
}

/// A pipe lasts as long as its listener.
pub fn socket_is_gone(_home: &Home) -> bool {
    false
}

pub fn socket_name(home: &Home) -> io::Result<Name<'static>> {
    socket_address(home).to_fs_name::<GenericFilePath>()
}

pub fn listener_options(home: &Home) -> io::Result<ListenerOptions<'static>> {
    let owner_only = SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(A;;GA;;;OW)"))?;
    Ok(ListenerOptions::new().name(socket_name(home)?).security_descriptor(owner_only))
}

/// Pipes have no time-outs, so the deadline is kept by waiting on a thread.
pub fn with_deadline<T: Send + 'static>(
    timeout: Duration,
    exchange: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(exchange())))?;
    receiver.recv_timeout(timeout).map_err(|_| io::ErrorKind::TimedOut)?
}

/// The next bytes of standard input: none at its end, `TimedOut` after a silence.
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

/// A pipe reports no user; its access list has admitted the owner alone.
pub fn is_owner(_peer: &PeerCreds) -> bool {
    true
}

/// Files and folders inherit the access list of the user's profile.
pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn ensure_private_dir(path: &Path) -> io::Result<()> {
    create_private_dirs(path)
}

pub fn close_to_others(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn make_new_files_private() {}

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

pub fn kill_tree(child: &mut std::process::Child) {
    if matches!(child.try_wait(), Ok(None)) {
        let mut taskkill = Command::new("taskkill");
        detach(taskkill.args(["/T", "/F", "/PID", &child.id().to_string()]));
        let _ = taskkill.output();
        let _ = child.kill();
    }
    let _ = child.wait();
}

/// NTFS hands a deleted folder's creation time to its successor, so it tells nothing.
pub fn folder_mark(_metadata: &Metadata) -> Option<String> {
    None
}

pub fn path_key(path: &Path) -> String {
    super::windows_path_key(&path.to_string_lossy())
}

/// A thread that Windows starts does not inherit a priority, so there is none to lower.
pub fn lower_thread_priority() {}

pub fn announce_ready() {}

/// The caller exits, and the new process carries on in its console.
pub fn become_program(command: &mut Command) -> io::Result<()> {
    command.spawn().map(drop)
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let folder = widestring::U16CString::from_os_str(folder).map_err(io::Error::other)?;
    let (mut free, unwanted) = (0, std::ptr::null_mut());
    // SAFETY: the path ends in a NUL, `free` outlives the call, and the other two may be null.
    #[allow(unsafe_code)]
    let done = unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, unwanted, unwanted) };
    if done == 0 { Err(io::Error::last_os_error()) } else { Ok(free) }
}

/// Access lists are inherited from the user's profile, and are not examined.
pub fn is_foreign(_metadata: &Metadata) -> bool {
    false
}

pub fn is_private(_metadata: &Metadata) -> bool {
    true
}

pub fn make_private(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Windows has no limit that a daemon could reach.
pub fn descriptor_limit() -> Option<usize> {
    None
}
