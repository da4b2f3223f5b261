//! Answers the MCP methods.

use std::collections::HashMap;
use std::sync::Arc;

use ctxmgr_core::hosts::{self, Host};
use ctxmgr_core::{Error, Home, VERSION, catalogue};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ResourceUpdatedNotificationParam, ServerCapabilities, ServerConfig, SubscribeRequestParams,
    SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use super::caller;
use super::resources::{self, Resource};
use super::tools::{self, Listing};
use super::watcher::Watcher;
use crate::link::{self, Timeouts};

/// The MCP server of one client.
pub struct Server {
    pub home: Home,
    /// Unless the client names another.
    pub host: Option<&'static Host>,
    pub listing: Listing,
    pub watcher: Arc<Watcher>,
    /// For each URI of `resources/subscribe`, the task that forwards its updates.
    pub forwarders: Mutex<HashMap<&'static str, JoinHandle<()>>>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources();
        ServerConfig::new(capabilities.enable_resources_subscribe().build())
            .with_server_info(Implementation::new("contextmanager", VERSION))
            .with_instructions(catalogue::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let host = caller::host(&context, self.host);
        Ok(ListToolsResult::with_all_items(tools::list(self.listing, host)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = catalogue::find(&request.name).ok_or_else(|| {
            let message = format!("there is no tool `{}`; `tools/list` names them", request.name);
            ErrorData::invalid_params(message, None)
        })?;
        let args: serde_json::Value = request.arguments.unwrap_or_default().into();
        let host = caller::host(&context, self.host);
        let (mut caller, home) = (caller::of(&context, host).await, self.home.clone());
        caller.call_mark = host.and_then(|host| hosts::mcp::call_mark(host, tool.name, &args));
        Ok(match blocking(move || tools::run(tool, args, caller, &home)).await {
            Ok(output) => CallToolResult::structured(output),
            Err(error) => CallToolResult::structured_error(json!({"error": error})),
        }
        .into())
    }

    async fn list_resources(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(resources::list()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let resource = resources::find(&request.uri)?;
        let host = caller::host(&context, self.host);
        let (caller, home) = (caller::of(&context, host).await, self.home.clone());
        let read = move || resource.read(caller, |call| link::call(&home, call, Timeouts::BRIEF));
        let content = blocking(read).await.map_err(resources::failure)?;
        Ok(resource.result(&content).into())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let resource = resources::find(&request.uri)?;
        let mut forwarders = self.forwarders.lock().await;
        if forwarders.contains_key(resource.uri) {
            return Ok(());
        }
        let watcher = Arc::clone(&self.watcher);
        watcher.read_as(caller::of(&context, caller::host(&context, self.host)).await);
        let subscribe = move || {
            watcher.take_baseline(&[resource]);
            watcher.subscribe(&[resource])
        };
        let mut updates = blocking(subscribe).await.map_err(resources::failure)?;
        let forward = async move {
            while let Some(uri) = updates.recv().await {
                let update = ResourceUpdatedNotificationParam::new(uri);
                let _ = context.peer.notify_resource_updated(update).await;
            }
        };
        forwarders.insert(resource.uri, tokio::spawn(forward));
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        if let Some(forwarder) = self.forwarders.lock().await.remove(request.uri.as_str()) {
            forwarder.abort();
        }
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let known = known_resources(requested);
        // rmcp offers no other moment before it acknowledges the subscription.
        self.watcher.take_baseline(&known);
        let uris = known.iter().map(|resource| resource.uri);
        Some(SubscriptionFilter::builder().resource_subscriptions(uris).build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let known = known_resources(context.accepted());
        let mut updates = self.watcher.subscribe(&known).map_err(resources::failure)?;
        let forward = async {
            while let Some(uri) = updates.recv().await {
                let _ = context.sink().notify_resource_updated(uri).await;
            }
        };
        context.request_context().ct.run_until_cancelled(forward).await;
        Ok(())
    }
}

fn known_resources(filter: &SubscriptionFilter) -> Vec<&'static Resource> {
    let uris = filter.resource_subscriptions.iter().flatten();
    let mut known: Vec<_> = uris.filter_map(|uri| resources::find(uri).ok()).collect();
    known.sort_by_key(|resource| resource.uri);
    known.dedup_by_key(|resource| resource.uri);
    known
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal).flatten()
}
