//! Sets the sizes past which input is refused or visibly cut.

/// The limit of what a host passes to a hook.
pub const HOOK_PAYLOAD_BYTES: usize = 64 << 20;
/// The limit of a tool's input, and of its output.
pub const TOOL_FIELD_BYTES: usize = 16 << 10;
/// The limit of a prompt, reply or summary.
pub const TURN_TEXT_BYTES: usize = 64 << 10;
/// The limit of one memory.
pub const MEMORY_BYTES: usize = 1 << 20;
/// The limit of a memory's title.
pub const TITLE_CHARS: usize = 500;
/// The limit of an id, a project's name or a tool's name.
pub const NAME_BYTES: usize = 256;
/// The limit of a request or an imported line. JSON escapes can make a memory six times its size.
pub const REQUEST_BYTES: usize = 16 << 20;
/// The limit of values in one payload, request or line. Parsed, the smallest takes 36 times its
/// size.
pub const JSON_VALUES: usize = 1_000_000;
/// The limit of the text that one hook injects.
pub const INJECTED_CHARS: usize = 9_000;
/// The limit of a message, which leaves room for its envelope within the injected text.
pub const MAIL_BYTES: usize = 8_000;
/// The limit of an agent's metadata.
pub const AGENT_META_BYTES: usize = 8 << 10;
