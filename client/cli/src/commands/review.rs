//! Implements `ctxmgr review`.

use ctxmgr_core::api::{
    ActionKind, Candidate, CandidateList, Enforce, Kind, ListCandidates, Review, Reviewed, Verdict,
};
use ctxmgr_core::{Result, hosts, text, time};

use super::{Store, card, input};
use crate::output::{Report, layout};

/// The arguments of `ctxmgr review`.
#[derive(clap::Args)]
pub struct ReviewArgs {
    /// A name, id or path [default: this folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the candidates, newest first (the default)
    List {
        /// Most candidates, from 1 to 1000
        #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: Option<u32>,
    },
    /// Print candidates whole, with their evidence and similar cards
    Show(Ids),
    /// Make one card, or one confirmed convention, of the candidates named
    Approve {
        #[command(flatten)]
        ids: Ids,
        #[command(flatten)]
        fields: Fields,
        /// Give a rule its ready-made check, which then reminds
        #[arg(long)]
        check: bool,
        /// Give a rule its ready-made check, which then blocks
        #[arg(long)]
        block: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Change a candidate and leave it waiting
    #[command(mut_group("Fields", |group| group.required(true)))]
    Edit {
        id: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Append candidates to a card
    Merge {
        #[command(flatten)]
        ids: Ids,
        /// The card's id or title
        #[arg(long, value_name = "CARD")]
        into: String,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        consent: Consent,
    },
    /// Have the model make a few card proposals of several candidates
    #[command(alias = "distill")]
    Distil {
        /// As `ctxmgr review` lists them [default: the oldest]
        #[arg(value_name = "ID")]
        ids: Vec<String>,
    },
    /// Drop candidates; their turns stay searchable, and are no longer told
    Reject(Ids),
    /// Of two memories that disagree, or two concurrent edits, keep the older text
    KeepOlder(Ids),
    /// Empty the project's review without judging any candidate
    Clear,
    /// Take back the latest verdict of the past hour
    Undo,
}

#[derive(Default, clap::Args)]
struct Consent {
    /// Put the text in the place of the card's, which stays in the history
    #[arg(long)]
    replace: bool,
    /// Let the text go into a card that the team shares
    #[arg(long)]
    publish: bool,
}

#[derive(clap::Args)]
struct Ids {
    /// As `ctxmgr review` lists them
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
}

#[derive(Default, clap::Args)]
struct Fields {
    /// In place of the suggested title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// In place of the suggested text, or `-` for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    content: Option<String>,
    /// Read the text from this file
    #[arg(short, long)]
    file: Option<std::path::PathBuf>,
    /// In place of the suggested category
    #[arg(short, long)]
    category: Option<String>,
    /// Replaces the tags; may be repeated, or separated by commas
    #[arg(short, long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
}

/// Runs `ctxmgr review`.
pub fn run(ReviewArgs { project, command }: ReviewArgs, store: &Store) -> Result<Report> {
    let (mut enforce, mut agreed) = (None, Consent::default());
    let (verdict, ids, into, fields) = match command.unwrap_or(Command::List { limit: None }) {
        Command::List { limit } => {
            let list = store.run(&ListCandidates { project, limit, ..Default::default() })?;
            return Report::new(&list, listed(&list));
        }
        Command::Show(Ids { ids }) => {
            let list = store.run(&ListCandidates { project, ids, ..Default::default() })?;
            return Report::new(&list, layout::paragraphs(list.candidates.iter().map(whole)));
        }
        Command::Distil { ids } => return super::learn::distil(project, ids, store),
        Command::Approve { ids, fields, check, block, consent } => {
            agreed = consent;
            enforce = block.then_some(Enforce::Block).or(check.then_some(Enforce::Remind));
            (Verdict::Approve, ids.ids, None, fields)
        }
        Command::Edit { id, fields } => (Verdict::Edit, vec![id], None, fields),
        Command::Merge { ids, into, fields, consent } => {
            agreed = consent;
            (Verdict::Merge, ids.ids, Some(into), fields)
        }
        Command::KeepOlder(Ids { ids }) => (Verdict::KeepOlder, ids, None, Fields::default()),
        Command::Undo => return card::undo(store, project, ActionKind::Verdict),
        Command::Reject(Ids { ids }) => (Verdict::Reject, ids, None, Fields::default()),
        Command::Clear => (Verdict::Clear, Vec::new(), None, Fields::default()),
    };
    let reviewed = store.run(&Review {
        verdict,
        ids,
        project,
        into,
        title: fields.title,
        content: input::content(fields.content, fields.file)?,
        category: fields.category,
        tags: input::list(fields.tags),
        enforce,
        each: false,
        replace: agreed.replace,
        publish: agreed.publish,
    })?;
    let remarks: String = reviewed.remarks.iter().map(|remark| format!(" {remark}")).collect();
    let warning = reviewed.team_problem.iter().map(|problem| format!("warning: {problem}"));
    Ok(Report::new(&reviewed, outcome(verdict, &reviewed) + &remarks)?.with_warnings(warning))
}

fn outcome(verdict: Verdict, reviewed: &Reviewed) -> String {
    let done = match verdict {
        Verdict::Approve => "Approved",
        Verdict::Edit => "Edited",
        Verdict::Merge => "Merged",
        Verdict::Reject => "Rejected",
        Verdict::Clear => "Cleared",
        Verdict::KeepOlder => "Answered",
    };
    let card = reviewed.card.as_ref().map(|saved| match reviewed.kind {
        Some(Kind::Convention) => format!(" Convention {} is in {}.", saved.id, saved.project_name),
        Some(Kind::ToolHint) => format!(" Tool hint {} is in {}.", saved.id, saved.project_name),
        Some(Kind::WorkingNote) => {
            format!(" Working note {} is in {}.", saved.id, saved.project_name)
        }
        _ => format!(" {}", card::saved(saved)),
    });
    format!("{done} {}.{}", layout::count(reviewed.count, "candidate"), card.unwrap_or_default())
}

fn kind(candidate: &Candidate) -> String {
    format!("{}{}", candidate.kind, if candidate.inferred { " (inferred)" } else { "" })
}

fn offer(candidate: &Candidate) -> String {
    if candidate.question.is_some() {
        return "`approve` keeps the newer text, and `keep-older` the other.".to_owned();
    }
    let offer = |check| format!("Approve with `--check` or `--block` for a check against {check}.");
    candidate.suggested_check.as_ref().map(offer).unwrap_or_default()
}

fn listed(list: &CandidateList) -> String {
    let describe = |candidate: &Candidate| {
        format!(
            "{}\n  {} {}, {}\n  {}\n  {}",
            text::one_line(&candidate.suggested_title, 200),
            kind(candidate),
            candidate.id,
            [&candidate.suggested_category, &time::ago(candidate.created_at)]
                .map(String::as_str)
                .join(", ")
                .trim_start_matches(", "),
            candidate.suggested_content,
            offer(candidate)
        )
    };
    if list.candidates.is_empty() {
        return "Nothing to review.".to_owned();
    }
    let shown = layout::paragraphs(list.candidates.iter().map(describe));
    match list.total - list.candidates.len() as i64 {
        ..=0 => shown,
        hidden => format!("{shown}\n{hidden} more; `ctxmgr review list --limit N` shows them."),
    }
}

fn whole(candidate: &Candidate) -> String {
    let agent = hosts::label(&candidate.participant);
    let fields = layout::fields(&[
        ("Title", candidate.suggested_title.clone()),
        ("Id", candidate.id.clone()),
        ("Kind", kind(candidate)),
        ("Category", candidate.suggested_category.clone()),
        ("Tags", candidate.tags.join(", ")),
        ("From", format!("{agent}, {}", time::ago(candidate.created_at))),
        ("Source turns", candidate.source_turns.join(", ")),
        ("Prompt", text::one_line(&candidate.prompt, 400)),
    ]);
    let evidence = candidate.tool_calls.iter().map(|call| {
        let [input, output] = [&call.input, &call.output].map(|part| text::one_line(part, 100));
        format!("{} {input} -> {output}", call.tool_name)
    });
    let similar =
        candidate.similar_cards.iter().map(|card| format!("{} ({})", card.title, card.id));
    layout::paragraphs([
        fields,
        candidate.suggested_content.clone(),
        offer(candidate),
        layout::section("Evidence", evidence),
        layout::section("Similar cards", similar),
    ])
}
