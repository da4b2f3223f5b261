//! `install.sh`, apart from the build, which the acceptance test covers.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::rig::{REPOSITORY, Run, in_sandbox};

#[test]
fn installing_again_replaces_the_running_daemon() {
    in_sandbox(|sandbox| {
        let install = || sandbox.installer().args(["--host", "claude-code"]).run().succeeded();
        install();
        let old_pid = sandbox.status()["pid"].clone();
        install();
        let pid = sandbox.status()["pid"].clone();
        assert_ne!(pid, old_pid);

        let bin_dir = sandbox.home.join(".local/bin");
        assert_eq!(fs::read_link(format!("/proc/{pid}/exe")).unwrap(), bin_dir.join("ctxmgrd"));
        assert_eq!(fs::read_dir(bin_dir).unwrap().count(), 3, "a staged copy was left behind");
        assert!(!sandbox.home.join(".copilot").exists(), "--host did not reach setup");
    });
}

#[test]
fn names_the_build_tool_that_is_missing() {
    in_sandbox(|sandbox| {
        let provide = |name, program| symlink(program, sandbox.path_dir.join(name)).unwrap();
        let install = || {
            let mut command = sandbox.command(Path::new(REPOSITORY).join("install.sh"));
            command.env("PATH", &sandbox.path_dir).run()
        };
        provide("dirname", "/usr/bin/dirname");
        provide("uname", "/bin/uname");
        install().failed_saying(&["cargo was not found"]);
        provide("cargo", env!("CARGO"));
        install().failed_saying(&["no C compiler"]);
        assert!(!sandbox.home.join(".local").exists());
    });
}
