//! The archive and the `.deb`, built from the test programs and used outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::service::verify;
use super::{bare_path, installed};
use crate::support::stored::assert_mentions;
use crate::support::{CTXMGR, McpClient, Run, World};

fn build(world: &World, format: &str) -> PathBuf {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("packaging/build");
    let built = Run::new(world.command(script))
        .args(["--fast", "--format", format, "--out", "my packages", "--prebuilt"])
        .arg(Path::new(CTXMGR).parent().unwrap());
    built.ok().trim().into()
}

/// One agent saves a fact, and another is told it by a daemon that started on demand.
fn run_the_main_job(world: &World, folder: &Path) {
    let shop = world.repository("shop");
    installed(world, folder, &["project", "list"]).ok();
    let daemon = fs::read_link(format!("/proc/{}/exe", world.daemon_pid().unwrap())).unwrap();
    assert_eq!(daemon, folder.join("ctxmgrd"));
    let card = json!({"title": "Refund rounding", "content": "Refunds round half to even."});
    McpClient::connect(installed(world, folder, &["mcp"]).dir(&shop))
        .call("contextmanager_save_card", card);
    let prompt = json!({"session_id": "s", "cwd": shop, "prompt": "Fix the refund rounding"});
    let hook = Run::new(world.command(folder.join("ctxmgr-hook")))
        .args(["claude-code", "UserPromptSubmit"])
        .env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
    assert_mentions(&hook.stdin(prompt.to_string()).ok(), &["half to even"]);
    installed(world, folder, &["doctor"]).env("PATH", bare_path(world)).ok();
}

fn assert_has(root: &Path, files: &[&str]) {
    for file in files {
        assert!(root.join(file).metadata().is_ok_and(|file| file.len() > 100), "no {file}");
    }
}

#[test]
fn the_archive_installs_and_runs() {
    let world = World::new().with_autostart();
    let (archive, root) = (build(&world, "archive"), world.folder("un packed"));
    Run::new(world.command("tar"))
        .args(["--strip-components=1", "-xf"])
        .arg(archive)
        .dir(&root)
        .ok();
    assert_has(
        &root,
        &[
            "share/man/man1/ctxmgr-service-install.1",
            "share/man/man1/ctxmgrd.1",
            "share/bash-completion/completions/ctxmgr",
            "share/zsh/site-functions/_ctxmgr",
            "share/fish/vendor_completions.d/ctxmgr.fish",
            "share/doc/contextmanager/docs/operations.md",
            "systemd/contextmanager.service",
            "launchd/contextmanager.plist",
        ],
    );
    world.folder("user/.cursor");
    let install = Run::new(world.command(root.join("install.sh"))).env("PATH", bare_path(&world));
    install.args(["--no-service", "--no-model"]).ok();
    fs::remove_dir_all(root).unwrap();
    assert_has(&world.user_home(), &[".cursor/plugins/local/contextmanager/hooks/hooks.json"]);
    run_the_main_job(&world, &world.user_home().join(".local/bin"));
}

#[test]
fn the_deb_unpacks_and_runs_and_its_unit_is_valid() {
    let world = World::new().with_autostart();
    let (deb, root) = (build(&world, "deb"), world.folder("root"));
    let dpkg = |action| Run::new(world.command("dpkg-deb")).arg(action).arg(&deb);
    let version = format!("Version: {}", ctxmgr_core::VERSION);
    assert_mentions(&dpkg("--field").ok(), &["Package: contextmanager", &version, "libc6 (>="]);
    for line in dpkg("--contents").ok().lines() {
        let modes = ["drwxr-xr-x root/root", "-rwxr-xr-x root/root", "-rw-r--r-- root/root"];
        assert!(modes.iter().any(|mode| line.starts_with(mode)), "{line}");
    }
    dpkg("--extract").arg(&root).ok();
    assert_has(
        &root.join("usr/share"),
        &[
            "man/man1/ctxmgr.1.gz",
            "man/man1/ctxmgr-hook.1.gz",
            "zsh/vendor-completions/_ctxmgr",
            "doc/contextmanager/copyright",
        ],
    );
    let unit = fs::read_to_string(root.join("usr/lib/systemd/user/contextmanager.service"));
    let unit = unit.unwrap().replace("=/usr/bin/", &format!("={}/usr/bin/", root.display()));
    verify(&world, &world.file("contextmanager.service", unit));
    run_the_main_job(&world, &root.join("usr/bin"));
}
