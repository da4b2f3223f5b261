//! Works out who an MCP request comes from.

use std::time::Duration;

use ctxmgr_core::api::Caller;
use ctxmgr_core::hosts::{Host, mcp};
use rmcp::RoleServer;
use rmcp::service::RequestContext;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(1);

type Request = RequestContext<RoleServer>;

/// Returns the host that sent a request, if that can be told.
pub fn host(request: &Request, declared: Option<&'static Host>) -> Option<&'static Host> {
    request.client_info().and_then(|client| mcp::from_client_name(&client.name)).or(declared)
}

/// Returns the origin, session and folder of a request.
pub async fn of(request: &Request, host: Option<&'static Host>) -> Caller {
    let mut caller = mcp::caller(host);
    if let Some(host) = host {
        (host.mcp.read_meta)(&request.meta, &mut caller);
        if host.mcp.has_roots {
            caller.cwd = first_root(request).await.or(caller.cwd);
        }
    }
    caller
}

/// Asked each time, since an editor's folders change while its servers run.
#[allow(deprecated, reason = "the newest protocol drops roots, but the editors have nothing else")]
async fn first_root(request: &Request) -> Option<String> {
    request.client_capabilities()?.roots?;
    let listed = tokio::time::timeout(ROOTS_TIMEOUT, request.peer.list_roots()).await.ok()?.ok()?;
    let folder = |uri: &str| url::Url::parse(uri).ok()?.to_file_path().ok();
    Some(listed.roots.iter().find_map(|root| folder(&root.uri))?.to_string_lossy().into_owned())
}
