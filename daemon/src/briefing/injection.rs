//! Chooses the memories that a session is told: the standing ones, and those that fit a prompt.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::{Budget, Kind, Memory};
use ctxmgr_core::limits::INJECTED_CHARS;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::settings::{MAX_CARDS, Setting, Settings, TIER1_TOKENS, TIER2_TOKENS};
use ctxmgr_core::text::estimate_tokens;

use super::compose::{self, Frame, Item};
use super::prompt::{self, Asked};
use crate::error::Result;
use crate::features::host_notes::Loaded;
use crate::features::staleness::{self, Requester};
use crate::features::{disagreements, identity};
use crate::search::SearchEngine;
use crate::store::filter::Filter;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::{self, ProjectRow};
use crate::store::{Db, Visibility};

const TOP_TOOL_HINTS: usize = 5;

/// What a session knows already.
#[derive(Default)]
pub struct Known {
    /// The keys of the items that it has been given.
    pub given: HashSet<String>,
    pub loaded: Loaded,
}

/// What a session could be told at one moment.
pub struct Injection {
    frame: Frame,
    pub items: Vec<Item>,
    /// The number of tier 1 items that found no room.
    left_out: usize,
}

impl Injection {
    /// Chooses the standing memories (tier 1) and those that match the prompt (tier 2). Tier 1 is
    /// always chosen as for a new session and then reduced by what was `given`, so that the items
    /// left out do not trickle in with every later prompt.
    pub async fn choose(
        engine: &SearchEngine,
        db: &mut Db,
        project: Option<&ProjectRow>,
        folder: Option<&Path>,
        asked: Option<Asked<'_>>,
        Known { given, loaded }: &Known,
    ) -> Result<Self> {
        let frame = Frame::new(project.map(|project| project.name.as_str()));
        if project.is_some_and(|project| !project.profile.context_enabled) {
            return Ok(Self { frame, items: Vec::new(), left_out: 0 });
        }
        let settings = engine.services.settings();
        let max_cards = settings.number(&MAX_CARDS);
        let room = frame.room(settings.number(&TIER1_TOKENS));
        let (mut candidates, mut total) = standing(db, project, folder, loaded, room).await?;
        let parent = parent(db, project, folder).await?;
        if let Some((parent, root)) = &parent {
            let (mut inherited, count) =
                standing(db, Some(parent), Some(root), loaded, room).await?;
            // The global memories are among both.
            let shown = inherited.len();
            inherited.retain(|item| candidates.iter().all(|own| own.key != item.key));
            total += count - (shown - inherited.len());
            candidates.extend(inherited);
        }
        let mut items = compose::fit_and_name(&candidates, room, max_cards);
        let left_out = total - items.len();
        items.retain(|item| !given.contains(&item.key) && !given.contains(item.whole_key()));

        if let Some(asked) = asked {
            let visibility = Visibility::Project(project.map(|project| project.id.clone()));
            let room = frame.room(settings.number(&TIER2_TOKENS));
            let parent = parent.as_ref().map(|(parent, _)| parent.id.as_str());
            let filter = Filter { parent, ..Filter::new(&visibility) };
            let mut matches =
                prompt::close_matches(engine, db, filter, folder, asked, room).await?;
            matches
                .retain(|m| !given.contains(&m.key) && items.iter().all(|item| item.key != m.key));
            let matches = compose::fit(matches, room, max_cards);
            items.retain(|item| matches.iter().all(|it| it.key != item.whole_key()));
            // A standing card gives its place to one that fits the prompt, and is due again later.
            let cards = items.iter().chain(&matches).filter(|item| item.is_card).count();
            let standing = items.iter_mut().rev().filter(|item| item.is_card);
            for item in standing.take(cards.saturating_sub(max_cards)) {
                *item = item.named().unwrap_or_else(|| item.clone());
            }
            items.extend(matches);
        }
        Ok(Self { frame, items, left_out })
    }

    /// Puts items before and after the chosen ones, then drops from the end what the host's
    /// limit has no room for.
    pub fn surround(&mut self, before: Vec<Item>, after: Vec<Item>) {
        self.items.splice(0..0, before);
        self.items.extend(after);
        // One host counts bytes.
        while self.text().len() > INJECTED_CHARS {
            self.left_out += usize::from(self.items.pop().is_some_and(|item| item.tier == 1));
        }
    }

    /// Renders the items as the text that the model is given.
    pub fn text(&self) -> String {
        let has_tier_1 = self.items.iter().any(|item| item.tier == 1);
        self.frame.render(&self.items, if has_tier_1 { self.left_out } else { 0 })
    }

    /// Returns what the chosen items take of each limit in the settings, under its key.
    pub fn budgets(&self, settings: &Settings) -> Vec<Budget> {
        let tokens = |tier| {
            let items = self.items.iter().filter(|item| item.tier == tier).cloned();
            estimate_tokens(&self.frame.render(&items.collect::<Vec<_>>(), 0))
        };
        let cards = self.items.iter().filter(|item| item.is_card).count();
        let budget = |(setting, used): (Setting, usize)| Budget {
            name: setting.key.to_owned(),
            limit: settings.number(&setting),
            used,
        };
        [(TIER1_TOKENS, tokens(1)), (TIER2_TOKENS, tokens(2)), (MAX_CARDS, cards)]
            .map(budget)
            .into()
    }

    /// Says which of the standing items did not fit, and what would make room for them.
    pub fn warnings(&self, gives_full_content: bool) -> Vec<String> {
        let shortened = || self.items.iter().filter(|item| item.tier == 1 && !item.is_whole());
        let cut = shortened().filter(|item| item.is_statement());
        let mut faults: Vec<String> =
            cut.map(|item| format!("the text of \"{}\" is cut", item.reason)).collect();
        let named =
            shortened().filter(|it| !it.is_statement() && (gives_full_content || !it.is_card));
        for (count, fate) in [(named.count(), "only named"), (self.left_out, "left out")] {
            let subject = if count == 1 { "memory is" } else { "memories are" };
            faults.extend((count > 0).then(|| format!("{count} {subject} {fate}")));
        }
        let advice = format!(
            "Unpin or shorten something, or raise `{}` or `{}`.",
            TIER1_TOKENS.key, MAX_CARDS.key
        );
        let warning = format!(
            "Not all that every session should be told fits: {}. {advice}",
            faults.join(", ")
        );
        (!faults.is_empty()).then_some(warning).into_iter().collect()
    }

    /// Returns the keys by which a hook confirms the items.
    pub fn keys(&self) -> Vec<String> {
        self.items.iter().map(|item| item.key.clone()).collect()
    }
}

/// Returns the project of a submodule's parent with its folder, unless it is to be told nothing.
async fn parent(
    db: &mut Db,
    project: Option<&ProjectRow>,
    folder: Option<&Path>,
) -> Result<Option<(ProjectRow, PathBuf)>> {
    let Some(id) = identity::parent_project(db, folder).await? else { return Ok(None) };
    let parent = projects::by_id(db, Some(&id)).await?;
    let is_told =
        |it: &ProjectRow| it.profile.context_enabled && project.is_none_or(|own| own.id != id);
    let root = folder.and_then(Repository::around).and_then(|own| own.superproject());
    Ok(parent.filter(is_told).zip(root.map(|root| root.worktree)))
}

/// Returns tier 1's candidates in order of importance, and how many there are in all.
async fn standing(
    db: &mut Db,
    project: Option<&ProjectRow>,
    folder: Option<&Path>,
    loaded: &Loaded,
    room: usize,
) -> Result<(Vec<Item>, usize)> {
    let profile = project.map(|project| project.profile.clone()).unwrap_or_default();
    let mut statements =
        vec![("custom-instruction", "Custom instruction", profile.custom_instruction)];
    if profile.include_project_context {
        statements.extend([
            ("goals", "Goals", profile.goals),
            ("conventions", "Conventions", profile.conventions),
            ("key-files", "Key files", profile.key_files.join(", ")),
        ]);
    }
    let mut items: Vec<Item> = statements
        .into_iter()
        .filter(|(_, _, content)| !content.trim().is_empty())
        .map(|(id, label, content)| Item::statement(id, label, &content, room))
        .collect();

    let id = project.map(|project| project.id.as_str());
    let (mut rows, total) = memories::standing(db, id).await?;
    let (overriding, listed) = (disagreements::overriding(db, id).await?, rows.len());
    for row in &mut rows {
        if let Some(newer) = overriding.get(&row.memory.id) {
            *row = MemoryRow {
                memory: Memory { pinned: true, ..newer.memory.clone() },
                ..newer.clone()
            };
        }
    }
    let mut seen = HashSet::new();
    rows.retain(|row| seen.insert(row.seq) && !loaded.includes(&row.memory));
    let mut total = items.len() + total as usize - (listed - rows.len());
    let mut hints = 0;
    for (MemoryRow { memory, .. }, assessment) in
        staleness::freshest_first(db, folder, Requester::Hook, rows).await?
    {
        let reason = match &memory {
            Memory { selected: true, .. } => "selected",
            Memory { pinned: true, .. } => "pinned",
            Memory { kind: Kind::Convention, .. } => "confirmed convention",
            _ if hints == TOP_TOOL_HINTS => {
                total -= 1;
                continue;
            }
            _ => {
                hints += 1;
                "tool hint"
            }
        };
        let item =
            Item::memory(&memory, &memory.content, 1, reason.to_owned()).noted(assessment.note());
        items.push(if item.is_card && !profile.include_full_content {
            item.briefly()
        } else {
            item
        });
    }
    Ok((items, total))
}
