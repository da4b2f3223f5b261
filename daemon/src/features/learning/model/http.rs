//! Sends one POST to a model's API.

use std::net::IpAddr;
use std::time::Duration;

use ctxmgr_core::{Error, VERSION, time};
use ureq::Agent;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::{ANSWER_BYTES, Cause, Failure, Limits, Outcome, Retry};
use crate::features::learning::error;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

/// A whole response of any status.
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    /// Returns a header's trimmed value, if it is there and is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    /// Returns how long the server asks to wait, which it may give in milliseconds, in seconds or
    /// as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<f64>().ok();
        let until_date = || {
            let date = jiff::fmt::rfc2822::parse(self.header("retry-after")?).ok()?;
            Some((date.timestamp().as_millisecond() - time::now()) as f64 / 1000.0)
        };
        let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after"));
        Some(Duration::try_from_secs_f64(seconds.or_else(until_date)?).ok()?.min(LONGEST_WAIT))
    }
}

/// Posts JSON, and follows no redirect. Fails if no whole response arrives within the limits.
pub async fn post(
    url: &Uri,
    headers: Vec<(&'static str, String)>,
    body: String,
    limits: &Limits,
) -> Outcome<Response> {
    let mut request = agent(url, limits.timeout).post(url).content_type("application/json");
    for (name, value) in headers {
        request = request.header(name, value);
    }
    let exchange = move || {
        let (head, body) = request.send(body)?.into_parts();
        let body = body.into_with_config().limit(ANSWER_BYTES).read_to_vec()?;
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
    };
    // This is not one of the runtime's threads, which it would wait for at shutdown.
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(sender.send(exchange())));
    thread.map_err(Error::internal)?;
    let outcome = receiver.await.map_err(Error::internal)?;
    outcome.map_err(|cause| failure(url, cause, limits))
}

fn agent(url: &Uri, timeout: Duration) -> Agent {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let config = Agent::config_builder()
        .tls_config(tls())
        .user_agent(format!("ctxmgrd/{VERSION}"))
        .http_status_as_error(false)
        // The key and the turns go to the address that was set, and nowhere else.
        .max_redirects(0)
        .timeout_resolve(Some(CONNECT_WITHIN))
        .timeout_connect(Some(CONNECT_WITHIN))
        .timeout_global(Some(timeout));
    if is_local { config.proxy(None) } else { config }.build().new_agent()
}

fn tls() -> TlsConfig {
    let builder = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    #[cfg(any(windows, target_os = "macos"))]
    let builder = builder.provider(ureq::tls::TlsProvider::NativeTls);
    #[cfg(not(any(windows, target_os = "macos")))]
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let builder =
        builder.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    builder.build()
}

fn failure(url: &Uri, cause: ureq::Error, limits: &Limits) -> Failure {
    use ureq::Error::*;
    let may_have_arrived = match &cause {
        Timeout(ureq::Timeout::Resolve | ureq::Timeout::Connect) => false,
        Timeout(_) => return Failure::timed_out(limits),
        BodyExceedsLimit(_) => return Failure::too_large(),
        Io(cause) => {
            // A failed look-up or handshake has no kind of its own.
            use std::io::ErrorKind::*;
            matches!(
                cause.kind(),
                UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe | TimedOut
            )
        }
        Protocol(_) | LargeResponseHeader(..) => true,
        _ => false,
    };
    let hint = "Check `learning.url`, the network, and that the server runs.";
    let message = format!("the connection to {url} failed: {cause}");
    let failure = match may_have_arrived {
        true => Failure::spent(None, message, hint),
        false => Failure::new(Cause::Backend, error(message, hint)),
    };
    Failure { retry: Retry::Later, ..failure }
}

#[test]
fn a_wait_is_read_in_each_form() {
    let wait = |name: &'static str, value: &str| {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        Response { status: 429, headers, body: Vec::new() }.retry_after()
    };
    assert_eq!(wait("retry-after", "7"), Some(Duration::from_secs(7)));
    assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
    assert_eq!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), Some(LONGEST_WAIT));
    for unusable in ["-1", "NaN", "soon", "Sat, 01 Jan 2000 00:00:00 GMT"] {
        assert_eq!(wait("retry-after", unusable), None, "{unusable}");
    }
}
