//! Sizes past which input is refused or visibly cut.

pub const HOOK_PAYLOAD_BYTES: usize = 64 << 20;
/// A tool's input, and its output.
pub const TOOL_FIELD_BYTES: usize = 16 << 10;
/// A prompt, reply or summary.
pub const TURN_TEXT_BYTES: usize = 64 << 10;
pub const MEMORY_BYTES: usize = 1 << 20;
pub const TITLE_CHARS: usize = 500;
/// An id, a project's name or a tool's name.
pub const NAME_BYTES: usize = 256;
/// An API request or a line of an import. JSON escapes can make a memory six times its size.
pub const REQUEST_BYTES: usize = 16 << 20;
/// In one payload, request or line. Parsed, the smallest value takes 36 times its size.
pub const JSON_VALUES: usize = 1_000_000;
pub const INJECTED_CHARS: usize = 9_000;
/// Leaves room for its envelope within the injected text.
pub const MAIL_BYTES: usize = 8_000;
pub const AGENT_META_BYTES: usize = 8 << 10;
