//! Real git repositories.

use std::path::{Path, PathBuf};

use super::{Run, World};

impl World {
    #[track_caller]
    pub fn git(&self, folder: &Path, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        Run::new(self.command("git")).args(identity).args(args).dir(folder).ok()
    }

    /// A repository on branch `main`, without a commit.
    #[track_caller]
    pub fn empty_repository(&self, relative: &str) -> PathBuf {
        let folder = self.folder(relative);
        self.git(&folder, &["init", "--quiet", "--initial-branch=main"]);
        folder
    }

    /// A repository with one commit, which no other repository shares.
    #[track_caller]
    pub fn repository(&self, relative: &str) -> PathBuf {
        let folder = self.empty_repository(relative);
        let message = ctxmgr_core::ids::short();
        self.git(&folder, &["commit", "--quiet", "--allow-empty", "--message", &message]);
        folder
    }
}
