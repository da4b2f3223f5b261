//! Recognises prompts that the agent wrote in a tool call, which the host later submits as a
//! person's.

use std::path::PathBuf;

use ctxmgr_core::event::Body;
use ctxmgr_core::hosts::prompt::{self, Addressee};
use ctxmgr_core::hosts::{Host, transcript::delegation};
use ctxmgr_core::{Home, Result, ids};

/// An empty file, whose name stands for the session and the prompt.
fn mark(home: &Home, session_id: &str, addressee: Addressee, text: &str) -> PathBuf {
    let name = ids::digest(format!("{session_id} {addressee:?} {}", delegation::digest(text)));
    home.plugin_sessions().join(format!("{name}.written.briefed"))
}

/// Remembers the prompt in a call, if it has one.
pub fn note(home: &Home, host: &Host, session_id: &str, body: &Body) -> Result<()> {
    let (Body::ToolStart(call) | Body::ToolEnd(call)) = body else { return Ok(()) };
    let Some((addressee, text)) = (host.framing.written)(call) else { return Ok(()) };
    home.ensure()?;
    Home::write_file(&mark(home, session_id, addressee, &text), "")
}

/// Marks a prompt that the agent wrote for itself. True for one that it wrote for a subagent.
pub fn attribute(home: &Home, session_id: &str, body: &mut Body) -> bool {
    let Body::Prompt { text } = body else { return false };
    if mark(home, session_id, Addressee::Itself, text).exists() {
        *text = prompt::as_agents(text);
    }
    mark(home, session_id, Addressee::Subagent, text).exists()
}
