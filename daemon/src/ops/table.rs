//! The table of operations. A row has a mode, the operation's type and its function.
//!
//! | Mode | The function is given | Notes |
//! | --- | --- | --- |
//! | `control` | The [`Operations`] | It answers at once, without waiting for the queue |
//! | `read` | A [`Scope`] and a reader | |
//! | `write` | A [`Scope`] and a transaction | It runs once for each call id, and can be queued |
//! | `compare` | The same | A write that syncs team cards itself |
//! | `long` | The [`Operations`] and the call | It takes connections as it needs them |
//! | `raw` | The same | Its arguments are not redacted, so it must not store them as they are |
//!
//! A function after `then` completes the typed result once the write is committed.

use ctxmgr_core::Error;
use ctxmgr_core::api::*;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::*;
use crate::policy::rules::Author;
use crate::store::{Durability, Tx, queue};

/// Runs one row. A write that was applied before returns early from the enclosing block.
macro_rules! run_row {
    (control, $ops:ident, $call:ident, $op:ident, $function:path) => {
        $function($ops, $op::from_args(&$call.args)?).await?
    };
    (read, $ops:ident, $call:ident, $op:ident, $function:path) => {{
        let (call, _checkout) = $ops.prepare($call, Access::Read, TeamCards::Synced).await?;
        let mut db = $ops.services.store.read_long().await?;
        let scope = Scope::of($ops, &mut db, &call).await?;
        $function(&scope, &mut db, $op::from_args(&call.args)?).await?
    }};
    (write, $($row:tt)+) => { run_row!(@write TeamCards::Synced, $($row)+) };
    (compare, $($row:tt)+) => { run_row!(@write TeamCards::LockedOnly, $($row)+) };
    (@write $cards:expr, $ops:ident, $call:ident, $op:ident, $function:path $(, $then:path)?) => {{
        let (call, _checkout) = $ops.prepare($call, Access::Write, $cards).await?;
        let Some((mut tx, scope)) = begin_write($ops, &call).await? else {
            return Ok(json!({"alreadyApplied": true}));
        };
        let output = $function(&scope, &mut tx, $op::from_args(&call.args)?).await?;
        end_write($ops, tx).await?;
        // The checkout is still locked, so a problem with a team file is this checkout's.
        $(let output = $then($ops, output).await;)?
        output
    }};
    (long, $ops:ident, $call:ident, $op:ident, $function:path) => {{
        $ops.services.settings().allow_capture()?;
        let (call, _) = $ops.prepare($call, Access::Write, TeamCards::Synced).await?;
        $function($ops, &call, $op::from_args(&call.args)?).await?
    }};
    (raw, $ops:ident, $call:ident, $op:ident, $function:path) => {{
        let (op, args) = ($op::from_args(&$call.args)?, json!({"project": named_project(&$call)}));
        let (call, _) = $ops.prepare(Call { args, ..$call }, Access::Read, TeamCards::Synced).await?;
        $function($ops, &call, op).await?
    }};
}

/// Applies one row within the queue's transaction, if it is a write.
macro_rules! replay_row {
    (compare, $($row:tt)+) => { replay_row!(write, $($row)+) };
    (write, $scope:ident, $tx:ident, $call:ident, $op:ident, $function:path) => {
        Box::pin($function($scope, $tx, $op::from_args(&$call.args)?)).await.map(drop)
    };
    ($other:ident, $scope:ident, $tx:ident, $call:ident, $($row:tt)+) => {
        Err(unknown($call).into())
    };
}

/// Makes a future in a stack frame of its own. In an unoptimised build the futures of all rows would
/// otherwise share one.
fn boxed<'a, F: Future + Send + 'a>(make: impl FnOnce() -> F) -> BoxFuture<'a, F::Output> {
    Box::pin(make())
}

macro_rules! operations {
    ($($mode:ident $op:ident => $function:path $(, then $follow_up:path)?;)+) => {
        /// Runs a call that somebody is waiting for.
        pub async fn run(ops: &Operations, call: Call) -> Result<Value> {
            let running: BoxFuture<Result<Value>> = match call.operation.as_str() {
                $($op::NAME => boxed(move || async move {
                    let output: <$op as Operation>::Output =
                        run_row!($mode, ops, call, $op, $function $(, $follow_up)?);
                    Ok(serde_json::to_value(output)?)
                }),)+
                _ => return Err(unknown(&call).into()),
            };
            running.await
        }

        /// Applies a write that waited in the queue.
        pub async fn replay(scope: &Scope<'_>, tx: &mut Tx, call: &Call) -> Result<()> {
            match call.operation.as_str() {
                $($op::NAME => replay_row!($mode, scope, tx, call, $op, $function),)+
                _ => Err(unknown(call).into()),
            }
        }
    };
}

operations! {
    control AwaitChange => system::await_change;
    control AwaitMail => agents::await_mail;
    control GetSignInLink => system::sign_in_link;
    control GetSyncStatus => sync::status;
    control Shutdown => system::shutdown;

    read Blame => blame::blame;
    read Browse => browse::page;
    read Explain => why::explain;
    read Export => export::page;
    read FetchMemories => memory::fetch;
    read FindNamesake => memory::namesake;
    read GetActivity => activity::get;
    read GetAgent => agents::get;
    read GetLastAction => undo::last;
    read GetLearning => learning::status;
    read GetMemory => memory::get;
    read GetProject => projects::get;
    read GetPulse => pulse::get;
    read GetStorageInfo => system::storage_info;
    read ListAgents => agents::list;
    read ListCandidates => review::list;
    read ListCollisions => agents::list_collisions;
    read ListFolders => folders::list;
    read ListInstructions => instructions::list;
    read ListLabels => browse::labels;
    read ListMemories => memory::list;
    read ListMessages => messages::list;
    read ListProjects => projects::list;
    read ListRules => rules::list;
    read ListSessions => sessions::list;
    read ListSetAside => system::list_set_aside;
    read ListSteps => steps::list;
    read MemoryHistory => memory::history;
    read PreviewContext => search::preview;
    read ProjectHistory => projects::history;
    read QueryHistory => history::query;
    read Resume => resume::resume;
    read Search => search::search;
    read ShowSession => tasks::show;
    read TestRules => rules::test;

    write AddInstructions => instructions::add;
    write AddRule => rules::add, then follow_up::ruled;
    write BindSession => sessions::bind;
    write ChangeMemories => bulk::change, then follow_up::changed;
    write ChangeRule => rules::change, then follow_up::ruled;
    write ClearSetAside => system::clear_set_aside;
    write CreateFolder => folders::create;
    write CreateProject => projects::create;
    write DismissSession => sessions::dismiss;
    write EditMemory => memory::edit, then follow_up::edited;
    write FileCard => folders::file_card, then follow_up::saved;
    write FileLooseCards => folders::file_loose;
    write LearnConvention => save::convention, then follow_up::saved;
    write LearnToolHint => save::tool_hint, then follow_up::saved;
    write LearnWorkingNote => save::working_note, then follow_up::saved;
    write LogDecision => history::log_decision, then follow_up::decided;
    write LogEntry => history::log_entry;
    write MarkDone => tasks::mark_done;
    write MarkMemory => why::mark, then follow_up::edited;
    write MergeMemories => merge::merge, then follow_up::edited;
    write MoveCard => folders::move_card;
    write Reindex => system::reindex, then follow_up::reindexed;
    write RemoveInstructions => instructions::remove;
    write RemoveMemories => memory::remove_all;
    write RemoveMemory => memory::remove;
    write RemoveRule => rules::remove;
    write RenameProject => projects::rename;
    write ResolveShared => team::resolve, then follow_up::shared;
    write RestoreProjectText => projects::restore_text;
    write Retrospect => save::retrospect;
    write Review => review::decide, then follow_up::reviewed;
    write SaveCard => save::card, then follow_up::saved;
    write SaveSnapshot => history::save_snapshot;
    write SetAgentMeta => agents::set_meta;
    write ShareMemory => team::share, then follow_up::shared;
    write StopTeam => team::stop;
    write Undo => undo::undo;
    write UnshareMemory => team::unshare, then follow_up::shared;
    write UpdateProject => projects::update;

    compare GetTeamStatus => team::status;
    compare SyncTeam => team::sync;

    long Distil => learning::distil;
    long DistilQueue => learning::distil_queue;
    long DropOutput => forget::drop_output;
    long Import => import::records;
    long LearnNow => learning::learn_now;
    long SendMessage => messages::send;

    raw Forget => forget::run;
    raw GetSyncKey => sync::key;
    raw ImportPast => past::import;
    raw StartSync => sync::start;
    raw StopSync => sync::stop;
    raw SyncNow => sync::now;
}

/// Begins a write's transaction. Returns `None` if a call with this id has been applied before.
async fn begin_write<'a>(ops: &'a Operations, call: &Call) -> Result<Option<(Tx, Scope<'a>)>> {
    ops.services.settings().allow_capture()?;
    let mut tx = ops.services.store.begin(Durability::Synced).await?;
    if !queue::claim_call(&mut tx, &call.id).await? {
        return Ok(None);
    }
    let scope = Scope::of(ops, &mut tx, call).await?;
    tx.is_for_agent = scope.author != Author::Person;
    Ok(Some((tx, scope)))
}

/// Commits, and writes the edits of shared memories to their files.
async fn end_write(ops: &Operations, tx: Tx) -> Result<()> {
    ops.services.store.commit(tx).await?;
    if let Err(error) = features::team::flush(&ops.team).await {
        ops.services.report(&error);
    }
    Ok(())
}

fn unknown(call: &Call) -> Error {
    let hint = "If the client is newer than the daemon, run `ctxmgr stop` and `ctxmgr start`.";
    Error::not_found(format!("there is no operation `{}`", call.operation), hint)
}
