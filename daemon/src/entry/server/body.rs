//! Takes in a whole request, within limits of time and memory, before any work on it begins.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, ErrorKind};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::guard::OPEN_PATHS;
use super::pool::{Connection, TIMEOUT};
use crate::error::DaemonError;

/// A body of up to this size never waits for another. Nearly every hook's is smaller.
pub const SMALL_BYTES: usize = 128 << 10;
/// All larger bodies may take this much memory together, from their arrival to their answer.
const SHARED_BYTES: usize = 2 * REQUEST_BYTES;

/// The memory that large request bodies share.
#[derive(Clone)]
pub struct BodyLimits(Arc<Semaphore>);

impl Default for BodyLimits {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(SHARED_BYTES)))
    }
}

impl BodyLimits {
    /// Adds the layer that reads each body within the limits before the router sees the request.
    pub fn before(&self, router: Router) -> Router {
        router.layer(from_fn_with_state(self.clone(), receive))
    }

    async fn gather(&self, body: Body) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>), Error> {
        let too_large =
            || Error::new(ErrorKind::TooLarge, "the request is larger than 16 MiB", "Split it up.");
        let most = body.size_hint().exact().unwrap_or(REQUEST_BYTES as u64);
        if most > REQUEST_BYTES as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut share) = (Vec::new(), None);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| Error::invalid("the request is incomplete", "Send it again."))?;
            match bytes.len() + chunk.len() {
                length if length > REQUEST_BYTES => return Err(too_large()),
                length if length > SMALL_BYTES && share.is_none() => {
                    share = self.0.acquire_many(most as u32).await.ok();
                    bytes.reserve_exact(most as usize - bytes.len());
                }
                _ => {}
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, share))
    }
}

async fn receive(State(limits): State<BodyLimits>, request: Request, next: Next) -> Response {
    // Anyone may ask for an open path. It reads no body, and earns its client no more time.

    let is_open = OPEN_PATHS.contains(&request.uri().path());
    let connection = request.extensions().get::<Arc<Connection>>().filter(|_| !is_open).cloned();
    let Some(connection) = connection else { return next.run(request).await };

    connection.await_body();
    let (head, body) = request.into_parts();
    let (bytes, _share) = match tokio::time::timeout(TIMEOUT, limits.gather(body)).await {
        Ok(Ok(gathered)) => gathered,
        Ok(Err(error)) => return DaemonError(error).into_response(),
        Err(_) => {
            let message = "the request did not arrive within 10 s, or larger ones held it up";
            let late = DaemonError(Error::new(ErrorKind::NoAnswer, message, "Send it again."));
            return (StatusCode::REQUEST_TIMEOUT, late).into_response();
        }
    };
    connection.begin_work();
    let response = next.run(Request::from_parts(head, bytes.into())).await;
    connection.answer(response.body().size_hint().lower());
    response
}
