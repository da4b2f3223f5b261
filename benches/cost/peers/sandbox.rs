//! What a peer sees inside its namespaces: a scratch home, and agents that only fail.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::Job;
use crate::cost::measure::{Timing, sample, timed};
use crate::support::{McpClient, Run};

pub struct Sandbox {
    pub home: PathBuf,
    pub stubs: PathBuf,
    shop: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Sandbox {
    pub fn new(job: &Job, scratch: &Path) -> Self {
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        let is_sealed = routes.lines().skip(1).all(|route| route.starts_with("lo\t"));
        assert!(is_sealed, "a peer runs only where there is no network");

        let [home, stubs, temporary] = ["user", "stubs", "tmp"].map(|name| scratch.join(name));
        for folder in [&home, &stubs, &temporary] {
            fs::create_dir_all(folder).unwrap();
        }
        for agent in ["claude", "codex", "copilot", "gemini"].map(|name| stubs.join(name)) {
            fs::write(&agent, "#!/bin/sh\nexit 1\n").unwrap();
            fs::set_permissions(agent, fs::Permissions::from_mode(0o755)).unwrap();
        }
        // claude-mem puts this folder and the system's ahead of the `PATH` that it is given.
        fs::create_dir_all(home.join(".local")).unwrap();
        std::os::unix::fs::symlink(&stubs, home.join(".local/bin")).unwrap();
        std::os::unix::fs::symlink(&job.bun, stubs.join("bun")).unwrap();
        let path = format!("{}:{}", stubs.display(), env::var("PATH").unwrap());
        let variables = vec![
            ("PATH", path.into()),
            ("HOME", home.clone().into()),
            ("TMPDIR", temporary.into()),
            ("CLAUDE_PLUGIN_ROOT", job.package.clone().into()),
            ("CLAUDE_PROJECT_DIR", job.shop.clone().into()),
            ("DO_NOT_TRACK", "1".into()),
        ];
        Self { home, stubs, shop: job.shop.clone(), variables }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.clone()).current_dir(&self.shop);
        command
    }
}

pub fn connect(mut server: Command) -> McpClient {
    server.stderr(std::process::Stdio::null());
    McpClient::connect(Run::new(server))
}

pub fn tool_list(runs: usize, server: impl Fn() -> Command) -> Timing {
    sample(runs.min(10), |_| {
        let (took, (_client, tools)) = timed(|| {
            let mut client = connect(server());
            let tools = client.tools();
            (client, tools)
        });
        assert!(!tools.is_empty());
        took
    })
}

pub fn count(database: &Path, rows: &str) -> usize {
    crate::support::Database::read_only(database).number(&format!("SELECT count(*) FROM {rows}"))
}
