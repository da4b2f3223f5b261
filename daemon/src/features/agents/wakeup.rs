//! Wakes idle agents that have mail. A wake-up carries no mail: the prompt hook that follows does.
//!
//! There are three routes: a waiter, which is a process of the host that polls the daemon for mail;
//! a command of the host; and typing a nudge into the agent's terminal pane.
//!
//! No hook fires when a person interrupts a turn or refuses a dialog. The daemon finds that at the
//! end of the transcript within about six seconds, and the agent becomes `idle`. It is not woken
//! for a minute, so that the person can speak first. Codex runs nothing from its queue after an
//! interruption, so there the mail waits for the next prompt.
//!
//! Esc before the model's first word makes Claude Code and Copilot CLI put the prompt back in its
//! box. The transcript has no trace of that, so the agent stays `active` and keeps its mail until
//! its next prompt. So does an interrupted agent in VS Code or Cursor.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ctxmgr_core::api::{AwaitMail, Waited};
use ctxmgr_core::time::{self, MINUTE};
use ctxmgr_core::{Error, hosts, process, text};
use tokio::sync::watch;

use super::pane::Pane;
use super::{mail, registry};
use crate::error::Result;
use crate::services::Services;
use crate::store::agents::{self, AgentRow, Phase};
use crate::store::{Db, Durability, Visibility, messages};
use crate::system::lock;

/// After this long a hook has printed a message and confirmed it, or is gone.
const LEASE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
/// This pause lets the host draw its prompt, and its own waiter report, before another route is
/// tried.
const SETTLING: Duration = Duration::from_millis(1_500);
/// An agent that does not take its mail is not flooded with wakes.
const MAX_NUDGES: i64 = 3;
const BETWEEN_NUDGES: i64 = MINUTE;
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// A waiter pauses between two calls, and may start before its session is on record.
const WAITER_GAP: Duration = Duration::from_secs(5);
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(10);

/// The reason that completes "it was not woken, because …".
pub(super) type WakeFailure = String;

/// The state of waking: which hook carries which message, and why an agent cannot be woken.
pub struct Wakeups {
    pub services: Arc<Services>,
    changed_state: watch::Sender<()>,
    leases: Mutex<HashMap<String, Instant>>,
    /// Each session's latest waiter, and until when it is taken to be there.
    waiters: Mutex<HashMap<String, (String, Instant)>>,
    failures: Mutex<HashMap<i64, WakeFailure>>,
}

impl Wakeups {
    /// Starts with no leases, waiters or failures.
    pub fn new(services: Arc<Services>) -> Self {
        let (changed_state, leases, waiters, failures) = Default::default();
        Self { services, changed_state, leases, waiters, failures }
    }

    /// Says that mail or an agent's state is changing.
    pub fn notify(&self) {
        self.changed_state.send_replace(());
    }

    /// Reserves a message for one hook. Returns false while another hook is carrying it.
    pub fn lease(&self, message: &str) -> bool {
        let mut leases = lock(&self.leases);
        leases.retain(|_, since| since.elapsed() < LEASE);
        !leases.contains_key(message) && leases.insert(message.to_owned(), Instant::now()).is_none()
    }

    fn is_leased(&self, message: &str) -> bool {
        lock(&self.leases).get(message).is_some_and(|since| since.elapsed() < LEASE)
    }

    /// Returns why the last attempt to wake a session failed, if it did.
    pub fn failure(&self, session: i64) -> Option<WakeFailure> {
        lock(&self.failures).get(&session).cloned()
    }

    /// Drops that failure, so that the next attempt is reported afresh.
    pub fn clear_failure(&self, session: i64) {
        lock(&self.failures).remove(&session);
    }

    fn has_waiter(&self, session: &str) -> bool {
        lock(&self.waiters).get(session).is_some_and(|(_, until)| Instant::now() < *until)
    }

    /// Notes that a waiter is there for some time. Returns false if a later one has taken over.
    fn register_waiter(&self, request: &AwaitMail, stays: Duration) -> bool {
        let mut waiters = lock(&self.waiters);
        waiters.retain(|_, (_, until)| Instant::now() < *until);
        let is_latest =
            waiters.get(&request.session_id).is_none_or(|(id, _)| *id <= request.waiter);
        if is_latest {
            waiters.insert(
                request.session_id.clone(),
                (request.waiter.clone(), Instant::now() + stays),
            );
        }
        is_latest
    }
}

/// Wakes agents until it is aborted, and sleeps while no idle agent has mail.
pub async fn run(wakeups: Arc<Wakeups>) {
    let mut changed_state = wakeups.changed_state.subscribe();
    loop {
        changed_state.mark_unchanged();
        if round(&wakeups).await.inspect_err(|error| wakeups.services.report(error)).unwrap_or(true)
        {
            let _ = tokio::time::timeout(RETRY, changed_state.changed()).await;
        } else {
            let _ = changed_state.changed().await;
        }
    }
}

/// Tries to wake each idle agent with mail. Returns true if there is reason to look again.
async fn round(wakeups: &Wakeups) -> Result<bool> {
    let idle = agents::idle_with_mail(&mut *wakeups.services.store.read().await?).await?;
    lock(&wakeups.failures).retain(|seq, _| idle.iter().any(|agent| agent.session.seq == *seq));
    for agent in &idle {
        let quiet_for = time::since(agent.session.last_activity_at);
        let has_settled = quiet_for >= SETTLING.as_millis() as i64
            && wakeups.services.started.elapsed() >= SETTLING;
        let outcome = if agent.nudges >= MAX_NUDGES {
            Err(format!("it took no mail when it was woken {MAX_NUDGES} times"))
        } else if has_settled
            && !wakeups.has_waiter(&agent.session.id)
            && wants_wake(wakeups, agent).await?
        {
            wake(wakeups, agent).await?
        } else {
            continue;
        };
        match outcome {
            Ok(()) => wakeups.clear_failure(agent.session.seq),
            Err(failure) => drop(lock(&wakeups.failures).insert(agent.session.seq, failure)),
        }
    }
    Ok(!idle.is_empty())
}

/// Returns whether a person interrupted the agent so lately that it may not be woken.
pub fn is_left_to_its_user(agent: &AgentRow) -> bool {
    agent.nudges == 0 && time::since(agent.nudged_at) < BETWEEN_NUDGES
}

async fn is_due(wakeups: &Wakeups, db: &mut Db, agent: &AgentRow) -> Result<bool> {
    let is_ready = agent.session.phase == Some(Phase::Idle)
        && agent.session.queued_mail > 0
        && agent.nudges < MAX_NUDGES
        && time::since(agent.nudged_at) >= BETWEEN_NUDGES
        && agent.is_live();
    if !is_ready {
        return Ok(false);
    }
    let due = messages::due(db, agent.session.seq, mail::max_hops(&wakeups.services)).await?;
    Ok(due.first().is_some_and(|first| !wakeups.is_leased(&first.id)))
}

/// Returns whether a wake-up is due. It also waits for the queue, which may hold a later state or a
/// confirmation.
async fn wants_wake(wakeups: &Wakeups, agent: &AgentRow) -> Result<bool> {
    let is_due = is_due(wakeups, &mut *wakeups.services.store.read().await?, agent).await?;
    Ok(is_due && wakeups.services.queue.catch_up(RETRY).await)
}

/// Gives one route the right to wake the agent, if that is still due.
async fn claim(wakeups: &Wakeups, id: &str) -> Result<bool> {
    let mut tx = wakeups.services.store.begin(Durability::Logged).await?;
    let Some(mut agent) = agents::get(&mut tx, id).await? else { return Ok(false) };
    if !is_due(wakeups, &mut tx, &agent).await? {
        return Ok(false);
    }
    (agent.nudges, agent.nudged_at) = (agent.nudges + 1, time::now());
    agents::save(&mut tx, &agent).await?;
    wakeups.services.store.commit(tx).await.map(|()| true)
}

type Outcome = std::result::Result<(), WakeFailure>;

async fn blocking(work: impl FnOnce() -> Outcome + Send + 'static) -> Result<Outcome> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(Error::internal)?)
}

async fn wake(wakeups: &Wakeups, agent: &AgentRow) -> Result<Outcome> {
    // Its pane, program and folder would name other things here.
    if agent.seat.is_elsewhere() {
        return Ok(Err("it and the daemon are not in the same container".into()));
    }
    let id = agent.session.id.clone();
    let origin = &agent.session.origin;
    let wake_command = hosts::habits(origin).mailbox.wake_command.as_ref();
    if let Some((wake, home)) = wake_command.zip(agent.seat.host_home.clone()) {
        // The wakes would pile up, and each take a turn after the next prompt.
        if agent.last_interruption().is_some() {
            let host = hosts::label(origin);
            return Ok(Err(format!("{host} runs nothing from its queue after an interruption")));
        }
        let program = agent.seat.program.clone();
        if !claim(wakeups, &id).await? {
            return Ok(Ok(()));
        }
        return blocking(move || {
            let mut command = command(program.as_deref(), wake.program)?;
            (wake.prepare)(&mut command, &id, home.as_ref());
            output(&mut command).map(drop)
        })
        .await;
    }
    let pane = match Pane::of(agent) {
        Ok(pane) => Arc::new(pane),
        Err(failure) => return Ok(Err(failure)),
    };
    let live =
        registry::live(&mut *wakeups.services.store.read().await?, &Visibility::Everything).await?;
    let latest = live
        .iter()
        .find(|other| !other.seat.is_elsewhere() && other.seat.terminal == agent.seat.terminal);
    if latest.is_some_and(|latest| latest.session.id != id) {
        return Ok(Err("another session has used its pane since".into()));
    }
    let looking = pane.clone();
    let looked = blocking(move || looking.is_ready()).await?;
    if looked.is_err() || !claim(wakeups, &id).await? {
        return Ok(looked);
    }
    let pasting = pane.clone();
    let pasted = blocking(move || pasting.paste()).await?;
    wakeups.services.queue.catch_up(RETRY).await;
    let now = agents::get(&mut *wakeups.services.store.read().await?, &id).await?;
    if pasted.is_err() || now.is_none_or(|now| now.session.phase != Some(Phase::Idle)) {
        return Ok(pasted);
    }
    blocking(move || pane.submit()).await
}

/// Prepares to run a program, and fails unless its file has this name. An event gives the path, so
/// it is not trusted.
pub(super) fn command(
    program: Option<&Path>,
    name: &str,
) -> std::result::Result<Command, WakeFailure> {
    let program = program.filter(|path| path.file_stem().is_some_and(|stem| stem == name));
    program.map(Command::new).ok_or_else(|| format!("`{name}` is not on its PATH"))
}

/// Runs a command and returns its output. Fails if it ends with an error or takes too long.
pub(super) fn output(command: &mut Command) -> std::result::Result<String, WakeFailure> {
    let cause = match process::finish(command, PROGRAM_TIMEOUT) {
        Ok(ran) if ran.status.success() => return Ok(ran.stdout),
        Ok(ran) => text::one_line(&ran.stderr, 200),
        Err(error) => error.to_string(),
    };
    Err(format!("{} failed ({cause})", command.get_program().display()))
}

/// Serves a host's own waiter, which is preferred to every other route. It returns when the waiter
/// is to wake its agent, ask again or leave.
pub async fn await_mail(wakeups: &Wakeups, request: AwaitMail) -> Result<Waited> {
    let started = Instant::now();
    wakeups.register_waiter(&request, LONGEST_WAIT + WAITER_GAP);
    // The one before it can leave.
    wakeups.notify();
    let mut changed_state = wakeups.changed_state.subscribe();
    let outcome = loop {
        let left = LONGEST_WAIT.saturating_sub(started.elapsed());
        if !wakeups.register_waiter(&request, left + WAITER_GAP) {
            return Ok(Waited::Leave);
        }

        let agent =
            agents::get(&mut *wakeups.services.store.read().await?, &request.session_id).await?;
        let pause = match agent.filter(AgentRow::is_live) {
            None if started.elapsed() >= WAITER_GAP => break Waited::Leave,
            Some(agent)
                if wants_wake(wakeups, &agent).await?
                    && claim(wakeups, &request.session_id).await? =>
            {
                break Waited::Wake;
            }
            _ if left.is_zero() || wakeups.services.stopping.is_cancelled() => {
                return Ok(Waited::Again);
            }
            Some(agent) if agent.session.queued_mail == 0 => left,
            _ => RETRY,
        };
        let changed = tokio::time::timeout(pause, changed_state.changed());
        wakeups.services.stopping.run_until_cancelled(changed).await;
    };
    wakeups.register_waiter(&request, Duration::ZERO);
    Ok(outcome)
}
