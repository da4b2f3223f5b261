//! Holds all of the daemon's state, and passes each commit's changes to those who depend on them.

use std::sync::{Arc, Mutex};

use ctxmgr_core::Home;
use ctxmgr_core::settings::Settings;
use futures_util::future::BoxFuture;

use crate::briefing::{Briefing, cache};
use crate::error::Result;
use crate::features::agents::wakeup::Wakeups;
use crate::features::background::Background;
use crate::features::learning::Learner;
use crate::features::sign_in::SignIns;
use crate::features::sync::Syncer;
use crate::features::team::Team;
use crate::ops::Operations;
use crate::search::SearchEngine;
use crate::services::Services;
use crate::store::{Changes, Db, Subscriber};
use crate::system::lock;

/// The running daemon.
pub struct App {
    pub services: Arc<Services>,
    pub briefing: Briefing,
    pub ops: Operations,
    /// This is notified when the watch on the home sees something happen to the socket's file.
    pub socket_touched: tokio::sync::Notify,
    /// The settings under which the cached contexts were written.
    cached_under: Mutex<Option<Arc<Settings>>>,
}

impl App {
    /// Opens a home, and gives each feature its state. No task is started.
    pub async fn open(home: Home) -> Result<Arc<Self>> {
        let services = Arc::new(Services::open(home).await?);
        let search = Arc::new(SearchEngine::new(services.clone()));
        let team = Arc::new(Team::new(services.clone()));
        let wakeups = Arc::new(Wakeups::new(services.clone()));
        let background = Arc::new(Background::new(search.clone()));
        let app = Arc::new(Self {
            briefing: Briefing {
                services: services.clone(),
                search: search.clone(),
                team: team.clone(),
                wakeups: wakeups.clone(),
                background: background.clone(),
                leases: Default::default(),
            },
            ops: Operations {
                services: services.clone(),
                search,
                team,
                wakeups,
                background,
                learner: Arc::new(Learner::new(services.clone())),
                sign_ins: Arc::new(SignIns::load(&services.home)),
                actions: Default::default(),
                sync: Arc::new(Syncer::new(services.clone())),
            },
            services,
            socket_touched: Default::default(),
            cached_under: Mutex::default(),
        });
        app.services.store.subscribe(Arc::<Self>::downgrade(&app));
        Ok(app)
    }

    /// Returns whether the settings have changed since the cached contexts were written.
    pub fn caches_are_outdated(&self) -> bool {
        let settings = self.services.settings();
        lock(&self.cached_under).as_ref().is_none_or(|cached| !Arc::ptr_eq(cached, &settings))
    }

    async fn publish(&self, db: &mut Db, mut changes: Changes) {
        let Operations { services, search, team, wakeups, learner, .. } = &self.ops;
        if !changes.memories.is_empty() {
            search.memories_changed(&changes.memories);
            team.wake();
        }
        self.ops.background.committed(&changes);
        self.ops.sync.wake();
        changes.compacted.iter().for_each(|session| self.briefing.leases.release(*session));
        if changes.mail {
            wakeups.notify();
        }
        if changes.transcripts {
            services.queue.transcripts_are_due();
        }
        if changes.learning {
            learner.wake();
        }
        if self.caches_are_outdated() {
            *lock(&self.cached_under) = Some(services.settings());
            changes.all_projects = true;
        }
        if (changes.all_projects || !changes.projects.is_empty())
            && let Err(error) = cache::refresh(search, db, &changes).await
        {
            // The next commit tries again.
            *lock(&self.cached_under) = None;
            services.report(&error);
        }
    }
}

impl Subscriber for App {
    fn committed<'a>(&'a self, db: &'a mut Db, changes: Changes) -> BoxFuture<'a, ()> {
        Box::pin(self.publish(db, changes))
    }
}
