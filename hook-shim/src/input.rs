//! The host's payload, read without trusting the host to end it.

use std::io::{self, Read};
use std::sync::mpsc;
use std::time::Duration;

use ctxmgr_core::hosts::payload::Payload;
use ctxmgr_core::limits::HOOK_PAYLOAD_BYTES;
use ctxmgr_core::{Error, ErrorKind, Result, text};
use serde_json::Value;

/// After this much silence, input that is still open is taken as it stands.
const SILENCE: Duration = Duration::from_millis(100);
/// Unless it is unfinished: a busy host is late by more than that, and its event would be lost.
const LAST_CHANCE: Duration = Duration::from_secs(2);

/// Stops just past the limit.
pub fn read() -> Vec<u8> {
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
            let _ = sender.send(buffer[..count].to_vec());
        }
    });
    let mut input = Vec::new();
    while input.len() <= HOOK_PAYLOAD_BYTES {
        let chunk = chunks.recv_timeout(SILENCE).or_else(|end| match end {
            mpsc::RecvTimeoutError::Timeout if text::parse_json(&input).is_err() => {
                chunks.recv_timeout(LAST_CHANCE)
            }
            _ => Err(end),
        });
        let Ok(chunk) = chunk else { break };
        input.extend(chunk);
    }
    input
}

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
