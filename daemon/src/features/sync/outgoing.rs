//! Makes this machine's parts from its store.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::format::{self, MemoryRecord, PROJECTS, Record, TOMBSTONES};
use super::projects::{Projects, sorted_ids};
use crate::error::Result;
use crate::features::erase::synced;
use crate::policy::Tombstone;
use crate::services::Services;
use crate::store::replicas::{self, Stored};

/// What this machine has to send, as of one moment.
pub struct Outgoing {
    pub projects: Projects,
    pub tombstones: Vec<Tombstone>,
    /// The digest of each part, by name.
    pub digests: BTreeMap<String, String>,
    /// The id by which all machines know each project that leaves, by its id here.
    common_ids: BTreeMap<String, String>,
}

/// The digests of the memories' parts, so that only a part that has changed is made again.
#[derive(Default)]
pub struct Digests {
    /// The common ids, and the ids of the local projects, under which they were made.
    projects: (BTreeMap<String, String>, Vec<String>),
    /// Each part's stamp, and its digest unless it has nothing to send.
    parts: HashMap<String, (i64, Option<String>)>,
}

impl Outgoing {
    /// Works out the digests of all parts.
    pub async fn read(services: &Services, known: &mut Digests) -> Result<Self> {
        let mut db = services.store.read_long().await?;
        let projects = Projects::read(&services.gate(), &mut db).await?;
        let tombstones = synced::to_send(services, &mut db, &projects.local).await?;
        let common_ids: BTreeMap<_, _> = projects
            .synced
            .iter()
            .map(|it| (it.id.clone(), sorted_ids(it).swap_remove(0)))
            .collect();
        let under = (common_ids.clone(), projects.local.iter().map(|it| it.id.clone()).collect());
        if known.projects != under {
            *known = Digests { projects: under, parts: HashMap::new() };
        }
        let mut outgoing = Self { projects, tombstones, digests: BTreeMap::new(), common_ids };
        let stamps = replicas::part_stamps(&mut db).await?;
        drop(db);
        for (name, stamp) in stamps {
            let digest = match known.parts.get(&name).filter(|(known, _)| *known == stamp) {
                Some((_, digest)) => digest.clone(),
                None => {
                    let plain = outgoing.part(services, &name).await?;
                    (!plain.is_empty()).then(|| format::digest(&plain))
                }
            };
            known.parts.insert(name.clone(), (stamp, digest.clone()));
            outgoing.digests.extend(digest.map(|digest| (name, digest)));
        }
        for name in [PROJECTS, TOMBSTONES] {
            let digest = format::digest(&outgoing.part(services, name).await?);
            outgoing.digests.insert(name.to_owned(), digest);
        }
        Ok(outgoing)
    }

    fn project_ids(&self) -> Vec<&str> {
        self.common_ids.keys().map(String::as_str).collect()
    }

    /// Returns the ids of the tombstones.
    pub fn tombstone_ids(&self) -> BTreeSet<String> {
        self.tombstones.iter().map(|tombstone| tombstone.id.clone()).collect()
    }

    /// Returns the plaintext of a part, which may have changed since its digest was made.
    pub async fn part(&self, services: &Services, name: &str) -> Result<Vec<u8>> {
        let mut db = services.store.read_long().await?;
        let records: Vec<Record> = match name {
            TOMBSTONES => self.tombstones.iter().cloned().map(Record::Tombstone).collect(),
            PROJECTS => {
                let records = self.projects.records(&mut db).await?;
                records.into_iter().map(|record| Record::Project(record.into())).collect()
            }
            _ => {
                let record = |Stored { digest, project_id, replica, .. }| {
                    let project = project_id.and_then(|id| self.common_ids.get(&id).cloned());
                    Record::Memory(MemoryRecord { digest, project, replica }.into())
                };
                let stored = replicas::part(&mut db, &self.project_ids(), name).await?;
                stored.into_iter().map(record).collect()
            }
        };
        Ok(format::write(records))
    }
}
