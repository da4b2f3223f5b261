//! How each kind of memory is treated. A new kind does not compile until it has a row here.

use crate::api::Kind;

/// The facts about one kind of memory.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Stands for the kind in the word index. It is stored, so it never changes, and is never 0.
    pub code: u8,
    pub role: Role,
    /// It may say how a chore such as committing is done, and belongs in the cached context.
    pub is_guidance: bool,
    /// It can be shared with a team as a Markdown file.
    pub is_shareable: bool,
    /// A person can write one in the dashboard.
    pub is_written_by_hand: bool,
    /// Learning may propose one from a session's turns.
    pub is_learned: bool,
}

/// Why a memory exists, which decides how it is listed, ranked and forgotten.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Somebody chose to keep it, so it outlasts the history of its session.
    Knowledge,
    /// It records an outcome of a session, or a host's note. It is ranked like knowledge and forgotten like history.
    Finding,
    /// It was captured from a session or a repository without anybody's choice.
    Capture,
}

impl Kind {
    /// The row of this kind.
    #[rustfmt::skip]
    pub const fn traits(self) -> Traits {
        use Role::{Capture, Finding, Knowledge};
        let (code, role, is_guidance, is_shareable, is_written_by_hand, is_learned) = match self {
            Self::Card        => (1, Knowledge, true,  true,  true,  false),
            Self::Convention  => (2, Knowledge, true,  true,  true,  true),
            Self::ToolHint    => (3, Knowledge, true,  false, true,  true),
            Self::WorkingNote => (4, Knowledge, false, false, true,  true),
            Self::Decision    => (5, Finding,   false, true,  true,  false),
            Self::Fix         => (6, Finding,   false, false, false, false),
            Self::Observation => (7, Capture,   false, false, false, false),
            Self::Snapshot    => (8, Capture,   false, false, false, false),
            Self::Conclusion  => (9, Capture,   false, false, false, false),
            Self::Commit      => (10, Capture,  false, false, false, false),
            Self::HostNote    => (11, Finding,  true,  false, false, false),
        };
        Traits { code, role, is_guidance, is_shareable, is_written_by_hand, is_learned }
    }

    /// The kinds whose traits pass a test.
    pub fn having(test: impl Fn(Traits) -> bool) -> Vec<Self> {
        Self::ALL.iter().copied().filter(|kind| test(kind.traits())).collect()
    }
}
