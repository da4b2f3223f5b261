//! Reads this process's mounts. Only Linux has containers, so elsewhere there are none.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::repository::contains;

/// A folder of a file system, and where it appears. Both are [`super::path_key`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    /// The file system's source if that is a path, which outlasts a reboot, or else its number.
    pub device: String,
    pub root: String,
    pub point: String,
}

/// Returns the mounts that can hold a user's files. A later one covers an earlier one.
pub fn all() -> Vec<Mount> {
    let table = cfg!(target_os = "linux").then(|| std::fs::read("/proc/self/mountinfo").ok());
    String::from_utf8_lossy(&table.flatten().unwrap_or_default())
        .lines()
        .filter_map(parse)
        .collect()
}

fn parse(line: &str) -> Option<Mount> {
    let (own, shared) = line.split_once(" - ")?;
    let [_, _, number, root, point, ..] = own.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let [kind, source, ..] = shared.split(' ').collect::<Vec<_>>()[..] else { return None };
    let [root, point] = [root, point].map(|path| unescape(path).trim_end_matches('/').to_owned());
    // A container engine's own mounts come and go with each container.
    let is_passing = matches!(kind, "overlay" | "nsfs" | "squashfs") && !point.is_empty();
    let is_virtual = ["/proc", "/sys", "/dev"].iter().any(|top| contains(top, &point));
    let device = if source.contains('/') { unescape(source) } else { number.to_owned() };
    (!is_passing && !is_virtual).then_some(Mount { device, root, point })
}

fn unescape(field: &str) -> String {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    escapes.iter().fold(field.to_owned(), |text, (escape, sign)| text.replace(escape, sign))
}

/// Returns the mount that holds the path with this key.
pub fn holding<'a>(mounts: &'a [Mount], path: &str) -> Option<&'a Mount> {
    mounts.iter().filter(|mount| contains(&mount.point, path)).max_by_key(|mount| mount.point.len())
}

/// Tells whether a folder is itself mounted. This takes one system call since Linux 5.8.
pub fn is_mount_point(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
        const MOUNTED: StatxAttributes = StatxAttributes::MOUNT_ROOT;
        match statx(CWD, folder, AtFlags::empty(), StatxFlags::empty()) {
            Ok(found) if found.stx_attributes_mask.contains(MOUNTED) => {
                return found.stx_attributes.contains(MOUNTED);
            }
            Err(rustix::io::Errno::NOENT) => return false,
            _ => {}
        }
    }
    all().iter().any(|mount| folder.canonicalize().is_ok_and(|it| it == Path::new(&mount.point)))
}

#[test]
fn a_line_gives_the_device_and_both_folders() {
    let mount = |device: &str, root: &str, point: &str| {
        Some(Mount { device: device.into(), root: root.into(), point: point.into() })
    };
    let bound = r"9 1 0:35 /@home/my\040shop /work rw shared:1 - btrfs /dev/sda2 rw";
    assert_eq!(parse(bound), mount("/dev/sda2", "/@home/my shop", "/work"));
    assert_eq!(parse("1 0 0:52 / / rw - overlay overlay rw"), mount("0:52", "", ""));
    assert_eq!(parse("7 1 0:52 / /var/lib/docker/x/merged rw - overlay overlay rw"), None);
    assert_eq!(parse("2 1 0:24 / /proc rw - proc proc rw"), None);
    assert_eq!(parse("torn"), None);
}
