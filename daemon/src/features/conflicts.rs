//! Asks in review about two texts of one memory or project that were written concurrently. The later
//! is in force, and the other is in the history.

use ctxmgr_core::api::{Alternative, Conflict, Draft, FormerText, Kind, Memory, Profile};
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::{details, ids, time};

use crate::analysis::lineage::{ProfileLineage, Replica, text_of};
use crate::error::Result;
use crate::policy::{Dating, Gate};
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Tx, Visibility, projects, replicas};

const QUOTED_CHARS: usize = 2_000;

/// The two texts of one question.
struct Pair<'a> {
    /// The id of the memory or the project.
    id: &'a str,
    name: String,
    conflict: Conflict,
    /// The rival's number in the history.
    number: i64,
    /// The command that puts the rival in force.
    command: String,
    texts: [String; 2],
    at: i64,
}

impl Pair<'_> {
    fn question(self) -> Memory {
        let Self { id, name, conflict, number, command, texts, at } = self;
        let [current, rival] = texts.map(|text| truncate(&text, QUOTED_CHARS));
        let title = format!("{name} was edited in two places at once");
        let content = format!(
            "In force: {current}\n\nThe other: {rival}\n\nApproving or rejecting keeps the one in \
             force. `{command}` takes the other."
        );
        let draft = Draft { title: title.clone(), category: "note".to_owned(), ..Draft::default() };
        let memory = Memory {
            id: ids::digest(format!("{id} {number} {conflict:?}"))[..12].to_owned(),
            kind: Kind::Observation,
            draft: Some(draft),
            title,
            content,
            created: at,
            updated: at,
            origin: "sync".to_owned(),
            ..Memory::default()
        };
        let subject = (id.to_owned(), number);
        memory
            .with(details::DISAGREEING, [subject.clone(), subject])
            .with(details::CONFLICT, conflict)
    }
}

/// Returns a question for each rival of a saved memory's text.
pub fn of_memory(replica: &Replica) -> Vec<Memory> {
    let is_saved = |memory: &&Memory| memory.kind.is_curated();
    let Some(current) = replica.current.as_ref().filter(is_saved) else { return Vec::new() };
    let question = |rival: &Memory| {
        let quote = |it: &Memory| {
            let title = (rival.title != current.title).then(|| format!("{}: ", it.title));
            let verb = if it.blocking.is_some() { "blocks" } else { "warns against" };
            let check = it.check().map(|check| format!("{verb} {check}, "));
            let (title, check) = (title.unwrap_or_default(), check.unwrap_or_default());
            format!("{title}{} ({check}{})", it.content, time::date(it.updated))
        };
        Pair {
            id: &current.id,
            name: format!("\"{}\"", one_line(&current.title, 60)),
            conflict: Conflict { field: None, current: text_of(current), rival: text_of(rival) },
            number: rival.revision,
            command: format!("ctxmgr card edit {} --restore {}", current.id, rival.revision),
            texts: [current, rival].map(quote),
            at: current.updated.max(rival.updated),
        }
        .question()
    };
    replica.rivals().into_iter().map(question).collect()
}

/// Returns a question for each rival of a project's texts.
pub fn of_project(id: &str, profile: &Profile, lineage: &ProfileLineage) -> Vec<Memory> {
    let question = |rival: &FormerText| {
        let texts = [rival.field.text(profile), rival.text.clone()];
        let [current, other] = texts.each_ref().map(ids::digest);
        Pair {
            id,
            name: format!("The project's \"{}\"", rival.field.label()),
            conflict: Conflict { field: Some(rival.field), current, rival: other },
            number: rival.number.into(),
            command: format!("ctxmgr project restore {} --project {id}", rival.number),
            texts,
            at: time::now(),
        }
        .question()
    };
    lineage.rivals(profile).into_iter().map(question).collect()
}

/// Puts questions into a project's review, unless they are there.
pub async fn ask(
    gate: &Gate<'_>,
    tx: &mut Tx,
    project: &str,
    questions: Vec<Memory>,
) -> Result<()> {
    for question in questions {
        if !memories::exists(tx, &question.id).await? {
            let question = gate.memory(Some(project), question, Dating::Now)?;
            memories::insert(tx, Some(project), &question).await?;
        }
    }
    Ok(())
}

/// What a question is about.
enum Subject {
    Memory(Box<MemoryRow>),
    Project(Box<projects::ProjectRow>),
}

async fn subject(db: &mut Db, question: &Memory) -> Result<Option<(Subject, Conflict)>> {
    let (Some([(id, _), _]), Some(conflict)) =
        (question.get(details::DISAGREEING), question.get(details::CONFLICT))
    else {
        return Ok(None);
    };
    let subject = match conflict.field {
        Some(_) => projects::by_id(db, Some(&id)).await?.map(|it| Subject::Project(it.into())),
        None => {
            let row = memories::by_id(db, &Visibility::Everything, &id).await?;
            row.map(|it| Subject::Memory(it.into()))
        }
    };
    Ok(subject.map(|subject| (subject, conflict)))
}

/// Returns whether a question would still be asked as it is.
pub async fn is_open(db: &mut Db, question: &Memory) -> Result<bool> {
    let open = match subject(db, question).await? {
        Some((Subject::Memory(row), _)) => of_memory(&replicas::of(db, &row).await?.replica),
        Some((Subject::Project(project), _)) => {
            of_project(&project.id, &project.profile, &projects::lineage(db, &project).await?)
        }
        None => Vec::new(),
    };
    Ok(open.iter().any(|open| open.id == question.id))
}

/// Returns the text in force and its rival, if both are still known.
pub async fn alternatives(db: &mut Db, question: &Memory) -> Result<Option<[Alternative; 2]>> {
    Ok(match subject(db, question).await? {
        Some((Subject::Memory(row), conflict)) => {
            let history = memories::revisions(db, row.seq).await?;
            let rival = history.into_iter().find(|it| text_of(it) == conflict.rival);
            rival.map(|rival| [row.memory, rival].map(alternative))
        }
        Some((Subject::Project(project), Conflict { field: Some(field), rival, .. })) => {
            let text = |content| Alternative {
                id: None,
                title: field.label().to_owned(),
                content,
                written_at: None,
            };
            let rival = project.profile.history.iter().rfind(|it| ids::digest(&it.text) == rival);
            rival.map(|rival| [field.text(&project.profile), rival.text.clone()].map(text))
        }
        _ => None,
    })
}

/// Returns a memory as one side of a question.
pub fn alternative(Memory { id, title, content, updated, .. }: Memory) -> Alternative {
    Alternative { id: Some(id), title, content, written_at: Some(updated) }
}

/// Takes back the verdict on a question, whose subject has its former text again.
pub async fn reopen(gate: &Gate<'_>, tx: &mut Tx, project: &str, question: &Memory) -> Result<()> {
    let questions = match subject(tx, question).await? {
        Some((Subject::Memory(row), Conflict { rival, .. })) => {
            replicas::change(tx, &row, |lineage| lineage.texts.write_beside(&rival, 0)).await?;
            of_memory(&replicas::of(tx, &row).await?.replica)
        }
        Some((Subject::Project(row), Conflict { field: Some(field), rival, .. })) => {
            let mut lineage = projects::lineage(tx, &row).await?;
            lineage.reopen(field, &rival);
            projects::save_lineage(tx, &row.id, &lineage).await?;
            of_project(&row.id, &row.profile, &lineage)
        }
        _ => Vec::new(),
    };
    ask(gate, tx, project, questions).await
}

/// Keeps the text in force, on every machine. The other stays in the history.
pub async fn settle(tx: &mut Tx, question: &Memory) -> Result<()> {
    if !is_open(tx, question).await? {
        return Ok(());
    }
    match subject(tx, question).await? {
        Some((Subject::Memory(row), Conflict { rival, .. })) => {
            replicas::change(tx, &row, |lineage| lineage.texts.replace(&rival)).await
        }
        Some((Subject::Project(project), Conflict { field: Some(field), rival, .. })) => {
            let mut lineage = projects::lineage(tx, &project).await?;
            lineage.settle(field, &rival);
            projects::save_lineage(tx, &project.id, &lineage).await
        }
        _ => Ok(()),
    }
}
