//! Recognising a tool by any of the names that hosts give it.

use super::{TOOLS, Tool};

/// What our server is called in the plugins, and in the configurations of the tools we replace.
const SERVERS: [&str; 5] =
    ["cm", "contextmanager", "plugin_contextmanager_cm", "ctxmgr", "session-copilot"];
const SEPARATORS: [char; 4] = ['_', '-', '.', '/'];

/// Takes a name in any letter case, with or without a host's prefix.
pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| {
        prefix_before(tool.name, name).is_some_and(|prefix| {
            // `ctx` and `copilot-query` could end anybody's tool name; our long names could not.
            prefix.is_empty() || tool.name.starts_with("contextmanager_") || is_our_server(prefix)
        })
    })
}

/// Runs in the hook shim for every tool event, so it allocates nothing.
pub fn is_own_tool(name_in_host: &str) -> bool {
    find(name_in_host).is_some()
}

/// Hosts turn the dot in a name into `_` or `-`.
fn prefix_before<'a>(tool: &str, name: &'a str) -> Option<&'a str> {
    let (prefix, end) = name.split_at_checked(name.len().checked_sub(tool.len())?)?;
    let same = |(ours, given): (u8, u8)| {
        ours == given.to_ascii_lowercase() || (ours == b'.' && matches!(given, b'_' | b'-'))
    };
    tool.bytes().zip(end.bytes()).all(same).then_some(prefix)
}

fn is_our_server(prefix: &str) -> bool {
    let server = prefix.strip_prefix("mcp_").unwrap_or(prefix).trim_matches(SEPARATORS);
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
                format!("contextmanager-{}", tool.name.replace('.', "-")),
            ] {
                assert_eq!(find(&name).map(|found| found.name), Some(tool.name), "{name}");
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
            "éé",
        ] {
            assert!(!is_own_tool(name), "{name}");
        }
    }
}
