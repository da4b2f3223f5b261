//! The operations behind every door: CLI, MCP, HTTP and the queue.

mod activity;
mod agents;
mod browse;
mod export;
mod folders;
mod forget;
mod history;
mod import;
mod instructions;
mod knowledge;
mod learning;
mod merge;
mod messages;
mod past;
mod projects;
mod pulse;
mod replay;
mod resume;
mod review;
mod save;
mod scope;
mod search;
mod sessions;
pub mod system;
mod tasks;
mod team;
mod why;

use std::time::Duration;

use ctxmgr_core::Error;
use ctxmgr_core::api::*;
use ctxmgr_core::redact::Redacted;
use serde_json::{Value, json};

use crate::agents::courier;
use crate::app::App;
use crate::fault::Result;
use crate::store::{self, Db, Durability, Lane, Tx};
pub use replay::replay;
use scope::Scope;

/// How long an operation waits for what was queued before it.
const QUEUE_PATIENCE: Duration = Duration::from_secs(2);

macro_rules! operations {
    (
        reads { $($read:ty => $from:ident::$reader:ident $(.$read_wait:tt)?,)+ }
        writes { $($write:ty => $to:ident::$writer:ident $(.$write_wait:tt)?,)+ }
    ) => {
        fn is_write(operation: &str) -> bool {
            matches!(operation, $(<$write>::NAME)|+)
        }

        async fn read(scope: &Scope<'_>, db: &mut Db, call: &Call) -> Result<Value> {
            match call.operation.as_str() {
                $(<$read>::NAME => {
                    let op = <$read>::from_args(&call.args)?;
                    answer::<$read>($from::$reader(scope, db, op)$(.$read_wait)??)
                })+
                other => Err(unknown(other).into()),
            }
        }

        async fn write(scope: &Scope<'_>, tx: &mut Tx, call: &Call) -> Result<Value> {
            match call.operation.as_str() {
                $(<$write>::NAME => {
                    let op = <$write>::from_args(&call.args)?;
                    answer::<$write>($to::$writer(scope, tx, op)$(.$write_wait)??)
                })+
                other => Err(unknown(other).into()),
            }
        }
    };
}

operations! {
    reads {
        Explain => why::explain.await,
        Export => export::page.await,
        FetchMemories => knowledge::fetch.await,
        FindNamesake => knowledge::namesake.await,
        Browse => browse::page.await,
        ListLabels => browse::labels.await,
        GetActivity => activity::get.await,
        GetPulse => pulse::get.await,
        ListCandidates => review::list.await,
        QueryHistory => history::query.await,
        Resume => resume::resume.await,
        GetAgent => agents::get.await,
        ListAgents => agents::list.await,
        ListCollisions => agents::list_collisions.await,
        ListMessages => messages::list.await,
        GetLearning => learning::status,
        GetMemory => knowledge::get.await,
        GetProject => projects::get.await,
        GetStorageInfo => system::storage_info,
        ListFolders => folders::list.await,
        ListInstructions => instructions::list.await,
        ListMemories => knowledge::list.await,
        ListProjects => projects::list,
        ListSessions => sessions::list.await,
        ListSetAside => system::list_set_aside,
        MemoryHistory => knowledge::history.await,
        PreviewContext => search::preview.await,
        Search => search::search.await,
        ShowSession => tasks::show,
    }
    writes {
        AddInstructions => instructions::add.await,
        BindSession => sessions::bind.await,
        ClearSetAside => system::clear_set_aside,
        CreateFolder => folders::create.await,
        CreateProject => projects::create.await,
        DismissSession => sessions::dismiss,
        EditMemory => knowledge::edit.await,
        FileCard => folders::file_card.await,
        FileLooseCards => folders::file_loose.await,
        Import => import::records.await,
        LearnConvention => save::convention.await,
        LearnToolHint => save::tool_hint.await,
        LearnWorkingNote => save::working_note.await,
        LogDecision => history::log_decision.await,
        LogEntry => history::log_entry.await,
        MarkDone => tasks::mark_done,
        MarkMemory => why::mark.await,
        MoveCard => folders::move_card.await,
        Reindex => system::reindex,
        RemoveInstructions => instructions::remove.await,
        Retrospect => save::retrospect.await,
        Review => review::decide.await,
        SaveSnapshot => history::save_snapshot.await,
        MergeMemories => merge::merge.await,
        RemoveMemories => knowledge::remove_all.await,
        RemoveMemory => knowledge::remove.await,
        RenameProject => projects::rename.await,
        SaveCard => save::card.await,
        SetAgentMeta => agents::set_meta.await,
        ShareMemory => team::share.await,
        UnshareMemory => team::unshare.await,
        ResolveShared => team::resolve.await,
        SyncTeam => team::sync.await,
        GetTeamStatus => team::status.await,
        StopTeam => team::stop.await,
        UpdateProject => projects::update.await,
    }
}

fn answer<O: Operation>(output: O::Output) -> Result<Value> {
    Ok(serde_json::to_value(output)?)
}

fn unknown(operation: &str) -> Error {
    let hint = "If the client is newer than the daemon, run `ctxmgr stop` and `ctxmgr start`.";
    Error::not_found(format!("there is no operation `{operation}`"), hint)
}

/// Other checkouts are not kept waiting for these.
fn is_slow(operation: &str) -> bool {
    matches!(
        operation,
        Forget::NAME
            | Import::NAME
            | SendMessage::NAME
            | LearnNow::NAME
            | Distil::NAME
            | DistilQueue::NAME
    )
}

pub async fn run(app: &App, call: Call) -> Result<Value> {
    match call.operation.as_str() {
        Shutdown::NAME => return answer::<Shutdown>(system::shutdown(app)),
        GetSignInLink::NAME => return answer::<GetSignInLink>(system::sign_in_link(app)?),
        AwaitChange::NAME => {
            return answer::<AwaitChange>(system::await_change(app, from_json(&call.args)?).await);
        }
        AwaitMail::NAME => {
            return answer::<AwaitMail>(courier::await_mail(app, from_json(&call.args)?).await?);
        }
        _ => app.queue.catch_up(QUEUE_PATIENCE).await,
    };
    // Its events are redacted one by one, and those that are known already need not be.
    if call.operation == ImportPast::NAME {
        return answer::<ImportPast>(past::import(app, ImportPast::from_args(&call.args)?).await?);
    }
    let forget =
        (call.operation == Forget::NAME).then(|| Forget::from_args(&call.args)).transpose()?;
    let call = app.settings().redactor.apply(call);
    let turn = team::enter(app, &call).await.inspect_err(|fault| app.report(fault));
    let turn = turn.unwrap_or_default().filter(|_| !is_slow(&call.operation));
    if let Some(forget) = forget {
        return answer::<Forget>(forget::run(app, &call, forget).await?);
    }
    if call.operation == SendMessage::NAME {
        return answer::<SendMessage>(messages::send(app, &call).await?);
    }
    // These wait for a model, and hold no connection meanwhile.
    match call.operation.as_str() {
        LearnNow::NAME => return answer::<LearnNow>(app.learner.learn_now().await?),
        Distil::NAME => return answer::<Distil>(learning::distil(app, &call).await?),
        DistilQueue::NAME => return learning::distil_queue(app, &call).await,
        _ => {}
    }
    if call.operation == Import::NAME
        && let op @ Import { dry_run: false, .. } = Import::from_args(&call.args)?
        && !store::queue::has_call(&mut *app.store.read().await?, &call.id)?
    {
        return answer::<Import>(import::between_hooks(app, &call, op).await?);
    }
    if !is_write(&call.operation) {
        let mut db = app.store.read_in(Lane::Patient).await?;
        return read(&Scope::of(app, &mut db, &call)?, &mut db, &call).await;
    }
    let mut tx = app.store.begin(Durability::Synced).await?;
    let mut output = apply(app, &mut tx, &call).await?;
    app.commit(tx).await?;
    if let Err(fault) = team::write_edits(app, &mut output).await {
        app.report(&fault);
    }
    drop(turn);
    if let Err(fault) = search::name_similar(app, &mut output).await {
        app.report(&fault);
    }
    if matches!(
        call.operation.as_str(),
        RemoveMemory::NAME | RemoveMemories::NAME | ClearSetAside::NAME
    ) {
        app.store.wipe_log().await?;
    }
    Ok(output)
}

/// Carries out a write, once however often it arrives.
async fn apply(app: &App, tx: &mut Tx, call: &Redacted<Call>) -> Result<Value> {
    if !store::queue::claim_call(tx, &call.id)? {
        return Ok(json!({"alreadyApplied": true}));
    }
    write(&Scope::of(app, tx, call)?, tx, call).await
}
