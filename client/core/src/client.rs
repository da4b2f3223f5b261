//! Implements the blocking client, which speaks HTTP/1.1 and JSON over the daemon's socket.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{ConnectOptions, Stream, prelude::*};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{Call, Caller, Operation};
use crate::{Error, ErrorKind, Home, Result, container, platform};

/// Returns the daemon's share of the 250 ms that a hook may take; the rest is for queueing. A slow
/// machine may choose fresh context over a prompt return.
pub fn hook_wait() -> Duration {
    let chosen = std::env::var("CONTEXTMANAGER_HOOK_WAIT_MS").ok().and_then(|ms| ms.parse().ok());
    Duration::from_millis(chosen.filter(|ms| (1..=60_000).contains(ms)).unwrap_or(150))
}

/// A client of one home's daemon. It never starts the daemon; see [`crate::autostart`].
#[derive(Clone, Debug)]
pub struct Client {
    home: Home,
    timeout: Duration,
}

/// The body of every response that is not a success.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub error: Error,
}

impl Client {
    /// Makes a client without connecting yet.
    pub fn new(home: Home) -> Self {
        Self { home, timeout: Duration::from_secs(30) }
    }

    /// Sets how long each request may take.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Tells whether a daemon accepts connections.
    pub fn is_listening(&self) -> bool {
        self.connect().is_ok()
    }

    /// Runs an operation and returns its typed result.
    pub fn run<O: Operation>(&self, caller: &Caller, operation: &O) -> Result<O::Output> {
        let args = serde_json::to_value(operation).map_err(Error::internal)?;
        serde_json::from_value(self.call(&Call::new(O::NAME, caller.clone(), args))?)
            .map_err(Error::internal)
    }

    /// Sends a call and returns its result as JSON. Sending the same call again is harmless.
    pub fn call(&self, call: &Call) -> Result<Value> {
        self.post(&format!("/v1/{}", call.operation), &container::outgoing_call(&self.home, call)?)
    }

    /// Posts JSON to one of the daemon's routes and parses the answer.
    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let body = serde_json::to_vec(body).map_err(Error::internal)?;
        crate::api::check_size("the request", body.len(), crate::limits::REQUEST_BYTES)?;
        let mut request = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        )
        .into_bytes();
        request.extend(body);

        let deadline = Instant::now() + self.timeout;
        let stream = Timed { stream: self.connect()?, deadline };
        let (status, body) =
            platform::with_deadline(self.timeout, move || exchange(stream, &request))
                .map_err(no_answer)?;
        if status == 200 {
            return serde_json::from_slice(&body).map_err(Error::internal);
        }
        Err(serde_json::from_slice::<Failure>(&body).map_or_else(
            |_| Error::internal(format!("the daemon answered with status {status}")),
            |failure| failure.error,
        ))
    }

    fn connect(&self) -> Result<Stream> {
        let connect = || {
            let (name, _folder) = platform::socket_name(&self.home)?;
            let options = ConnectOptions::new().name(name);
            let options = options.wait_mode(ConnectWaitMode::Timeout(self.timeout));
            // The library ignores that time-out for a Windows pipe.
            platform::with_deadline(self.timeout, move || options.connect_sync())
        };
        let stream = connect().map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => no_answer(error),
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => Error::new(
                ErrorKind::DaemonDown,
                "the daemon is not running",
                "Run `ctxmgr start`.",
            ),
            _ => Error::new(
                ErrorKind::DaemonDown,
                format!("cannot reach the daemon in {}: {error}", self.home.root().display()),
                "Check that folder, then run `ctxmgr start`.",
            ),
        })?;
        if !is_owner(&stream) {
            let message = "the daemon's socket is served by another user";
            let hint = "Choose a CONTEXTMANAGER_HOME of your own.";
            return Err(Error::new(ErrorKind::Forbidden, message, hint));
        }
        Ok(stream)
    }
}

fn is_owner(stream: &Stream) -> bool {
    #[cfg(target_os = "linux")]
    let Stream::UdSocket(stream) = stream;
    platform::is_owner(stream)
}

fn no_answer(cause: io::Error) -> Error {
    let cause = match cause.kind() {
        io::ErrorKind::WouldBlock => io::ErrorKind::TimedOut.into(),
        _ => cause,
    };
    let hint = "Check it with `ctxmgr status`; `ctxmgr stop` and `ctxmgr start` restart it.";
    Error::new(ErrorKind::NoAnswer, format!("the daemon did not answer ({cause})"), hint)
}

/// A stream whose reads and writes share one deadline, where the platform has time-outs.
struct Timed {
    stream: Stream,
    deadline: Instant,
}

impl Timed {
    /// Never zero, so an answer that arrived while this process was not running is still read.
    fn left(&self) -> Option<Duration> {
        Some(self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1)))
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let _ = self.stream.set_recv_timeout(self.left());
        self.stream.read(buffer)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.stream.set_send_timeout(self.left());
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn exchange(mut stream: Timed, request: &[u8]) -> io::Result<(u16, Vec<u8>)> {
    stream.write_all(request)?;
    let mut response = Vec::new();
    let mut chunk = [0; 8192];
    loop {
        match stream.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => response.extend_from_slice(&chunk[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 16];
        let mut head = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&response).map_err(io::Error::other)?
        else {
            continue;
        };
        let length = head.headers.iter().find(|h| h.name.eq_ignore_ascii_case("content-length"));
        let length = length.and_then(|h| str::from_utf8(h.value).ok()?.parse().ok()).unwrap_or(0);
        if response.len() - start >= length {
            return Ok((head.code.unwrap_or(0), response[start..].to_vec()));
        }
    }
}
