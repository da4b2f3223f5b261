//! Defines decisions, snapshots, the timeline and alerts. Times are RFC 3339, as in Session
//! Copilot.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lenient::{self, words};
use super::{check_limit, check_memory_size, operation, require};
use crate::Error;

words!(Certainty { High = "high", Medium = "medium", Low = "low" });

/// A choice that was made, with its reason and the alternatives.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub id: String,
    pub session_id: Option<String>,
    pub timestamp: String,
    pub what: String,
    pub why: String,
    pub alternatives_rejected: Vec<String>,
    pub confidence: Certainty,
    pub tags: Vec<String>,
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    /// The agent in whose conversation it was reached, if nobody logged it. `what` is then the
    /// subject, and `why` quotes the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discussed_with: Option<String>,
}

/// Saves a decision.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogDecision {
    pub what: String,
    pub why: String,
    #[serde(
        default,
        alias = "alternatives",
        alias = "alternatives_rejected",
        deserialize_with = "lenient::list"
    )]
    pub alternatives_rejected: Vec<String>,
    pub confidence: Option<Certainty>,
    #[serde(default, deserialize_with = "lenient::list")]
    pub tags: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    pub files: Vec<String>,
    /// Overturned id
    #[serde(alias = "supersedes")]
    pub replaces: Option<String>,
    #[schemars(skip)]
    pub project: Option<String>,
}
operation!(LogDecision, "log-decision" -> DecisionLogged, |this| {
    require("what", &this.what)?;
    require("why", &this.why)?;
    check_memory_size(this)
});

/// The result of [`LogDecision`].
#[derive(Debug, Serialize, Deserialize)]
pub struct DecisionLogged {
    pub ok: bool,
    pub decision: Decision,
    /// Earlier memories that say much the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar: Vec<super::SimilarCard>,
}

/// A record of where a session's work stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshot {
    pub id: String,
    pub session_id: String,
    pub timestamp: String,
    /// Built from the session's events, not saved by its agent.
    pub automatic: bool,
    pub agent: String,
    pub branch: Option<String>,
    #[serde(flatten)]
    pub work: Work,
    pub key_decision_ids: Vec<String>,
    /// What happened after an agent's own snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Work>,
}

/// The goal, progress and open ends of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Work {
    pub working_on: String,
    /// The plan that the user accepted for it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plan: String,
    /// The user's latest prompts, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
    pub done: Vec<String>,
    pub next_steps: Vec<String>,
    pub blockers: Vec<String>,
    pub key_files: Vec<String>,
    /// Commands that worked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<String>,
    /// The session's tasks before this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_tasks: Vec<String>,
    pub notes: String,
}

/// Saves where the caller's work stands.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SaveSnapshot {
    #[serde(alias = "working_on")]
    pub working_on: String,
    #[serde(default, deserialize_with = "lenient::list")]
    pub done: Vec<String>,
    #[serde(default, alias = "next_steps", deserialize_with = "lenient::list")]
    pub next_steps: Vec<String>,
    #[serde(default, deserialize_with = "lenient::list")]
    pub blockers: Vec<String>,
    #[serde(default, alias = "key_files", deserialize_with = "lenient::list")]
    pub key_files: Vec<String>,
    pub notes: Option<String>,
    #[schemars(skip)]
    pub project: Option<String>,
}
operation!(SaveSnapshot, "save-snapshot" -> SnapshotSaved, |this| {
    require("workingOn", &this.working_on)?;
    check_memory_size(this)
});

/// The result of [`SaveSnapshot`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SnapshotSaved {
    pub ok: bool,
    pub snapshot: Snapshot,
}

/// Returns the caller's own state if it has any, otherwise the likeliest work to continue.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Resume {
    /// To take over its work
    #[serde(alias = "session")]
    pub session_id: Option<String>,
    #[schemars(skip)]
    pub project: Option<String>,
    /// Does not count as taking the work over.
    #[schemars(skip)]
    pub only_looking: bool,
}
operation!(Resume, "resume" -> Resumption);

/// The result of [`Resume`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resumption {
    pub current_session_id: Option<String>,
    pub snapshot: Option<Snapshot>,
    pub snapshot_is_own: bool,
    pub snapshot_age: Option<String>,
    /// Older than a day.
    pub snapshot_stale: bool,
    pub recent_decisions: Vec<Decision>,
    pub previous_session_summary: Option<String>,
    /// One line for each other session with unfinished work.
    pub other_sessions: Vec<String>,
    /// One line for each of the project's last finished tasks.
    pub finished_tasks: Vec<String>,
    pub pattern_alerts: Vec<Alert>,
    pub message: String,
}

words!(EntryType {
    FileWrite = "file_write",
    FileEdit = "file_edit",
    BashSuccess = "bash_success",
    BashFailure = "bash_failure",
    TestPass = "test_pass",
    TestFail = "test_fail",
    BuildSuccess = "build_success",
    BuildFailure = "build_failure",
    Decision = "decision",
    Snapshot = "snapshot",
    Manual = "manual",
    TodoUpdate = "todo_update",
});

impl EntryType {
    /// Tells whether this type records something that failed.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::BashFailure | Self::TestFail | Self::BuildFailure)
    }

    /// Tells whether this type records something that succeeded.
    pub fn is_pass(self) -> bool {
        matches!(self, Self::BashSuccess | Self::TestPass | Self::BuildSuccess)
    }

    /// Tells whether this type records a change to a file.
    pub fn is_file_change(self) -> bool {
        matches!(self, Self::FileWrite | Self::FileEdit)
    }
}

/// One command, test, build, edit or note on a project's timeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineEntry {
    pub id: String,
    pub session_id: String,
    pub timestamp: String,
    #[serde(rename = "type")]
    pub kind: EntryType,
    pub summary: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    pub files: Vec<String>,
}

/// Adds to the timeline. It takes a summary, or a type with optional metadata.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LogEntry {
    /// manual, test_pass etc.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub summary: Option<String>,
    pub detail: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub files: Vec<String>,
    #[schemars(skip)]
    pub metadata: Value,
    #[schemars(skip)]
    pub project: Option<String>,
}
operation!(LogEntry, "log-entry" -> EntryLogged, |this| {
    if [&this.summary, &this.kind].into_iter().flatten().all(|text| text.trim().is_empty()) {
        return Err(Error::invalid("neither `summary` nor `type` is given", "Say what happened."));
    }
    check_memory_size(this)
});

/// The result of [`LogEntry`].
#[derive(Debug, Serialize, Deserialize)]
pub struct EntryLogged {
    pub ok: bool,
    pub event: TimelineEntry,
}

words!(Records {
    Decisions = "decisions",
    Timeline = "timeline",
    Snapshots = "snapshots",
    Tasks = "tasks",
    All = "all",
});

/// Searches the history, newest first. Every word of `keyword` must occur, in any letter case.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct QueryHistory {
    pub keyword: Option<String>,
    pub file: Option<String>,
    #[serde(alias = "session")]
    pub session_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<Records>,
    /// Day or date
    pub since: Option<String>,
    pub until: Option<String>,
    pub limit: Option<u32>,
    #[schemars(skip)]
    pub project: Option<String>,
    /// Only the caller's session, where that is known.
    #[schemars(skip)]
    pub own_session: bool,
}
operation!(QueryHistory, "query-history" -> HistoryMatches, |this| {
    let has_bounds = this.since.is_some() || this.until.is_some();
    if has_bounds && this.kind.is_some_and(|kind| kind != Records::Tasks) {
        return Err(Error::invalid("`since` and `until` are for tasks", "Give tasks as the type."));
    }
    check_limit(this.limit, 1000)
});

/// The result of [`QueryHistory`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct HistoryMatches {
    pub decisions: Vec<Decision>,
    pub timeline: Vec<TimelineEntry>,
    pub snapshots: Vec<Snapshot>,
    /// Only when they are asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Vec<super::Task>>,
}

words!(AlertType {
    RepeatedFailure = "repeated_failure",
    FileChurn = "file_churn",
    LongSession = "long_session",
});

/// A warning about a session, such as a failure that keeps coming back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub id: String,
    pub session_id: String,
    pub detected_at: String,
    #[serde(rename = "type")]
    pub kind: AlertType,
    pub message: String,
    /// The working agent has been told.
    pub acknowledged: bool,
    #[serde(default)]
    pub agent: String,
    #[serde(default)]
    pub project_name: String,
}

/// Sums up the last seven days of a project, or with `*` of all projects.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetPulse {
    #[schemars(skip)]
    pub project: Option<String>,
}
operation!(GetPulse, "pulse" -> Pulse);

/// The result of [`GetPulse`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pulse {
    pub project: Option<String>,
    pub sessions: Vec<super::Session>,
    pub hot_files: Vec<HotFile>,
    /// These and the alerts come newest first.
    pub blockers: Vec<Blocker>,
    pub alerts: Vec<Alert>,
    pub pending_candidates: i64,
    /// The candidates that only a person can settle, whatever their age.
    #[serde(default)]
    pub questions: Vec<OpenQuestion>,
}

words!(QuestionKind {
    // One text was edited on two machines.
    Conflict = "conflict",
    // Two saved memories contradict each other.
    Disagreement = "disagreement",
    // A saved rule asks to block, or to stop blocking.
    Blocking = "blocking",
    ProposedRule = "proposed-rule",
});

/// A candidate in review that is a conflict or a proposed rule.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenQuestion {
    pub id: String,
    pub kind: QuestionKind,
    pub title: String,
    pub project_name: Option<String>,
    pub timestamp: String,
}

/// A file that was edited often.
#[derive(Debug, Serialize, Deserialize)]
pub struct HotFile {
    pub file: String,
    pub edits: i64,
    /// When the pulse is of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

/// Something that keeps a session's work from going on.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocker {
    pub session_id: String,
    pub text: String,
    #[serde(default)]
    pub agent: String,
    pub project_name: Option<String>,
    pub branch: Option<String>,
    /// When the check last failed, or the snapshot that names it was taken.
    #[serde(default)]
    pub timestamp: String,
}

/// Answers as soon as anything has been stored since `version`, or after 20 seconds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AwaitChange {
    pub version: Option<u64>,
}
operation!(AwaitChange, "await-change" -> Version);

/// The result of [`AwaitChange`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Version {
    pub version: u64,
}
