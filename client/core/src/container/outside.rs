//! Records the machine's mounts, from which a container learns the outside paths of its own.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::platform::mounts::{self, Mount};
use crate::platform::path_key;
use crate::repository::{contains, real_path};
use crate::{Home, Result};

/// The file system as the user sees it outside any container.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outside {
    pub(super) user_home: Option<String>,
    pub(super) mounts: Vec<Mount>,
}

pub(super) fn path(home: &Home) -> PathBuf {
    home.containers().join("outside.json")
}

impl Outside {
    /// Describes what this process sees, unless it may be in a container or the system has none.
    pub fn here(home: &Home) -> Option<Self> {
        let mounts = if super::may_be_inside(home) { Vec::new() } else { mounts::all() };
        let user_home = Home::user().map(|folder| path_key(&real_path(&folder)));
        (!mounts.is_empty()).then_some(Self { user_home, mounts })
    }

    /// Writes the record, which outdates the views that were made without one.
    pub fn save(&self, home: &Home) -> Result<()> {
        super::write_note(&path(home), self)?;
        super::view::remove_guesses(home)
    }

    /// Reads the record, if there is a usable one.
    pub fn load(home: &Home) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(home)).ok()?).ok()
    }

    /// Returns every path at which the machine shows a container's mount. The one that a person
    /// most likely uses is first.
    pub(super) fn paths_of(&self, inside: &Mount) -> Vec<String> {
        let mut found = Vec::new();
        for own in &self.mounts {
            if own.device == inside.device && contains(&own.root, &inside.root) {
                let path = format!("{}{}", own.point, &inside.root[own.root.len()..]);
                let is_in_home = self.user_home.as_ref().is_some_and(|it| contains(it, &path));
                if mounts::holding(&self.mounts, &path) == Some(own) {
                    found.push((!is_in_home, std::cmp::Reverse(own.root.len()), path));
                }
            }
        }
        found.sort();
        found.into_iter().map(|(.., path)| path).collect()
    }
}

#[test]
fn a_mount_is_found_through_subvolumes_and_bind_mounts() {
    let mount = |device: &str, root: &str, point: &str| Mount {
        device: device.into(),
        root: root.into(),
        point: point.into(),
    };
    let mounts = vec![
        mount("/dev/a", "/@", ""),
        mount("/dev/a", "/@home", "/home"),
        mount("/dev/a", "/@home/me/site", "/srv/www"),
        mount("/dev/b", "", "/home/me/disk"),
    ];
    let outside = Outside { user_home: Some("/home/me".into()), mounts };
    let paths = |device, root| outside.paths_of(&mount(device, root, "/work"));
    assert_eq!(paths("/dev/a", "/@home/me/shop"), ["/home/me/shop"]);
    assert_eq!(paths("/dev/a", "/@home/me/site/app"), ["/home/me/site/app", "/srv/www/app"]);
    assert_eq!(paths("/dev/b", "/shop"), ["/home/me/disk/shop"]);
    for (device, root) in [("/dev/a", "/@home/me/disk/covered"), ("/dev/c", "/shop")] {
        assert_eq!(paths(device, root), [""; 0]);
    }
}
