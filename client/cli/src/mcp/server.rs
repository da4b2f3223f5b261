//! The MCP methods that the proxy answers.

use ctxmgr_core::api::{Call, Caller};
use ctxmgr_core::hosts::{self, Host};
use ctxmgr_core::{Error, Home, VERSION, catalogue};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::tools::{self, Listing};

pub struct Server {
    pub home: Home,
    pub host: Option<&'static Host>,
    pub listing: Listing,
}

impl Server {
    fn caller(&self, request: &RequestContext<RoleServer>) -> Caller {
        let call_id = self.host.and_then(|host| request.meta.get(host.call_id_key?)?.as_str());
        Caller { call_id: call_id.map(str::to_owned), ..hosts::mcp_caller(self.host) }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("contextmanager", VERSION))
            .with_instructions(catalogue::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list(self.listing)))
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
        let args = request.arguments.unwrap_or_default().into();
        let call = Call::new(tool.operation, self.caller(&context), args);
        let home = self.home.clone();
        let outcome = tokio::task::spawn_blocking(move || tools::run(tool, call, &home)).await;
        Ok(match outcome.map_err(Error::internal).flatten() {
            Ok(output) => CallToolResult::structured(output),
            Err(error) => CallToolResult::structured_error(json!({"error": error})),
        }
        .into())
    }
}
