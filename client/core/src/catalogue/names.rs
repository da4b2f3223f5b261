//! Recognises a tool by any of the names that hosts give it.

use super::{TOOLS, Tool};

/// What our server is called in the plugins, and in the configurations of the tools we replace.
const SERVERS: [&str; 8] = [
    "cm",
    "contextmanager",
    "plugin_contextmanager_cm",
    "ctxmgr",
    "session-copilot",
    // VS Code cuts a server's name short, and numbers those that then clash.
    "contextmanage",
    "contextmanag",
    "user-contextmanager",
];
const SEPARATORS: [char; 5] = ['_', '-', '.', '/', ':'];

/// Finds a tool by its name in any letter case, with or without a host's prefix.
pub fn find(name: &str) -> Option<&'static Tool> {
    // Cursor's mark of any server's tool.
    let name = name.strip_prefix("MCP:").unwrap_or(name);
    TOOLS.iter().find(|tool| {
        prefix_before(tool.name, name).is_some_and(|prefix| {
            // `ctx` and `copilot-query` could end anybody's tool name; our long names could not.
            prefix.is_empty() || tool.name.starts_with("contextmanager_") || is_our_server(prefix)
        })
    })
}

/// Tells whether a host's name for a tool means one of ours.
pub fn is_own_tool(name_in_host: &str) -> bool {
    find(name_in_host).is_some()
}

/// Hosts turn the dot in a name into `_` or `-`.
fn prefix_before<'a>(tool: &str, name: &'a str) -> Option<&'a str> {
    let (prefix, end) = name.split_at_checked(name.len().checked_sub(tool.len())?)?;
    let same = |(ours, given): (u8, u8)| {
        ours.eq_ignore_ascii_case(&given) || (ours == b'.' && matches!(given, b'_' | b'-'))
    };
    tool.bytes().zip(end.bytes()).all(same).then_some(prefix)
}

fn is_our_server(prefix: &str) -> bool {
    let server = prefix.strip_prefix("mcp_").unwrap_or(prefix).trim_matches(SEPARATORS);
    let server = server.trim_end_matches(|c: char| c.is_ascii_digit());
    prefix.ends_with(SEPARATORS) && SERVERS.iter().any(|ours| ours.eq_ignore_ascii_case(server))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_is_found_as_each_host_spells_it() {
        for tool in TOOLS {
            for name in [
                tool.name.to_owned(),
                tool.name.to_uppercase(),
                format!("mcp__plugin_contextmanager_cm__{}", tool.name.replace('.', "_")),
                format!("mcp__cm__{}", tool.name.replace('.', "_")),
                format!("mcp__contextmanager__{}", tool.name.replace('.', "_")),
                format!("mcp_contextmanager_{}", tool.name),
                format!("mcp_contextmanage_{}", tool.name.replace('.', "_")),
                format!("mcp_contextmanag2_{}", tool.name.replace('.', "_")),
                format!("MCP:{}", tool.name),
                format!("contextmanager-{}", tool.name.replace('.', "-")),
            ] {
                assert_eq!(find(&name).map(|found| found.name), Some(tool.name), "{name}");
                assert!(name.len() <= 64, "{name}");
            }
        }
        assert!(is_own_tool("mcp__memory__contextmanager_save_card"));
    }

    #[test]
    fn a_foreign_tool_that_ends_like_ours_is_not_ours() {
        for name in [
            "",
            "Bash",
            "kubectx",
            "cmctx",
            "get_ctx",
            "mcp__k8s__ctx",
            "mcp__scm__ctx",
            "mcp__cm__get_ctx",
            "github-copilot-query",
            "mcp_trello_getCard",
            "MCP:get_ctx",
            "éé",
        ] {
            assert!(!is_own_tool(name), "{name}");
        }
    }
}
