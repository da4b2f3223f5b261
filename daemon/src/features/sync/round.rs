//! One sync: fetches and merges every ref, then replaces this machine's own.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;

use ctxmgr_core::api::Machine;
use ctxmgr_core::time::{self, DAY};
use ctxmgr_core::{Error, ErrorKind, text};

use super::files::Files;
use super::format::{self, FORMAT, MANIFEST, Manifest, Part};
use super::incoming::Remainder;
use super::key::{Key, Unreadable};
use super::outgoing::{Digests, Outgoing};
use super::peer::{Merged, PARTS_AT_ONCE, Peer};
use super::problems;
use crate::error::{DaemonError, Result};
use crate::features::tasks::handover;
use crate::services::Services;
use crate::store::replicas;
use crate::system::git_mirror::{Mirror, NAMESPACE, Refs};

/// Sessions from before sync was turned on are described for other machines as far back as this.
const HANDOVER_AGE: i64 = 30 * DAY;

/// What earlier rounds have found, so that a round costs only as much as has changed. None of it is
/// stored, so none of it can disagree with a restored database.
#[derive(Default)]
pub struct Memo {
    /// The refs of the mirror, if they are known.
    refs: Option<Refs>,
    /// The manifests of those refs, by commit.
    peers: HashMap<String, std::result::Result<Peer, Unreadable>>,
    merged: Merged,
    /// The number of tombstones, and the local projects, under which those parts were merged.
    merged_under: Option<(usize, Vec<String>)>,
    digests: Digests,
    /// The digest of the key with which the manifests were read.
    key: String,
    /// The mirror may have objects that no ref reaches.
    pub has_garbage: bool,
}

impl Memo {
    /// Deletes the mirror, with what is known of it.
    pub fn discard_mirror(&mut self, files: &Files) -> Result<()> {
        (self.refs, self.peers, self.has_garbage) = Default::default();
        Ok(files.discard_mirror()?)
    }

    /// Returns the ids of the tombstones in the refs that have been fetched.
    pub fn tombstone_ids(&self) -> BTreeSet<String> {
        self.peers.values().flatten().flat_map(|peer| peer.manifest.tombstones.clone()).collect()
    }

    /// Has the manifests read again if they were read with another key.
    fn use_key(&mut self, key: &Key) {
        let digest = format::digest(key.text().as_bytes());
        if self.key != digest {
            (self.refs, self.peers, self.key) = (None, HashMap::new(), digest);
        }
    }
}

/// What a round that reached the remote has done.
#[derive(Default)]
pub struct Outcome {
    pub received: u64,
    pub sent: bool,
    pub machines: Vec<Machine>,
    /// What was wrong with single refs.
    pub problems: Vec<Error>,
}

/// What a round works with.
pub struct Round<'a> {
    pub services: &'a Services,
    pub mirror: Mirror<'a>,
    pub key: &'a Key,
    /// The name of this machine's ref.
    pub machine: &'a str,
    /// The ids of the tombstones that were made before this machine joined.
    pub earlier: &'a BTreeSet<String>,
}

impl Round<'_> {
    /// Passes on the outcome of work in the mirror.
    pub fn local<T>(&self, outcome: io::Result<T>) -> Result<T> {
        Ok(outcome.map_err(|error| Error::io("use", &self.mirror.folder, &error))?)
    }

    fn remote<T>(&self, action: &str, outcome: io::Result<T>) -> Result<T> {
        Ok(outcome.map_err(|error| problems::git(action, self.mirror.url, &error))?)
    }

    /// Asks the remote for its refs.
    pub async fn list(&self) -> Result<Refs> {
        self.local(self.mirror.ensure().await)?;
        self.remote("reach", self.mirror.list().await)
    }

    /// Fetches the refs if they have changed, and reads their manifests. Returns whether it fetched.
    /// Fails if there are refs, and all are for another key.
    pub async fn fetch(&self, memo: &mut Memo, listed: &Refs) -> Result<bool> {
        memo.use_key(self.key);
        let is_new = memo.refs.as_ref() != Some(listed);
        if is_new {
            memo.refs = None;
            let refs = self.remote("fetch from", self.mirror.fetch(listed).await)?;
            memo.peers.retain(|commit, _| refs.values().any(|known| known == commit));
            for commit in refs.values() {
                if !memo.peers.contains_key(commit) {
                    memo.peers.insert(commit.clone(), Peer::open(self, commit).await?);
                }
            }
            memo.refs = Some(refs);
        }
        let is_foreign =
            |peer: &std::result::Result<_, _>| matches!(peer, Err(Unreadable::OtherKey));
        if !memo.peers.is_empty() && memo.peers.values().all(is_foreign) {
            return Err(problems::wrong_key(false).into());
        }
        Ok(is_new)
    }

    /// Merges every ref that has been fetched, and sends what this machine's lacks.
    pub async fn exchange(&self, memo: &mut Memo, has_fetched: bool) -> Result<Outcome> {
        let generation = self.services.gate().generation();
        let mut ours = self.prepare(memo).await?;
        let (refs, mut outcome) = (memo.refs.clone().unwrap_or_default(), Outcome::default());
        let (mut remainders, mut has_merged) = (BTreeMap::new(), false);
        // A tombstone from one ref may cover what another has given, so all are read again after one.
        while let Some((name, commit)) = refs.iter().find(|it| !remainders.contains_key(it.0)) {
            let mut remainder = Remainder::default();
            if let Some(Ok(peer)) = memo.peers.get_mut(commit) {
                has_merged |= !peer.new_parts(&ours, &memo.merged).is_empty();
                let received;
                (received, remainder) = peer.merge(self, &ours, &mut memo.merged).await?;
                outcome.received += received;
            }
            remainders.insert(name, remainder);
            if self.services.gate().generation() != memo.merged_under.as_ref().map_or(0, |it| it.0)
            {
                ours = self.prepare(memo).await?;
                remainders.clear();
            }
        }
        if has_merged {
            ours = Outgoing::read(self.services, &mut memo.digests).await?;
        }
        outcome.sent = self.send(memo, &ours).await?;
        for (name, remainder) in remainders.into_iter().filter(|(name, _)| *name != self.machine) {
            outcome.problems.extend(self.close(memo, name, remainder).await);
        }
        // Nobody needs to wait for this, unless the mirror may hold what has just been forgotten.
        memo.has_garbage |= has_fetched || outcome.sent;
        if self.services.gate().generation() != generation {
            self.prune(memo).await?;
        }
        let mut in_use = HashSet::new();
        for (name, commit) in memo.refs.iter().flatten() {
            let Some(Ok(peer)) = memo.peers.get(commit) else { continue };
            in_use.extend(peer.keys().map(|(_, key)| key));
            outcome.machines.push(Machine {
                name: peer.manifest.name.clone(),
                reference: format!("{NAMESPACE}{name}"),
                sent_at: peer.manifest.sent_at,
                is_this_one: name == self.machine,
            });
        }
        memo.merged.retain(|key, _| in_use.contains(key));
        Ok(outcome)
    }

    /// Deletes the mirror's objects that no ref reaches.
    pub async fn prune(&self, memo: &mut Memo) -> Result<()> {
        memo.has_garbage = false;
        self.local(self.mirror.prune().await)
    }

    /// Brings up to date what is only kept for other machines, and returns what there is to send.
    async fn prepare(&self, memo: &mut Memo) -> Result<Outgoing> {
        let (services, store) = (self.services, &self.services.store);
        if let Some(problem) = services.settings().problems.first() {
            // A faulty line may be the one that keeps a project local.
            let message = format!("sync is paused until this is corrected: {}", problem.message);
            return Err(Error::new(ErrorKind::Config, message, &problem.hint).into());
        }
        let generation = services.gate().generation();
        let is_first = memo.merged_under.as_ref().is_none_or(|(known, _)| *known != generation);
        let mut is_behind = is_first;
        while is_behind {
            let mut tx = store.begin_in_background().await?;
            is_behind = replicas::catch_up(&mut tx).await?;
            store.commit_unpublished(&mut tx).await?;
        }
        handover::refresh(services, if is_first { time::now() - HANDOVER_AGE } else { i64::MAX })
            .await?;
        let ours = Outgoing::read(services, &mut memo.digests).await?;
        let under =
            Some((generation, ours.projects.local.iter().map(|it| it.id.clone()).collect()));
        if memo.merged_under != under {
            (memo.merged, memo.merged_under) = (Merged::new(), under);
        }
        Ok(ours)
    }

    /// Replaces this machine's ref unless it is up to date, and returns whether it did.
    async fn send(&self, memo: &mut Memo, ours: &Outgoing) -> Result<bool> {
        let old_commit = memo.refs.as_ref().and_then(|refs| refs.get(self.machine)).cloned();
        let old = old_commit.as_ref().and_then(|commit| memo.peers.get(commit)?.as_ref().ok());
        let mut parts = old.map(|old| old.manifest.parts.clone()).unwrap_or_default();
        let is_intact = |name: &String| old.is_some_and(|old| !old.damaged.contains(name));
        parts.retain(|name, part| is_intact(name) && ours.digests.get(name) == Some(&part.digest));
        let changed: Vec<&String> =
            ours.digests.keys().filter(|it| !parts.contains_key(*it)).collect();
        if changed.is_empty() && old.is_some_and(|old| old.manifest.parts == parts) {
            return Ok(false);
        }
        for names in changed.chunks(PARTS_AT_ONCE) {
            let (mut digests, mut files) = (Vec::new(), Vec::new());
            for name in names {
                let plain = ours.part(self.services, name).await?;
                digests.push(format::digest(&plain));
                files.push(self.key.encrypt(&plain)?);
            }
            let blobs = self.local(self.mirror.write(&files).await)?;
            let written =
                digests.into_iter().zip(blobs).map(|(digest, blob)| Part { digest, blob });
            parts.extend(names.iter().map(|name| name.to_string()).zip(written));
        }
        let manifest = Manifest {
            format: FORMAT,
            name: text::one_line(&gethostname::gethostname().to_string_lossy(), 60),
            sent_at: time::now(),
            tombstones: ours.tombstone_ids(),
            parts,
        };
        let sealed = self.key.seal(&serde_json::to_vec(&manifest)?)?;
        let blobs = manifest.parts.iter().map(|(name, part)| (name.as_str(), part.blob.as_str()));
        let mut refs = memo.refs.take().unwrap_or_default();
        let commit =
            self.local(self.mirror.commit(self.machine, blobs, (MANIFEST, &sealed)).await)?;
        let pushed = self.mirror.push(self.machine, old_commit.as_deref(), Some(&commit)).await;
        self.remote("push to", pushed)?;

        let own = Peer { manifest, damaged: Default::default() };
        memo.merged.extend(own.keys().map(|(_, key)| (key, Remainder::default())));
        refs.insert(self.machine.to_owned(), commit.clone());
        memo.peers.retain(|commit, _| refs.values().any(|known| known == commit));
        memo.peers.insert(commit, Ok(own));
        memo.refs = Some(refs);
        Ok(true)
    }

    /// Returns what is wrong with another machine's ref. One that holds something forgotten is deleted
    /// once all else in it is in ours, since its machine may never sync again. If that does, it sends a
    /// new one.
    async fn close(&self, memo: &mut Memo, name: &str, remainder: Remainder) -> Vec<Error> {
        let Some(commit) = memo.refs.as_ref().and_then(|refs| refs.get(name)).cloned() else {
            return Vec::new();
        };
        let peer = match memo.peers.get(&commit) {
            Some(Ok(peer)) => peer,
            Some(Err(why)) => return vec![problems::unreadable(name, *why)],
            None => return Vec::new(),
        };
        let (machine, mut found) = (peer.manifest.name.clone(), Vec::new());
        found.extend(
            (!peer.damaged.is_empty()).then(|| problems::damaged(&machine, peer.damaged.len())),
        );
        found.extend((remainder.newer > 0).then(|| problems::newer(&machine)));
        if !remainder.has_forgotten {
            return found;
        }
        if found.is_empty() && !remainder.has_others {
            match self.remote("delete a ref of", self.mirror.push(name, Some(&commit), None).await)
            {
                Ok(()) => {
                    memo.refs.iter_mut().for_each(|refs| drop(refs.remove(name)));
                    memo.peers.remove(&commit);
                    return found;
                }
                Err(DaemonError(error)) => found.push(error),
            }
        }
        found.push(problems::still_holding(&machine, name));
        found
    }
}
