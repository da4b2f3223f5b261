//! `ctxmgr mcp`: the tools and resources, served over standard input and output.

mod batch;
mod caller;
mod resources;
mod server;
mod stdio;
mod tools;
mod watcher;

use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use ctxmgr_core::{Error, Home, Result, hosts};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use server::Server;
use tools::Listing;
use watcher::Watcher;

/// Further calls wait their turn, so that a piped script cannot start a thread for each.
const CONCURRENT_CALLS: usize = 32;

/// The arguments of `ctxmgr mcp`.
#[derive(clap::Args)]
pub struct McpArgs {
    /// The agent that runs this server [default: told from the client's name or the environment]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(hosts::names()))]
    host: Option<String>,
    /// Which tools to list; every tool can be called
    #[arg(long, value_enum, default_value_t = Listing::All)]
    tools: Listing,
}

/// Runs `ctxmgr mcp`.
pub fn run(args: McpArgs, home: Home) -> Result<()> {
    let host = args.host.as_deref().and_then(hosts::named).or_else(hosts::mcp::from_environment);
    let watcher = Watcher::new(home.clone(), hosts::mcp::caller(host));
    let server = Server {
        home,
        host,
        listing: args.tools,
        watcher: Arc::clone(&watcher),
        forwarders: Default::default(),
    };
    // rmcp would wait for a subscription as it does for any unanswered request.
    let transport = stdio::Stdio::open(move || watcher.close());
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().max_blocking_threads(CONCURRENT_CALLS);
    runtime.build().map_err(Error::internal)?.block_on(async {
        match server.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            // A host may probe the server and leave.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::invalid(
                format!("the MCP handshake failed: {error}"),
                "Let an agent run this command; `ctxmgr setup` arranges that.",
            )),
        }
    })
}
