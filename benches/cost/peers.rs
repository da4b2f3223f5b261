//! Other memory tools, each on a new store in network and process namespaces of its own.
//!
//! This program runs itself again inside them, so nothing that a peer starts can outlive it.
//!
//! context-mode runs on Bun, which starts faster than the Node of its own hook file. claude-mem
//! runs with a scripted model and without Chroma, so it is searched by titles. It takes over 500
//! MB, and is measured only if you install it:
//!
//! ```sh
//! npm install --prefix target/claude-mem --ignore-scripts claude-mem@13.25.3
//! cd target/claude-mem/node_modules/claude-mem/plugin
//! npm install --ignore-scripts --legacy-peer-deps
//! ```

mod claude_mem;
mod context_mode;
mod sandbox;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::measure::{Timing, calls};
use super::options::Options;
use super::rig::Rig;
use super::table::{self, Target};
use super::workload::{Workload, prompt_payload, session_id};
use sandbox::Sandbox;

pub const INSIDE: &str = "--inside-namespace";
/// The shell stays as process 1, where it reaps what the peers leave.
const INIT: &str = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?"#;
const TIME_LIMIT: &str = "600";
const NOTES: usize = 1_000;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Peer {
    ContextMode,
    ClaudeMem,
}

/// All that the run inside needs.
#[derive(Serialize, Deserialize)]
struct Job {
    peer: Peer,
    package: PathBuf,
    bun: PathBuf,
    shop: PathBuf,
    runs: usize,
    tool_events: Vec<Value>,
    prompts: Vec<Value>,
    notes: Vec<Value>,
    questions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Figures {
    capture: Timing,
    prompt: Timing,
    tool_list: Timing,
    search: Timing,
}

/// `ours` is the capture hook and the prompt hook at the largest size.
pub fn report(options: &Options, work: &Workload, ours: [Timing; 2]) {
    table::heading("Peers");
    let modules = match can_isolate().and_then(|()| install()) {
        Ok(modules) => modules,
        Err(why) => return table::note("context-mode and claude-mem", &format!("SKIPPED: {why}")),
    };
    let bun = modules.join("@oven/bun-linux-x64/bin/bun");
    let compare = |name: &str, peer, package: PathBuf, runs, target| {
        let manifest = fs::read(package.join("package.json")).unwrap();
        let manifest: Value = serde_json::from_slice(&manifest).unwrap();
        let name = format!("{name} {}", manifest["version"].as_str().unwrap());
        let rig = Rig::new(options, work, None);
        let theirs = isolated(&rig, &job(peer, package, bun.clone(), runs, work, &rig.shop));
        let hooks = [("capture", theirs.capture), ("prompt", theirs.prompt)];
        for ((hook, theirs), ours) in hooks.into_iter().zip(ours) {
            table::median(&format!("{name}: {hook} hook"), theirs, Target::None);
            table::figure("The same against ours", theirs.median / ours.median, "times", target);
        }
        table::median(&format!("{name}: MCP start to tool list"), theirs.tool_list, Target::None);
        table::median(&format!("{name}: search of 1,000 notes"), theirs.search, Target::None);
    };
    let (package, runs) = (modules.join("context-mode"), (options.runs / 5).max(5));
    compare("context-mode", Peer::ContextMode, package, runs, Target::AtLeast(10.0));

    let plugin = options.claude_mem.join("node_modules/claude-mem/plugin");
    if plugin.join("node_modules").is_dir() {
        compare("claude-mem", Peer::ClaudeMem, plugin, options.few_runs(), Target::None);
    } else {
        let folder = options.claude_mem.display();
        table::note("claude-mem", &format!("SKIPPED: not in {folder}; see benches/cost/peers.rs"));
    }
}

fn job(
    peer: Peer,
    package: PathBuf,
    bun: PathBuf,
    runs: usize,
    work: &Workload,
    shop: &Path,
) -> Job {
    work.seed("peers", 0);
    let (session, each) = (session_id(), || 0..calls(runs));
    let note = |number| {
        work.change_subject();
        work.card(number)
    };
    Job {
        tool_events: each()
            .map(|_| work.tool_payload(&work.any_tool(shop), &session, shop))
            .collect(),
        prompts: each().map(|_| prompt_payload(&work.question(), &session, shop)).collect(),
        notes: (0..NOTES).map(note).collect(),
        questions: each().map(|_| work.question()).collect(),
        shop: shop.to_owned(),
        peer,
        package,
        bun,
        runs,
    }
}

/// The folder with the pinned context-mode and Bun.
fn install() -> Result<PathBuf, String> {
    if env::consts::ARCH != "x86_64" {
        return Err("the pinned Bun is for x86-64".to_owned());
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers");
    let modules = folder.join("node_modules");
    // npm writes this file last.
    let changed = |file: PathBuf| file.metadata().and_then(|file| file.modified()).ok();
    if changed(modules.join(".package-lock.json")) < changed(folder.join("package-lock.json")) {
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(&folder);
        succeed(&mut npm).map_err(|why| format!("`npm ci` in benches/peers failed: {why}"))?;
    }
    Ok(modules)
}

fn namespaces() -> Command {
    let mut command = Command::new("timeout");
    command.args(["--foreground", "--signal=KILL", TIME_LIMIT, "unshare"]);
    if !rustix::process::geteuid().is_root() {
        command.arg("--map-root-user");
    }
    command.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    command.args(["sh", "-c", INIT, "sh"]);
    command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
    command
}

fn can_isolate() -> Result<(), String> {
    succeed(namespaces().arg("true")).map_err(|why| format!("no network namespace: {why}"))
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let said = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(said.trim().replace('\n', " ")) }
}

fn isolated(rig: &Rig, job: &Job) -> Figures {
    let file = rig.world.file("job.json", serde_json::to_vec(job).unwrap());
    let mut inside = namespaces();
    let status = inside.arg(env::current_exe().unwrap()).arg(INSIDE).arg(file).status().unwrap();
    assert!(status.success(), "{} could not be measured", job.package.display());
    serde_json::from_slice(&fs::read(rig.world.path("figures.json")).unwrap()).unwrap()
}

pub fn measure_inside(job_file: &str) {
    let job: Job = serde_json::from_slice(&fs::read(job_file).unwrap()).unwrap();
    let scratch = Path::new(job_file).parent().unwrap();
    let sandbox = Sandbox::new(&job, scratch);
    let figures = match job.peer {
        Peer::ContextMode => context_mode::measure(&job, &sandbox),
        Peer::ClaudeMem => claude_mem::measure(&job, &sandbox),
    };
    fs::write(scratch.join("figures.json"), serde_json::to_vec(&figures).unwrap()).unwrap();
}
