//! One API, served on the owner's socket and on loopback TCP.
//!
//! No client can use up the daemon. Large bodies and unread answers each share a fixed amount of
//! memory. At the limit of connections, the one that has kept the daemon waiting longest is closed,
//! those without the token first. A request that is being worked on never is.

mod body;
mod guard;
mod pool;
mod routes;
mod status_page;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use ctxmgr_core::holder::Holder;
use ctxmgr_core::{Error, ErrorKind, Home, platform};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::tokio::{Listener, Stream};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

use super::app::App;
use super::dashboard;
use crate::error::Result;
use body::BodyLimits;
use pool::{Connection, Pool, TIMEOUT};

const DEFAULT_ADDRESS: &str = "127.0.0.1:4717";
const DELETION_TIME: Duration = Duration::from_millis(100);
/// Half of these are for the socket and an eighth for the port, where any local user can connect.
const MAX_DESCRIPTORS: usize = 1024;
/// This is the size of a connection's buffer, and so the longest head of a request.
const BUFFER_BYTES: usize = 64 << 10;
const SOCKET_POLL: Duration = Duration::from_secs(5);

/// Listens until the daemon stops. The tracker ends when the last request has been answered. Fails
/// if the socket cannot be bound; an unusable port is only reported.
pub async fn start(app: &Arc<App>) -> Result<TaskTracker> {
    let tasks = TaskTracker::new();
    let router = routes::router(app.clone());
    let limits = BodyLimits::default();
    // The port is bound first, so that whoever reaches the socket can be told its address.
    match bind_port(app).await {
        Ok(Some((listener, token))) => {
            let pages = limits.before(router.clone().merge(dashboard::router(app)));
            let guarded = guard::protect(pages, app, token);
            tasks.spawn(accept_tcp(app.clone(), listener, guarded, tasks.clone()));
        }
        Ok(None) => {}
        Err(error) => app.services.report(&error.into()),
    }
    let socket = bind_socket(&app.services.home)?;
    tasks.spawn(accept_local(app.clone(), socket, limits.before(router), tasks.clone()));
    tasks.close();
    Ok(tasks)
}

fn descriptors() -> usize {
    platform::descriptor_limit().unwrap_or(MAX_DESCRIPTORS).clamp(8, MAX_DESCRIPTORS)
}

fn bind_socket(home: &Home) -> ctxmgr_core::Result<Listener> {
    let socket = platform::listener_options(home).and_then(|options| options.create_tokio());
    let address = platform::socket_address(home);
    let socket = socket.map_err(|error| Error::io("listen on", &address, &error))?;
    let _ = platform::close_to_others(&address);
    Ok(socket)
}

/// Returns once no client can reach this daemon, while its lock keeps any other from starting.
/// A home that was deleted, or is another daemon's by now, is left alone.
async fn socket_lost(app: &App) {
    let home = &app.services.home;
    let is_ours =
        || Holder::last(home).is_some_and(|holder| holder.local_pid() == Some(std::process::id()));
    loop {
        // A socket outside the home is not watched.
        if tokio::time::timeout(SOCKET_POLL, app.socket_touched.notified()).await.is_ok() {
            // Whoever is deleting the whole home must not find a new socket in it.
            tokio::time::sleep(DELETION_TIME).await;
        }
        if platform::socket_is_gone(home) && is_ours() {
            return;
        }
    }
}

async fn bind_port(app: &App) -> ctxmgr_core::Result<Option<(TcpListener, String)>> {
    let setting = std::env::var("CONTEXTMANAGER_HTTP").ok().filter(|value| !value.is_empty());
    let setting = setting.as_deref().unwrap_or(DEFAULT_ADDRESS).trim();
    if setting.eq_ignore_ascii_case("off") {
        return Ok(None);
    }
    let unusable = |cause: &dyn std::fmt::Display| {
        let hint = "Set CONTEXTMANAGER_HTTP to another loopback address, or to `off`.";
        Error::new(
            ErrorKind::Config,
            format!("HTTP is off: cannot listen on {setting}: {cause}"),
            hint,
        )
    };
    let address = match setting.strip_prefix("localhost:") {
        Some(port) => format!("127.0.0.1:{port}").parse::<SocketAddr>(),
        None => setting.parse(),
    };
    let address = address.ok().filter(|address| address.ip().is_loopback());
    let address = address.ok_or_else(|| unusable(&"it is not a loopback address with a port"))?;
    let token = guard::token(&app.services.home)?;
    let listener = match TcpListener::bind(address).await {
        Ok(listener) => listener,
        Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {
            guard::revoke(app)?;
            return Err(unusable(&format!("{error}; the token and all sign-ins were revoked")));
        }
        Err(error) => return Err(unusable(&error)),
    };
    let _ =
        app.ops.sign_ins.url.set(format!("http://{}", listener.local_addr().unwrap_or(address)));
    Ok(Some((listener, token)))
}

async fn accept_local(app: Arc<App>, mut listener: Listener, router: Router, tasks: TaskTracker) {
    let mut lost = Box::pin(socket_lost(&app));
    let pool = Pool::new(descriptors() / 2);
    loop {
        let accepted = tokio::select! {
            biased;
            () = app.services.stopping.cancelled() => return,
            accepted = listener.accept() => Some(accepted),
            () = &mut lost => None,
        };
        let Some(accepted) = accepted else {
            lost.set(socket_lost(&app));
            match bind_socket(&app.services.home) {
                Ok(new) => {
                    tracing::warn!("the socket was deleted, and has been made again");
                    // The name is the new one's now.
                    listener.do_not_reclaim_name_on_drop();
                    listener = new;
                }
                Err(error) => app.services.report(&error.into()),
            }
            continue;
        };
        match accepted {
            Ok(stream) if is_owner(&stream) => {
                tasks.spawn(serve(app.clone(), stream, router.clone(), pool.admit().await));
            }
            Ok(_) => {}
            Err(error) => back_off(&error).await,
        }
    }
}

fn is_owner(stream: &Stream) -> bool {
    #[cfg(target_os = "linux")]
    let Stream::UdSocket(stream) = stream;
    platform::is_owner(stream)
}

async fn accept_tcp(app: Arc<App>, listener: TcpListener, router: Router, tasks: TaskTracker) {
    let pool = Pool::new(descriptors() / 8);
    while let Some(accepted) = app.services.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                tasks.spawn(serve(app.clone(), stream, router.clone(), pool.admit().await));
            }
            Err(error) => back_off(&error).await,
        }
    }
}

async fn back_off(error: &std::io::Error) {
    tracing::warn!("cannot accept a connection: {error}");
    tokio::time::sleep(Duration::from_millis(100)).await;
}

async fn serve<S>(app: Arc<App>, stream: S, router: Router, connection: Arc<Connection>)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (service, own) = (TowerToHyperService::new(router), connection.clone());
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(own.clone());
        service.call(request)
    });
    let exchange = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        // A client that has stopped waiting must not cancel a write halfway.
        .half_close(true)
        .serve_connection(TokioIo::new(stream), service);
    tokio::pin!(exchange);
    tokio::select! {
        biased;
        _ = exchange.as_mut() => {}
        () = connection.timed_out() => {}
        () = app.services.stopping.cancelled() => {
            exchange.as_mut().graceful_shutdown();
            let _ = exchange.await;
        }
    }
}
