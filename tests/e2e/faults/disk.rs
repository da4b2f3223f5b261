//! The home on a file system of its own, which can be filled or made read-only.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Run, World};

const ROOMY: u64 = 2 << 30;

pub struct Disk(PathBuf);

impl Disk {
    /// Only inside [`super::namespace::isolate`].
    pub fn under_home_of(world: &World) -> Self {
        let disk = Self(world.folder("cm"));
        disk.mount(&["-t", "tmpfs", "-o", &format!("size={ROOMY},mode=700"), "home"]);
        disk
    }

    /// Shrinks it first, so that little memory is needed.
    pub fn fill(&self) {
        let figures = rustix::fs::statvfs(&self.0).unwrap();
        let used = (figures.f_blocks - figures.f_bfree) * figures.f_frsize;
        self.resize(used + (16 << 20));
        self.top_up();
    }

    /// Takes whatever has been freed since.
    pub fn top_up(&self) {
        let mut ballast = File::options().create(true).append(true).open(self.ballast()).unwrap();
        let error = io::copy(&mut io::repeat(0), &mut ballast).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    pub fn make_room(&self) {
        fs::remove_file(self.ballast()).unwrap();
        self.resize(ROOMY);
    }

    /// Through a second mount, since the first cannot be changed while a file is open for writing.
    /// Such files stay writable.
    pub fn make_read_only(&self) {
        self.mount(&["--bind", "-o", "ro", self.0.to_str().unwrap()]);
        assert_eq!(File::create(self.ballast()).unwrap_err().kind(), ErrorKind::ReadOnlyFilesystem);
    }

    pub fn make_writable(&self) {
        Run::new(Command::new("umount")).arg("--lazy").arg(&self.0).ok();
    }

    /// Without the options that it has now, whose user id means nothing in a user namespace.
    fn resize(&self, bytes: u64) {
        self.mount(&["--options-mode", "ignore", "-o", &format!("remount,size={bytes}")]);
    }

    fn ballast(&self) -> PathBuf {
        self.0.join("ballast")
    }

    fn mount(&self, arguments: &[&str]) {
        Run::new(Command::new("mount")).args(arguments).arg(&self.0).ok();
    }
}
