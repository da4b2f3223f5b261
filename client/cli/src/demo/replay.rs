//! Plays the day's steps through the shim and the daemon.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use ctxmgr_core::api::{Call, Caller, GetStatus};
use ctxmgr_core::queue::{self, Entry};
use ctxmgr_core::time::{self, MINUTE};
use ctxmgr_core::{Error, ErrorKind, Home, Result, hosts, process, settings, text};
use serde::Serialize;
use serde_json::{Map, Value};

use super::day::{self, Session, Step};
use super::ending::Ending;
use super::scratch::{Scratch, cannot_run};

const TIMEOUT: Duration = Duration::from_secs(45);
/// Between two steps of the past, in milliseconds.
const PACE: i64 = 20_000;

/// The text that a hook printed for the second agent's model.
#[derive(Serialize)]
pub struct Injection {
    pub when: String,
    pub event: String,
    pub text: String,
}

struct Player<'a> {
    scratch: &'a mut Scratch,
    ending: &'a Ending,
    sessions: Vec<Session>,
    /// The time of the next step, until the present is reached.
    past: Option<i64>,
    /// The queue's lines so far, with their dates in the past.
    backdated: String,
    told: Vec<Injection>,
}

/// Plays the whole script, and returns what the second agent was given.
pub fn play(scratch: &mut Scratch, ending: &Ending) -> Result<Vec<Injection>> {
    let steps = day::steps(&scratch.user())?;
    // If the temporary folder is inside a real repository, the search for one must end here. A
    // repository in the home folder does not count, but Windows cannot be given another home.
    if cfg!(unix) {
        make_repository(&scratch.user(), "main")?;
    }
    let mut player = Player {
        scratch,
        ending,
        sessions: Vec::new(),
        past: None,
        backdated: String::new(),
        told: Vec::new(),
    };
    for step in steps {
        ending.check()?;
        player.take(step)?;
    }
    Ok(player.told)
}

impl Player<'_> {
    fn take(&mut self, step: Step) -> Result<()> {
        let user = self.scratch.user();
        match step {
            Step::MinutesAgo(minutes) => self.past = Some(time::now() - minutes * MINUTE),
            Step::Now => self.reach_present()?,
            Step::Repository { folder, branch } => make_repository(&user.join(folder), &branch)?,
            Step::Append { file, text } => append(&user.join(file), &text)?,
            Step::Replace { file, old, new } => replace(&user.join(file), &old, &new)?,
            Step::Session(session) => self.sessions.push(session),
            Step::Hook { by, shown, payload } => self.hook(&by, shown, payload)?,
            Step::Call { by, operation, args } => {
                self.call(Call::new(&operation, self.caller(by.as_deref())?, args))?;
            }
        }
        Ok(())
    }

    fn session(&self, name: &str) -> Result<&Session> {
        let found = self.sessions.iter().find(|session| session.name == name);
        found.ok_or_else(|| Error::internal(format!("the day has no session `{name}`")))
    }

    fn caller(&self, by: Option<&str>) -> Result<Caller> {
        let Some(name) = by else {
            let cwd = Some(self.scratch.user().join("shop").to_string_lossy().into_owned());
            return Ok(Caller { origin: "cli".to_owned(), cwd, ..Caller::default() });
        };
        let Session { host, envelope, .. } = self.session(name)?;
        let field = |name| envelope.get(name).and_then(Value::as_str).map(str::to_owned);
        Ok(Caller {
            origin: hosts::named(host).map(|host| host.origin.to_owned()).unwrap_or_default(),
            session_id: field("session_id"),
            cwd: field("cwd"),
            ..Caller::default()
        })
    }

    fn hook(&mut self, by: &str, shown: Option<String>, own: Map<String, Value>) -> Result<()> {
        let Session { host, envelope, .. } = self.session(by)?;
        let payload = Value::Object(envelope.clone().into_iter().chain(own).collect());
        let event = payload["hook_event_name"].as_str().unwrap_or_default().to_owned();
        let mut shim = self.scratch.command("ctxmgr-hook");
        let ran =
            process::finish_with_input(shim.args([host, &event]), &payload.to_string(), TIMEOUT)
                .map_err(|error| cannot_run(&shim, &error))?;
        if !ran.status.success() || !ran.stderr.is_empty() {
            let cause = text::one_line(&ran.stderr, 500);
            let message = format!("the {event} hook failed ({}): {cause}", ran.status);
            return Err(Error::new(ErrorKind::Config, message, "Run `ctxmgr doctor`."));
        }
        if let Some(when) = shown {
            let reply: Value = serde_json::from_str(&ran.stdout).map_err(Error::internal)?;
            let said = |key| reply["hookSpecificOutput"][key].as_str();
            let Some(text) = said("additionalContext").or(said("permissionDecisionReason")) else {
                self.scratch.check_daemon()?;
                return Err(Error::internal(format!("the {event} hook told the agent nothing")));
            };
            self.told.push(Injection { when, event, text: text.to_owned() });
        }
        self.backdate()
    }

    fn call(&mut self, call: Call) -> Result<()> {
        if self.past.is_none() {
            return self.scratch.client().call(&call).map(drop);
        }
        let home = self.scratch.home();
        queue::append(&home, &settings::load(&home).redactor.apply(Entry::Call(call)))?;
        self.backdate()
    }

    /// Takes what a step of the past has queued, and changes nothing but its time.
    fn backdate(&mut self) -> Result<()> {
        let Some(now) = &mut self.past else { return Ok(()) };
        let queue = self.scratch.home().queue();
        let lines = fs::read_to_string(&queue)
            .and_then(|lines| fs::remove_file(&queue).map(|()| lines))
            .map_err(|error| Error::io("read", &queue, &error))?;
        for line in lines.lines() {
            let mut entry: Entry = serde_json::from_str(line).map_err(Error::internal)?;
            match &mut entry {
                Entry::Event(event) => event.at = *now,
                Entry::Call(call) => call.at = *now,
                Entry::Delivered(delivery) => delivery.at = *now,
                Entry::Unreadable { reason, .. } => return Err(Error::internal(reason)),
            }
            self.backdated += &(serde_json::to_string(&entry).map_err(Error::internal)? + "\n");
        }
        *now += PACE;
        Ok(())
    }

    fn reach_present(&mut self) -> Result<()> {
        self.past = None;
        Home::write_file(&self.scratch.home().queue(), &self.backdated)?;
        self.scratch.start_daemon()?;
        let give_up = Instant::now() + TIMEOUT;
        while Instant::now() < give_up {
            self.ending.check()?;
            self.scratch.check_daemon()?;
            match self.scratch.client().run(&Caller::default(), &GetStatus {}) {
                Ok(status) if status.health.backlog == 0 => return Ok(()),
                Err(error) if error.kind != ErrorKind::DaemonDown => return Err(error),
                _ => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        let message = format!("the demo's daemon was not ready within {} s", TIMEOUT.as_secs());
        Err(Error::new(ErrorKind::NoAnswer, message, "Try again when the machine is less busy."))
    }
}

fn make_repository(folder: &Path, branch: &str) -> Result<()> {
    let git = folder.join(".git");
    for part in ["objects", "refs"] {
        fs::create_dir_all(git.join(part)).map_err(|error| Error::io("make", &git, &error))?;
    }
    Home::write_file(&git.join("HEAD"), format!("ref: refs/heads/{branch}\n"))
}

fn append(file: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        File::options().append(true).create(true).open(file)?.write_all(text.as_bytes())
    };
    write().map_err(|error| Error::io("write", file, &error))
}

fn replace(file: &Path, old: &str, new: &str) -> Result<()> {
    let text = fs::read_to_string(file).map_err(|error| Error::io("read", file, &error))?;
    if !text.contains(old) {
        return Err(Error::internal(format!("{} lacks the text to replace", file.display())));
    }
    Home::write_file(file, text.replacen(old, new, 1))
}
