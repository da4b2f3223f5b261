//! Everything that differs between operating systems. `unix` and `windows` offer the same functions.

pub mod mounts;
mod processes;
pub use processes::*;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

/// One spelling for `C:\Dev\Shop`, `c:/dev/shop`, `\\?\C:\Dev\Shop` and `/c/Dev/Shop`.
#[cfg(any(windows, test))]
fn windows_path_key(path: &str) -> String {
    let path = path.trim_start_matches(r"\\?\").replace('\\', "/").to_lowercase();
    let path = match path.as_bytes() {
        [b'/', drive] | [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}:{}", char::from(*drive), &path[2..])
        }
        _ => path,
    };
    path.trim_end_matches('/').to_owned()
}

#[test]
fn spellings_of_a_windows_path_share_a_key() {
    for path in [r"C:\Dev\Shop", "c:/dev/shop/", "/c/Dev/Shop", r"\\?\C:\Dev\Shop"] {
        assert_eq!(windows_path_key(path), "c:/dev/shop");
    }
}
