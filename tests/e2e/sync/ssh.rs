//! Sync over SSH, to a server on the loopback address that the test starts.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use super::failures::assert_problem;
use super::{Remote, sync_all};
use crate::support::{Run, wait_until};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn it_logs_in_as_the_users_git_does_and_never_prompts() {
    let remote = Remote::new();
    let (host, path) = (&remote.host, |name| remote.host.path(name).display().to_string());
    for (name, passphrase) in [("host", ""), ("owner", ""), ("locked", "a passphrase")] {
        let options = ["-q", "-t", "ed25519", "-N", passphrase, "-f", &path(name)];
        Run::new(host.command("ssh-keygen")).args(options).ok();
    }
    let public = |name: &str| fs::read_to_string(host.path(&format!("{name}.pub"))).unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let is_root = rustix::process::geteuid().is_root();
    let settings = format!(
        "ListenAddress {address}\nHostKey {}\nAuthorizedKeysFile {}\nStrictModes no\nPidFile none\n\
         PasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM {}\nSetEnv HOME={}\n",
        path("host"),
        host.file("authorized", public("owner") + &public("locked")).display(),
        // Without PAM a server refuses an account whose password is locked, and PAM needs root.
        if is_root { "yes" } else { "no" },
        path("user"),
    );
    // A server that runs as root needs this folder, which its service would make.
    if is_root {
        fs::create_dir_all("/run/sshd").unwrap();
    }
    let mut sshd = host.command("/usr/sbin/sshd");
    sshd.args(["-D", "-e", "-f"]).arg(host.file("sshd_config", settings));
    let _server = Server(sshd.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the SSH server", || TcpStream::connect(address).is_ok());

    let known = host.file("known", format!("[127.0.0.1]:{} {}", address.port(), public("host")));
    let ssh = |key| {
        let options = format!("-o IdentitiesOnly=yes -o UserKnownHostsFile={}", known.display());
        format!("ssh -F none -i {} {options}", path(key))
    };
    let url = format!("ssh://{address}{}", remote.folder.display());
    let [desktop, laptop] = [remote.machine(), remote.machine()];
    let use_key =
        |key| laptop.git(&laptop.shop, &["config", "--global", "core.sshCommand", &ssh(key)]);
    // The daemons were started without either setting.
    desktop.run(&["sync", "init", &url]).env("GIT_SSH_COMMAND", ssh("owner")).ok();
    use_key("owner");
    let key = desktop.run(&["sync", "key"]).ok();
    laptop.run(&["sync", "init", &url, "--key-file", "-"]).stdin(key).ok();
    desktop.save("Money", "Cents.");
    desktop.operate(&desktop.shop, "sync", serde_json::json!({}));
    sync_all([&laptop]);
    assert_eq!(laptop.cards(), ["Cents."]);

    let askpass = host.file("askpass", format!("#!/bin/sh\ntouch {}\n", path("asked")));
    fs::set_permissions(&askpass, fs::Permissions::from_mode(0o755)).unwrap();
    laptop.stop_daemon();
    let mut daemon = laptop.command(crate::support::CTXMGRD);
    daemon.env("SSH_ASKPASS", askpass).env("DISPLAY", ":9");
    laptop.start_daemon_by(daemon);
    use_key("locked");
    assert_problem(&laptop, "was refused");
    assert!(!host.path("asked").exists());
}
