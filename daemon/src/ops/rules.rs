//! Adds, changes, lists, tests and removes rules.

use std::path::PathBuf;

use ctxmgr_calls::rules::validate;
use ctxmgr_core::api::*;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, details, text};

use super::{Scope, memory, save};
use crate::analysis::comparable;
use crate::analysis::rules::{check, gist::Gist};
use crate::error::Result;
use crate::features::staleness::Checkout;
use crate::features::{knowledge, rules};
use crate::policy;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::{self, ProjectRow};
use crate::store::{self, Db, Tx, Visibility};

const LATEST_HITS: u32 = 10;
const CAUGHT: u32 = 20;

/// Saves a rule as a confirmed convention. Fails if its check is not valid, or it is to block
/// without one.
pub async fn add(scope: &Scope<'_>, tx: &mut Tx, op: AddRule) -> Result<RuleSaved> {
    op.check.iter().try_for_each(validate)?;
    let (project, words) =
        (scope.project_to_write(tx, op.project.as_deref()).await?, op.words.trim());
    let own = |row: &MemoryRow| row.project_id.as_ref() == Some(&project.id);
    let visibility = Visibility::Project(Some(project.id.clone()));
    let known = by_words(tx, &visibility, words).await?.filter(own);
    let before = known.as_ref().and_then(|row| row.memory.check());
    let check = op.check.map(|it| from_root(scope, &project, it)).or(before.clone());
    // Lifting is never a side effect.
    let block = op.block || known.as_ref().is_some_and(|row| row.memory.blocking.is_some());
    require_check(block, &check)?;
    let saved = save::save(scope, tx, Some(&project.id), Kind::Convention, |rule| {
        (rule.title, rule.content) = match &known {
            Some(known) => (known.memory.title.clone(), known.memory.content.clone()),
            None => (knowledge::title(words), words.to_owned()),
        };
        if rule.category.is_empty() {
            rule.category = Gist::of(words).category().to_string();
        }
        // What is saved again is wanted again.
        (rule.confidence, rule.muted, rule.wrong) = (Some(Confidence::Confirmed), false, None);
        rule.is_global |= op.global;
        set_check(rule, check.clone(), block);
    })
    .await?;
    conclude(scope, tx, &saved.id, saved.outcome, before).await
}

/// Gives a rule a check, makes it block or lifts it. Fails like [`add`], or if the rule is unknown.
pub async fn change(scope: &Scope<'_>, tx: &mut Tx, op: ChangeRule) -> Result<RuleSaved> {
    op.check.iter().try_for_each(validate)?;
    let old = named(scope, tx, op.project.as_deref(), &op.id).await?;
    let (before, block) = (old.memory.check(), op.block.unwrap_or(old.memory.blocking.is_some()));
    if tx.is_for_agent && !block && old.memory.blocking.is_some() {
        let message = format!("only the user can lift rule {}", old.memory.id);
        return Err(policy::rules::persons_alone(message).into());
    }
    // A team file keeps its proposal for the others.
    if !block && op.check.is_none() && store::team::link(tx, old.seq).await?.is_some() {
        memories::amend(tx, &old, |rule| rule.blocking = None).await?;
        let lifted = memories::by_seq(tx, old.seq).await?.unwrap_or(old);
        let rule = described(tx, lifted).await?;
        return Ok(RuleSaved {
            rule,
            outcome: Outcome::Updated,
            replaced: None,
            team_problem: None,
        });
    }
    let check = op.check.or(before.clone());
    require_check(block, &check)?;
    let mut rule = Memory { updated: scope.at.max(old.memory.updated), ..old.memory.clone() };
    set_check(&mut rule, check, block);
    let outcome = scope.revise(tx, &old, rule).await?;
    conclude(scope, tx, &old.memory.id, outcome, before).await
}

/// Returns a check whose paths start at the project's root. A leading `./` is the caller's folder.
fn from_root(scope: &Scope<'_>, project: &ProjectRow, mut check: Check) -> Check {
    let Some(folder) = scope.folder.as_deref().map(real_path) else { return check };
    let worktree = Checkout::of(project, Some(&folder)).map(|checkout| checkout.root);
    let roots = project.root_paths.iter().map(PathBuf::from).chain(worktree);
    let below = roots.filter_map(|root| Some(folder.strip_prefix(root).ok()?.to_string_lossy()));
    if let Some(below) = below.min_by_key(|it| it.len()).filter(|it| !it.is_empty()) {
        for path in check.path.iter_mut().filter(|path| path.starts_with("./")) {
            *path = format!("{}{}", below.replace('\\', "/"), &path[1..]);
        }
    }
    check
}

fn require_check(block: bool, check: &Option<Check>) -> Result<()> {
    if block && check.is_none() {
        let hint = "Give it a command, a path, a text or a command to pass before a stop.";
        return Err(Error::invalid("a rule without a check cannot block", hint).into());
    }
    Ok(())
}

/// Sets what a rule's author wants.
pub fn set_check(rule: &mut Memory, check: Option<Check>, block: bool) {
    rule.set(details::CHECK, check);
    if block { rule.set(details::BLOCK, true) } else { rule.unset(details::BLOCK) }
}

/// Settles what a person has just asked for, even if somebody else had asked for it before.
async fn conclude(
    scope: &Scope<'_>,
    tx: &mut Tx,
    id: &str,
    mut outcome: Outcome,
    before: Option<Check>,
) -> Result<RuleSaved> {
    let mut row = memory::by_id(scope, tx, Some(ALL_PROJECTS), id).await?;
    if !tx.is_for_agent && row.memory.asks_to_block() != row.memory.blocking {
        accept(tx, &row).await?;
        (row, outcome) =
            (memory::by_id(scope, tx, Some(ALL_PROJECTS), id).await?, Outcome::Updated);
    }
    let rule = described(tx, row).await?;
    let replaced = before.filter(|before| Some(before) != rule.check.as_ref());
    Ok(RuleSaved { rule, outcome, replaced, team_problem: None })
}

/// Makes a rule block as its author has proposed. Fails for an agent.
pub async fn accept(tx: &mut Tx, row: &MemoryRow) -> Result<()> {
    memories::amend(tx, row, |rule| (rule.blocking, rule.draft) = (rule.asks_to_block(), None))
        .await
}

/// Deletes a rule, and returns it as it was. Fails if it is unknown.
pub async fn remove(scope: &Scope<'_>, tx: &mut Tx, op: RemoveRule) -> Result<Rule> {
    let row = named(scope, tx, op.project.as_deref(), &op.id).await?;
    let rule = described(tx, row).await?;
    let removal = RemoveMemory { id: rule.id.clone(), project: Some(ALL_PROJECTS.to_owned()) };
    memory::remove(scope, tx, removal).await?;
    Ok(rule)
}

async fn by_words(db: &mut Db, visibility: &Visibility, words: &str) -> Result<Option<MemoryRow>> {
    let key = |text: &str| comparable(text.trim().trim_end_matches(['.', '!']));
    let has_them = |row: &MemoryRow| key(&row.memory.words()) == key(words);
    let mut rows = store::rules::listed(db, visibility).await?;
    rows.retain(has_them);
    // A project's own rule comes before another's global one.
    Ok(rows.into_iter().min_by_key(|row| row.project_id.as_deref() != visibility.binds().1))
}

/// Finds a rule by its id, its words or its title. An id counts in any project, since a person is
/// shown one in a session whose folder they may not be in.
async fn named(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    name: &str,
) -> Result<MemoryRow> {
    let visibility = scope.visibility(db, project).await?;
    let is_rule =
        |row: &MemoryRow| row.memory.kind == Kind::Convention || row.memory.blocking.is_some();
    let anywhere = if scope.is_agent() { &visibility } else { &Visibility::Everything };
    let found = [
        memories::by_id(db, anywhere, name.trim()).await?,
        by_words(db, &visibility, name).await?,
        memories::by_title(db, &visibility, name).await?,
    ];
    let missing = || {
        let message = format!("there is no rule `{}` here", text::truncate(name, 200));
        Error::not_found(message, "`ctxmgr rule list` shows them.").into()
    };
    found.into_iter().flatten().find(is_rule).ok_or_else(missing)
}

async fn selected(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    id: Option<&str>,
) -> Result<Vec<MemoryRow>> {
    match id {
        Some(id) => Ok(vec![named(scope, db, project, id).await?]),
        None => {
            let visibility = scope.visibility(db, project).await?;
            store::rules::listed(db, &visibility).await
        }
    }
}

/// Lists the rules with their hits.
pub async fn list(scope: &Scope<'_>, db: &mut Db, op: ListRules) -> Result<RuleList> {
    let mut rules = Vec::new();
    for row in selected(scope, db, op.project.as_deref(), op.id.as_deref()).await? {
        rules.push(described(db, row).await?);
    }
    rules.sort_by_key(|rule| rule.effect as u8);
    Ok(RuleList { rules })
}

/// Returns the change that a rule waits in review for, if it does.
pub fn proposal(rule: &Memory) -> Option<String> {
    let ended = rule.blocking.iter().map(|check| format!("stop blocking {check}"));
    let changes: Vec<String> =
        ended.chain(rule.asks_to_block().map(|it| format!("block {it}"))).collect();
    policy::rules::is_proposal(rule).then(|| changes.join(", and "))
}

async fn described(db: &mut Db, row: MemoryRow) -> Result<Rule> {
    let (hits, memory) = (store::rules::hits(db, row.seq, LATEST_HITS).await?, &row.memory);
    let caught = |hit: store::rules::HitRow| Caught {
        at: hit.at,
        hit: hit.hit.parse().unwrap_or(RuleHit::Reminded),
        call: hit.event.map(|event| rules::describe(&event)).unwrap_or_default(),
        session_id: hit.session_id,
        origin: hit.origin,
    };
    Ok(Rule {
        id: memory.id.clone(),
        global: memory.is_global,
        words: memory.words(),
        check: memory.check(),
        effect: memory.effect(),
        proposal: proposal(memory),
        suggested_check: memory.check().is_none().then(|| check::of(&memory.content)).flatten(),
        hits: hits.first().map_or(0, |latest| latest.total),
        latest_hits: hits.into_iter().map(caught).collect(),
        project_name: row.project_name,
    })
}

/// Replays history against rules. Fails if the named one is unknown or has no check.
pub async fn test(scope: &Scope<'_>, db: &mut Db, op: TestRules) -> Result<RulesTested> {
    let mut project =
        scope.visibility(db, op.project.as_deref()).await?.binds().1.map(str::to_owned);
    let tested = match op.check {
        Some(mut check) => {
            if let Some(project) = projects::by_id(db, project.as_deref()).await? {
                check = from_root(scope, &project, check);
            }
            let rule = ctxmgr_calls::rules::Rule::new(String::new(), String::new(), check)?;
            vec![rule.held(project.clone(), false)]
        }
        None => {
            let rows = selected(scope, db, op.project.as_deref(), op.id.as_deref()).await?;
            let tested: Vec<_> = rows.iter().filter_map(rules::applied).collect::<Result<_>>()?;
            match (&op.id, &tested[..]) {
                (Some(id), []) => {
                    let message = format!("`{id}` is told only, so it catches nothing");
                    return Err(Error::invalid(message, "Give a check to test.").into());
                }
                (Some(_), [rule]) => project = rule.project.clone().or(project),
                _ => {}
            }
            tested
        }
    };
    let limit = op.limit.unwrap_or(CAUGHT) as usize;
    rules::replay::run(&scope.services.home, db, project.as_deref(), tested, limit).await
}
