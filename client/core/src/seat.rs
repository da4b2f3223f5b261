//! Describes where a session runs, as far as that helps to wake it or to notice its end.

use std::env;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::api::{Terminal, TerminalKind};

/// A session's terminal, process and files. The shim gathers them at a start or a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seat {
    pub terminal: Option<Terminal>,
    /// The host's process, which tells a session that was resumed from one that went on.
    pub process: Option<String>,
    /// The [PID namespace](crate::platform::namespace) to which its terminal and files belong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The program that can wake it. The daemon's own PATH may not have that.
    pub program: Option<PathBuf>,
    /// The folder of a host that is woken by its own command.
    pub host_home: Option<PathBuf>,
    /// A file that the host keeps locked for as long as the session is open.
    pub lock: Option<PathBuf>,
    /// Where the host notes that a person interrupted a turn.
    pub transcript: Option<String>,
}

impl Seat {
    /// Tells whether it is in another PID namespace. Its ids and paths then name other things here.
    pub fn is_elsewhere(&self) -> bool {
        self.namespace.is_some() && self.namespace.as_deref() != crate::platform::namespace()
    }

    /// Reads the terminal from the environment, for a host whose hooks inherit the session's own.
    pub fn in_terminal() -> Self {
        let (Ok(server), Ok(pane)) = (env::var("TMUX"), env::var("TMUX_PANE")) else {
            let in_editor = env::var_os("TERM_PROGRAM").is_some_and(|name| name == "vscode");
            let kind = if in_editor { TerminalKind::VsCode } else { TerminalKind::Raw };
            return Self { terminal: Some(Terminal::new(kind, None)), ..Self::default() };
        };
        let (kind, socket) = multiplexer(&server);
        let terminal =
            Terminal { socket: socket.map(Into::into), ..Terminal::new(kind, Some(pane)) };
        Self { terminal: Some(terminal), program: on_path(kind.as_str()), ..Self::default() }
    }
}

/// tmux writes `socket,pid,session`. psmux has no socket file, and needs its whole value back.
fn multiplexer(server: &str) -> (TerminalKind, Option<&str>) {
    if server.starts_with("/tmp/psmux-") {
        return (TerminalKind::Psmux, Some(server));
    }
    (TerminalKind::Tmux, server.rsplitn(3, ',').nth(2))
}

/// Finds a program for [`Seat::program`]. A path that is not UTF-8 is left out, because it could
/// not be sent and the event would be lost with it.
pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    crate::process::find_program(program).filter(|file| file.to_str().is_some())
}

#[test]
fn the_server_is_read_from_either_multiplexer() {
    assert_eq!(
        multiplexer("/tmp/a,b/default,23,0"),
        (TerminalKind::Tmux, Some("/tmp/a,b/default"))
    );
    assert_eq!(multiplexer(""), (TerminalKind::Tmux, None));
    let psmux = "/tmp/psmux-812/default,50123,0";
    assert_eq!(multiplexer(psmux), (TerminalKind::Psmux, Some(psmux)));
}
