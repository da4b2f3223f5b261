//! Reads the host's payload, without trusting the host to close its end.

use std::io;
use std::time::Duration;

use ctxmgr_core::hosts::payload::Payload;
use ctxmgr_core::limits::HOOK_PAYLOAD_BYTES;
use ctxmgr_core::{Error, ErrorKind, Result, platform, text};
use serde_json::Value;

/// After this much silence, input that is still open is taken as it stands.
const IDLE_TIMEOUT: Duration = Duration::from_millis(100);
/// Unless it is unfinished: a busy host is late by more than that, and its event would be lost.
const UNFINISHED_TIMEOUT: Duration = Duration::from_secs(2);

/// Reads standard input, and stops just past the size limit.
pub fn read() -> Vec<u8> {
    let mut input = Vec::new();
    while input.len() <= HOOK_PAYLOAD_BYTES {
        let chunk = platform::read_input(IDLE_TIMEOUT).or_else(|error| match error.kind() {
            io::ErrorKind::TimedOut if text::parse_json(&input).is_err() => {
                platform::read_input(UNFINISHED_TIMEOUT)
            }
            _ => Err(error),
        });
        match chunk {
            Ok(chunk) if !chunk.is_empty() => input.extend(chunk),
            _ => break,
        }
    }
    input
}

/// Parses the payload, which must be a JSON object within the size limit.
pub fn parse(input: &[u8]) -> Result<Payload> {
    let hint = "The event was not captured; see `ctxmgr set-aside`.";
    if input.len() > HOOK_PAYLOAD_BYTES {
        return Err(Error::new(ErrorKind::TooLarge, "the payload is larger than 64 MiB", hint));
    }
    match text::parse_json(input) {
        Ok(Value::Object(fields)) => Ok(Payload(fields)),
        Ok(_) => Err(Error::invalid("the payload is not a JSON object", hint)),
        Err(_) if input.trim_ascii().is_empty() => {
            Err(Error::invalid("the payload is empty", "Pass the host's JSON on standard input."))
        }
        Err(error) => Err(Error::invalid(format!("the payload is not valid JSON: {error}"), hint)),
    }
}
