//! Reads one ref, and merges what is new in it.

use std::collections::{BTreeSet, HashMap};

use super::format::{
    self, FORMAT, MANIFEST, MANIFEST_BYTES, Manifest, PROJECTS, Record, TOMBSTONES,
};
use super::incoming::{Incoming, Remainder};
use super::key::Unreadable;
use super::outgoing::Outgoing;
use super::projects::Projects;
use super::round::Round;
use crate::error::Result;
use crate::features::erase::synced;
use crate::policy::Tombstone;

/// This many parts are held in memory at a time.
pub const PARTS_AT_ONCE: usize = 32;

/// A ref whose manifest was signed with our key. It may be this machine's own.
#[derive(Clone)]
pub struct Peer {
    pub manifest: Manifest,
    /// The parts that are not as the manifest says.
    pub damaged: BTreeSet<String>,
}

/// What remained of each part that has been merged. A part is known by its digest, and by the
/// tombstones that its sender had applied.
pub type Merged = HashMap<(String, String), Remainder>;

impl Peer {
    /// Reads the manifest of a commit.
    pub async fn open(
        round: &Round<'_>,
        commit: &str,
    ) -> Result<std::result::Result<Self, Unreadable>> {
        let files = round.local(round.mirror.files(commit).await)?;
        let Some(file) = files.get(MANIFEST).filter(|file| file.bytes <= MANIFEST_BYTES) else {
            return Ok(Err(Unreadable::Damaged));
        };
        let sealed = round.local(round.mirror.read(&[&file.blob]).await)?.concat();
        Ok(round.key.unseal(&sealed).map(|plain| {
            let newer =
                Manifest { format: u32::MAX, name: "a machine".to_owned(), ..Manifest::default() };
            let manifest: Manifest = serde_json::from_slice(&plain).unwrap_or(newer);
            let parts = manifest.parts.iter();
            let damaged =
                parts.filter(|(name, part)| files.get(*name).is_none_or(|it| it.blob != part.blob));
            Self { damaged: damaged.map(|(name, _)| name.clone()).collect(), manifest }
        }))
    }

    /// Returns the keys of its parts in [`Merged`], by name.
    pub fn keys(&self) -> impl Iterator<Item = (&String, (String, String))> {
        let applied = format::digest(format!("{:?}", self.manifest.tombstones).as_bytes());
        self.manifest
            .parts
            .iter()
            .map(move |(name, part)| (name, (part.digest.clone(), applied.clone())))
    }

    /// Returns the records of each of these parts, with the number left for a newer release. A part
    /// that cannot be read has none, and is noted as damaged.
    async fn read(&mut self, round: &Round<'_>, names: &[&str]) -> Result<Vec<(Vec<Record>, u64)>> {
        let intact =
            |name: &&str| self.manifest.parts.get(*name).filter(|_| !self.damaged.contains(*name));
        let parts: Vec<_> = names.iter().map(|name| intact(name).cloned()).collect();
        let blobs: Vec<&str> = parts.iter().flatten().map(|part| part.blob.as_str()).collect();
        let mut files = round.local(round.mirror.read(&blobs).await)?.into_iter();
        let mut read = Vec::new();
        for (name, part) in names.iter().zip(&parts) {
            let plain = part.as_ref().and_then(|part| {
                let plain = round.key.decrypt(&files.next()?).ok();
                plain.filter(|plain| format::digest(plain) == part.digest)
            });
            self.damaged.extend(plain.is_none().then(|| name.to_string()));
            read.push(format::read(&plain.unwrap_or_default()));
        }
        Ok(read)
    }

    /// Returns the names of the parts that differ from ours, and have not been merged.
    pub fn new_parts(&self, ours: &Outgoing, merged: &Merged) -> Vec<String> {
        let is_new = |(name, key): &(&String, (String, String))| {
            !merged.contains_key(key) && ours.digests.get(*name) != Some(&key.0)
        };
        self.keys().filter(is_new).map(|(name, _)| name.clone()).collect()
    }

    /// Merges the parts that are new. Returns the number of changes here, and what remains of the ref.
    pub async fn merge(
        &mut self,
        round: &Round<'_>,
        ours: &Outgoing,
        merged: &mut Merged,
    ) -> Result<(u64, Remainder)> {
        if self.manifest.format > FORMAT {
            return Ok((0, Remainder { newer: 1, ..Remainder::default() }));
        }
        let keys: HashMap<String, _> = self.keys().map(|(name, key)| (name.clone(), key)).collect();
        let new = self.new_parts(ours, merged);
        let (mut received, mut remainder) = (0, Remainder::default());
        if !new.is_empty() {
            let remainders;
            (received, remainders) = self.merge_parts(round, ours, &new).await?;
            let intact = remainders.into_iter().filter(|(name, _)| !self.damaged.contains(name));
            merged.extend(intact.map(|(name, remainder)| (keys[&name].clone(), remainder)));
        }
        keys.values().filter_map(|key| merged.get(key)).for_each(|part| remainder += *part);
        Ok((received, remainder))
    }

    async fn merge_parts(
        &mut self,
        round: &Round<'_>,
        ours: &Outgoing,
        names: &[String],
    ) -> Result<(u64, Vec<(String, Remainder)>)> {
        let services = round.services;
        let (mut projects, mut tombstones, mut remainders) = (Vec::new(), Vec::new(), Vec::new());
        let has_news = names.iter().any(|name| name == TOMBSTONES);
        let first = &[PROJECTS, TOMBSTONES][..1 + usize::from(has_news)];
        for (name, (records, newer)) in first.iter().zip(self.read(round, first).await?) {
            remainders.push((name.to_string(), Remainder { newer, ..Remainder::default() }));
            for record in records {
                match record {
                    Record::Project(project) => projects.push(*project),
                    Record::Tombstone(tombstone) => tombstones.push(tombstone),
                    Record::Memory(_) => {}
                }
            }
        }
        // No memory can be placed without the projects, nor be trusted without the tombstones.
        if first.iter().any(|name| self.damaged.contains(*name)) {
            return Ok((0, Vec::new()));
        }
        let is_unapplied = |it: &&Tombstone| !self.manifest.tombstones.contains(&it.id);
        let mut incoming =
            Incoming::new(services, ours.tombstones.iter().filter(is_unapplied).collect());
        remainders[0].1 += incoming.projects(projects).await?;

        let names: Vec<&str> = names
            .iter()
            .map(String::as_str)
            .filter(|name| ![PROJECTS, TOMBSTONES].contains(name))
            .collect();
        let here =
            Projects::read(&services.gate(), &mut *services.store.read_long().await?).await?;
        let known = ours.tombstone_ids();
        tombstones.retain(|it| !known.contains(&it.id) && !synced::is_about(it, &here.local));
        if !tombstones.is_empty() {
            // The sender may have edited a forgotten phrase out of a memory, which must not go with it.
            // What it has saved since is added afterwards, so no clock can get that erased.
            self.merge_memories(round, &mut incoming, &names, true).await?;
            incoming.forgotten.clear();
        }
        for tombstone in tombstones {
            let is_earlier = round.earlier.contains(&tombstone.id);
            synced::adopt(services, tombstone, &here.synced, is_earlier).await?;
            incoming.received += 1;
        }
        let mut of_memories = self.merge_memories(round, &mut incoming, &names, false).await?;
        if !incoming.forgotten.is_empty() {
            synced::erase_copies(services, &incoming.forgotten).await?;
            of_memories = self.merge_memories(round, &mut incoming, &names, false).await?;
        }
        remainders.extend(names.iter().map(|name| name.to_string()).zip(of_memories));
        Ok((incoming.received, remainders))
    }

    async fn merge_memories(
        &mut self,
        round: &Round<'_>,
        incoming: &mut Incoming<'_>,
        names: &[&str],
        only_known: bool,
    ) -> Result<Vec<Remainder>> {
        let memory = |record| match record {
            Record::Memory(memory) => Some(*memory),
            _ => None,
        };
        let mut remainders = Vec::new();
        for names in names.chunks(PARTS_AT_ONCE) {
            let (parts, newer): (Vec<_>, Vec<_>) =
                self.read(round, names).await?.into_iter().unzip();
            let parts = parts.into_iter().map(|part| part.into_iter().filter_map(memory).collect());
            let merged = incoming.memories(parts.collect(), only_known).await?;
            remainders
                .extend(merged.into_iter().zip(newer).map(|(it, newer)| Remainder { newer, ..it }));
        }
        Ok(remainders)
    }
}
