//! The operations behind every door: CLI, MCP, HTTP and the queue.

mod activity;
mod agents;
mod browse;
mod export;
mod folders;
mod forget;
mod history;
mod import;
mod import_extras;
mod import_foreign;
mod import_project;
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
use crate::store::{self, Db, Durability, Tx};
pub use replay::replay;
use scope::Scope;

/// How long an operation waits for what was queued before it.
const QUEUE_PATIENCE: Duration = Duration::from_secs(2);

macro_rules! operations {
    (reads { $($read:ty => $reader:path,)+ } writes { $($write:ty => $writer:path,)+ }) => {
        fn is_write(operation: &str) -> bool {
            matches!(operation, $(<$write>::NAME)|+)
        }

        async fn read(scope: &Scope<'_>, db: &mut Db, call: &Call) -> Result<Value> {
            match call.operation.as_str() {
                $(<$read>::NAME => answer::<$read>($reader(scope, db, <$read>::from_args(&call.args)?).await?),)+
                other => Err(unknown(other).into()),
            }
        }

        async fn write(scope: &Scope<'_>, tx: &mut Tx, call: &Call) -> Result<Value> {
            match call.operation.as_str() {
                $(<$write>::NAME => answer::<$write>($writer(scope, tx, <$write>::from_args(&call.args)?).await?),)+
                other => Err(unknown(other).into()),
            }
        }
    };
}

operations! {
    reads {
        Explain => why::explain,
        Export => export::page,
        FetchMemories => knowledge::fetch,
        Browse => browse::page,
        ListLabels => browse::labels,
        GetActivity => activity::get,
        GetPulse => pulse::get,
        ListCandidates => review::list,
        QueryHistory => history::query,
        Resume => resume::resume,
        GetAgent => agents::get,
        ListAgents => agents::list,
        ListCollisions => agents::list_collisions,
        ListMessages => messages::list,
        GetLearning => learning::status,
        GetMemory => knowledge::get,
        GetProject => projects::get,
        GetStorageInfo => system::storage_info,
        ListFolders => folders::list,
        ListInstructions => instructions::list,
        ListMemories => knowledge::list,
        ListProjects => projects::list,
        ListSessions => sessions::list,
        ListSetAside => system::list_set_aside,
        MemoryHistory => knowledge::history,
        PreviewContext => search::preview,
        Search => search::search,
    }
    writes {
        AddInstructions => instructions::add,
        BindSession => sessions::bind,
        ClearSetAside => system::clear_set_aside,
        CreateFolder => folders::create,
        CreateProject => projects::create,
        DismissSession => sessions::dismiss,
        EditMemory => knowledge::edit,
        FileCard => folders::file_card,
        FileLooseCards => folders::file_loose,
        Import => import::records,
        LearnConvention => save::convention,
        LearnToolHint => save::tool_hint,
        LearnWorkingNote => save::working_note,
        LogDecision => history::log_decision,
        LogEntry => history::log_entry,
        MarkMemory => why::mark,
        MoveCard => folders::move_card,
        Reindex => system::reindex,
        RemoveInstructions => instructions::remove,
        Retrospect => save::retrospect,
        Review => review::decide,
        SaveSnapshot => history::save_snapshot,
        MergeMemories => merge::merge,
        RemoveMemories => knowledge::remove_all,
        RemoveMemory => knowledge::remove,
        RenameProject => projects::rename,
        SaveCard => save::card,
        SetAgentMeta => agents::set_meta,
        ShareMemory => team::share,
        UnshareMemory => team::unshare,
        ResolveShared => team::resolve,
        SyncTeam => team::sync,
        GetTeamStatus => team::status,
        StopTeam => team::stop,
        UpdateProject => projects::update,
    }
}

fn answer<O: Operation>(output: O::Output) -> Result<Value> {
    Ok(serde_json::to_value(output)?)
}

fn unknown(operation: &str) -> Error {
    let hint = "If the client is newer than the daemon, run `ctxmgr stop` and `ctxmgr start`.";
    Error::not_found(format!("there is no operation `{operation}`"), hint)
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
    if let Err(fault) = team::catch_up(app, &call).await {
        app.report(&fault);
    }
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
    if !is_write(&call.operation) {
        let mut db = app.store.read().await?;
        return read(&Scope::of(app, &mut db, &call).await?, &mut db, &call).await;
    }
    let mut tx = app.store.begin(Durability::Synced).await?;
    let mut output = apply(app, &mut tx, &call).await?;
    app.commit(tx).await?;
    if let Err(fault) = team::write_edits(app, &mut output).await {
        app.report(&fault);
    }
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
    if !store::queue::claim_call(tx, &call.id).await? {
        return Ok(json!({"alreadyApplied": true}));
    }
    write(&Scope::of(app, tx, call).await?, tx, call).await
}
