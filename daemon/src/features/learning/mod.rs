//! Learns with a language model. This is the only part of the daemon that calls one, and only if
//! asked.

mod disclosure;
mod distil;
mod lessons;
mod model;
pub mod proposals;
mod schema;
mod worker;

use std::sync::{Arc, Mutex};

use ctxmgr_core::api::{Distilled, Learned, Learning};
use ctxmgr_core::settings::{AUTO_LEARN, LEARNING_DAILY_TOKENS, LEARNING_MODEL, Settings};
use ctxmgr_core::{Error, ErrorKind, time};
use tokio::sync::{Notify, mpsc, oneshot};

use crate::error::Result;
use crate::services::Services;
use crate::store::{Db, Tx, learning};
use crate::system::lock;
pub use distil::Selection;
pub use model::backend_name;
pub use worker::run;

enum Job {
    Learn(oneshot::Sender<Result<Learned>>),
    Distil(Selection, oneshot::Sender<Result<Distilled>>),
}

/// The handle of the one task that calls the model. A job goes on when its caller has left.
pub struct Learner {
    services: Arc<Services>,
    jobs: mpsc::UnboundedSender<Job>,
    inbox: Mutex<Option<mpsc::UnboundedReceiver<Job>>>,
    new_turn: Notify,
    /// The last error, with the settings under which it happened.
    last_error: Mutex<Option<(Arc<Settings>, Error)>>,
}

impl Learner {
    /// Makes the handle. Its jobs wait until [`run`] is started.
    pub fn new(services: Arc<Services>) -> Self {
        let (jobs, inbox) = mpsc::unbounded_channel();
        let inbox = Mutex::new(Some(inbox));
        Self { services, jobs, inbox, new_turn: Notify::new(), last_error: Mutex::default() }
    }

    /// Says that a turn has begun to wait for the model.
    pub fn wake(&self) {
        self.new_turn.notify_one();
    }

    /// Sends the next batch without waiting for it to fill. Fails if learning is off or the call
    /// fails.
    pub async fn learn_now(&self) -> Result<Learned> {
        self.submit(Job::Learn).await
    }

    /// Distils the selected candidates once earlier jobs are done. Fails if the call does.
    pub async fn distil(&self, selection: Selection) -> Result<Distilled> {
        self.submit(|reply| Job::Distil(selection, reply)).await
    }

    async fn submit<T>(&self, job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let _ = self.jobs.send(job(reply));
        let stopped = |_| error("the daemon stopped first", "Nothing is lost; try again.");
        outcome.await.map_err(stopped)?
    }
}

fn error(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(ErrorKind::Model, message, hint)
}

fn today() -> i64 {
    time::now() / time::DAY
}

/// Has a new observation wait for the model, if learning was on when its turn ended.
pub async fn note_turn(services: &Services, tx: &mut Tx, memory: i64, ended: i64) -> Result<()> {
    if !services.settings().is_on(&AUTO_LEARN) {
        return Ok(());
    }
    // The queue and transcripts bring older turns, of which the present settings say nothing.
    let now = time::now();
    let configured = services.home.config().metadata().and_then(|file| file.modified());
    if configured.map(time::millis).is_ok_and(|at| ended < at && at <= now) {
        return Ok(());
    }

    learning::enqueue(tx, memory, now).await
}

async fn waiting_turns(db: &mut Db) -> Result<u64> {
    Ok(learning::groups(db).await?.iter().map(|group| group.turns as u64).sum())
}

/// Returns what `ctxmgr status` shows of learning.
pub async fn status(learner: &Learner, db: &mut Db) -> Result<Learning> {
    let settings = learner.services.settings();
    let (enabled, backend) = (settings.is_on(&AUTO_LEARN), backend_name(&settings));
    let (tokens_today, calls_today) = learning::usage(db, today()).await?;
    let last_error = (enabled || backend.is_some()).then(|| {
        let last = lock(&learner.last_error).clone();
        let last = last.filter(|(under, _)| Arc::ptr_eq(under, &settings)).map(|(_, error)| error);
        model::Backend::chosen(&settings).err().or(last)
    });
    Ok(Learning {
        enabled,
        backend,
        model: settings.text(&LEARNING_MODEL),
        tokens_today,
        daily_cap: settings.number(&LEARNING_DAILY_TOKENS) as u64,
        calls_today,
        waiting_turns: waiting_turns(db).await?,
        last_error: last_error.flatten(),
    })
}
