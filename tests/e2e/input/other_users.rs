//! Two made-up users on one machine. Only root can play them, so `cargo test` skips these tests
//! and `tests/run` runs them as root.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use ctxmgr_core::{ids, platform};
use serde_json::{Value, json};

use crate::support::port::Port;
use crate::support::stored::{assert_mentions, assert_omits};
use crate::support::{CTXMGR, CTXMGRD, HOOK, Run, World};

struct Machine {
    world: World,
    owner: u32,
    other: u32,
}

impl Machine {
    /// `home` is within a folder that everyone may write to, like `/tmp`.
    fn new(home: &str) -> Self {
        assert_eq!(platform::user_id(), 0, "only root can act as two other users");
        let world = World::new();
        // Ids that no account has, and no other test.
        let owner = 1_000_000_000 + 2 * u32::from_str_radix(&ids::random_hex(3), 16).unwrap();
        for folder in ["", "user"] {
            open_up(&world.path(folder), 0o1777);
        }
        // The build folder may be closed to them. Another process copies, as a file that this one
        // has open for writing cannot be run.
        let link_or_copy = r#"ln "$@" . 2>/dev/null || cp "$@" ."#;
        Run::new(world.command("sh")).args(["-c", link_or_copy, "sh", CTXMGR, CTXMGRD, HOOK]).ok();
        let home = world.path(home);
        Self { world: world.with_env("CONTEXTMANAGER_HOME", home), owner, other: owner + 1 }
    }

    fn command(&self, user: u32, program: &str) -> Command {
        let mut command = self.world.command(self.world.user_home().join(program));
        command.uid(user).gid(user);
        command
    }

    fn ctxmgr(&self, user: u32, args: &[&str]) -> Run {
        Run::new(self.command(user, "ctxmgr")).args(args)
    }

    fn hook(&self, event: &str, cwd: &Path) -> String {
        let payload = json!({"session_id": "s", "cwd": cwd, "prompt": "heron"}).to_string();
        let hook = Run::new(self.command(self.owner, "ctxmgr-hook")).args(["claude-code", event]);
        hook.env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000").stdin(payload).ok()
    }

    fn start(&self, user: u32, http: impl AsRef<OsStr>) -> Value {
        self.ctxmgr(user, &["start"]).env("CONTEXTMANAGER_HTTP", http).ok();
        self.ctxmgr(user, &["status", "--json"]).json()
    }

    /// Gives the user a project with a pinned card, and returns its folder.
    fn save_card(&self, user: u32) -> PathBuf {
        let shop = self.world.folder("shop");
        let add = ["card", "add", "Exports", "--content", "Bucket heron.", "--pin"];
        self.ctxmgr(user, &add).dir(&shop).ok();
        shop
    }

    fn as_other<T: Send>(&self, act: impl FnOnce() -> T + Send) -> T {
        let act = || {
            // SAFETY: the call takes no pointer. Unlike libc's, it changes this thread alone.
            #[allow(unsafe_code)]
            let failed = unsafe { libc::syscall(libc::SYS_setuid, self.other) };
            assert_eq!(failed, 0);
            act()
        };
        thread::scope(|scope| scope.spawn(act).join().unwrap())
    }

    fn usual_socket_folder(&self) -> PathBuf {
        format!("/tmp/contextmanager-{}", self.owner).into()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.usual_socket_folder());
    }
}

fn open_up(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn everything_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| everything_in(&path).into_iter().chain([path])).collect()
}

#[test]
#[ignore = "needs root"]
fn files_and_socket_stay_closed_even_in_a_home_that_was_opened_up() {
    let machine = Machine::new("cm");
    machine.start(machine.owner, "127.0.0.1:0");
    machine.hook("UserPromptSubmit", &machine.save_card(machine.owner));
    machine.ctxmgr(machine.owner, &["backup"]).ok();
    let home = machine.world.home();
    let (paths, socket) = (everything_in(home.root()), platform::socket_address(&home));
    assert!([home.token(), home.database(), socket.clone()].iter().all(|it| paths.contains(it)));

    for mode in [0o700, 0o755] {
        open_up(home.root(), mode);
        machine.as_other(|| {
            for path in &paths {
                assert!(fs::File::open(path).is_err(), "{path:?} can be read");
                assert!(fs::File::options().append(true).open(path).is_err(), "{path:?}");
            }
            assert!(fs::write(home.config(), "").is_err());
            assert!(UnixStream::connect(&socket).is_err());
        });
    }
    open_up(&socket, 0o777);
    let mut stream = machine.as_other(|| UnixStream::connect(&socket).unwrap());
    let request = b"GET /v1/status HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    let _ = std::io::Write::write_all(&mut stream, request);
    let mut answer = Vec::new();
    let _ = stream.read_to_end(&mut answer);
    assert_eq!(answer, b"");
    for args in [&["export"][..], &["card", "add", "Planted", "--content", "x"], &["stop"]] {
        let ran = machine.ctxmgr(machine.other, args).run();
        assert_omits(&ran.stdout, &["heron"]);
    }
    let export = machine.ctxmgr(machine.owner, &["export"]).ok();
    assert_mentions(&export, &["heron"]);
    assert_omits(&export, &["Planted"]);
}

#[test]
#[ignore = "needs root"]
fn the_port_tells_another_user_nothing_and_takes_nothing() {
    let machine = Machine::new("cm");
    let status = machine.start(machine.owner, "127.0.0.1:0");
    machine.save_card(machine.owner);
    let port = Port(status["http"].as_str().unwrap().replace("http://", ""));
    machine.as_other(|| {
        for target in ["POST /v1/export", "POST /v1/events", "POST /v1/shutdown", "GET /knowledge"]
        {
            assert_eq!(port.ask(target, &[]).0, 401, "{target}");
            assert_eq!(port.ask(target, &["Authorization: Bearer "]).0, 401, "{target}");
        }
        for target in ["GET /status", "GET /sign-in", "GET /sign-in?code="] {
            let reply = port.send(target, &[], "");
            assert_eq!(reply.header("set-cookie"), "");
            assert_omits(&reply.body, &["heron", "Exports", "shop"]);
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_socket_that_another_user_serves_is_sent_nothing() {
    let machine = Machine::new("cm");
    let home = machine.world.folder("cm");
    chown(&home, Some(machine.owner), None).unwrap();
    open_up(&home, 0o777);
    let socket = platform::socket_address(&machine.world.home());
    let impostor = machine.as_other(|| UnixListener::bind(&socket).unwrap());
    open_up(&socket, 0o777);

    let shop = machine.world.folder("shop");
    assert_mentions(&machine.hook("SessionStart", &shop), &["served by another user"]);
    machine.hook("UserPromptSubmit", &shop);
    for args in [&["search", "heron"][..], &["card", "add", "Exports", "--content", "heron"]] {
        let ran = machine.ctxmgr(machine.owner, args).exits(1);
        assert_mentions(&ran.stderr, &["served by another user"]);
    }
    impostor.set_nonblocking(true).unwrap();
    let heard = impostor.incoming().map_while(Result::ok).map(std::io::read_to_string);
    let heard: Vec<_> = heard.map(Result::unwrap).collect();
    assert!(heard.len() >= 4 && heard.concat().is_empty(), "{heard:?}");

    drop(impostor);
    machine.start(machine.owner, "off");
    assert_mentions(&machine.ctxmgr(machine.owner, &["export"]).ok(), &["heron"]);
}

#[test]
#[ignore = "needs root"]
fn a_home_that_another_user_made_is_neither_read_nor_written() {
    let machine = Machine::new("cm");
    machine.start(machine.other, "off");
    let shop = machine.save_card(machine.other);
    machine.ctxmgr(machine.other, &["stop"]).ok();
    let home = machine.world.home().root().to_owned();
    let before = everything_in(&home);
    before.iter().chain([&home]).for_each(|path| open_up(path, 0o777));

    let told = machine.hook("SessionStart", &shop);
    assert_mentions(&told, &["belongs to another user"]);
    assert_omits(&told, &["heron"]);
    machine.hook("UserPromptSubmit", &shop);
    let without_id = Run::new(machine.command(machine.owner, "ctxmgr-hook"));
    without_id.args(["claude-code", "Stop"]).stdin("{}").ok();
    let refusal = Run::new(machine.command(machine.owner, "ctxmgrd")).exits(1).stderr;
    assert_mentions(&refusal, &["belongs to another user"]);
    assert_eq!(everything_in(&home), before);
    assert_eq!(fs::read(machine.world.home().queue()).unwrap(), b"");
}

#[test]
#[ignore = "needs root"]
fn a_long_homes_socket_is_closed_to_others_whoever_has_taken_its_folder_in_tmp() {
    let machine = Machine::new(&"long ".repeat(24));
    let usual = machine.usual_socket_folder();
    fs::create_dir(&usual).unwrap();
    chown(&usual, Some(machine.other), None).unwrap();
    open_up(&usual, 0o777);

    for _ in 0..2 {
        let status = machine.start(machine.owner, "off");
        let socket = PathBuf::from(status["socket"].as_str().unwrap());
        assert!(machine.as_other(|| socket.metadata().is_err()));
        machine.hook("UserPromptSubmit", &machine.world.user_home());
        assert_eq!(fs::read(machine.world.home().queue()).unwrap(), b"");
        assert_eq!(fs::read_dir(&usual).unwrap().count(), 0);
        machine.ctxmgr(machine.owner, &["stop"]).ok();
    }
}

#[test]
#[ignore = "needs root"]
fn whoever_holds_the_port_is_sent_nothing_and_what_it_may_have_overheard_lapses() {
    let machine = Machine::new("cm");
    let start = || {
        let status = machine.start(machine.owner, "127.0.0.1:0");
        Port(status["http"].as_str().unwrap().replace("http://", ""))
    };
    let owner = |args| machine.ctxmgr(machine.owner, args);
    let port = start();
    let link = owner(&["dashboard", "--print"]).ok();
    let signed_in =
        port.send(&format!("GET {}", link.split_once(&port.0).unwrap().1.trim()), &[], "");
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let token = fs::read_to_string(machine.world.home().token()).unwrap();
    let credentials = [format!("Cookie: {cookie}"), format!("Authorization: Bearer {token}")];
    let overview = format!("GET {}", signed_in.header("location"));
    let statuses =
        |port: &Port| credentials.each_ref().map(|header| port.ask(&overview, &[header]).0);
    assert_eq!(statuses(&port), [200, 200]);
    owner(&["stop"]).ok();

    let impostor = machine.as_other(|| TcpListener::bind("127.0.0.1:0").unwrap());
    let address = impostor.local_addr().unwrap().to_string();
    let status = machine.start(machine.owner, &address);
    assert!(status["http"].is_null());
    assert_mentions(&status["lastError"].to_string(), &[&address, "revoked"]);
    assert_eq!(owner(&["dashboard", "--print"]).exits(1).stdout, "");
    owner(&["doctor"]).env("CONTEXTMANAGER_HTTP", &address).run();
    machine.hook("SessionStart", &machine.save_card(machine.owner));
    let last = TcpStream::connect(&address).unwrap();
    assert_eq!(impostor.accept().unwrap().1, last.local_addr().unwrap(), "someone came before");
    owner(&["stop"]).ok();

    assert_eq!(statuses(&start()), [401, 401]);
}
