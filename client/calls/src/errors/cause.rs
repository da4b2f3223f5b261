//! Tells an error that names a cause in a project's set-up, and so may come again, from one in the
//! code that is being written.

use std::sync::LazyLock;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::text::one_line;

use super::signature::{self, normalise};
use crate::commands::{Pattern, plain_lines};
use crate::shell::listed;

const LONGEST_LINE: usize = 400;

/// What is wrong with a project's set-up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CauseKind {
    /// A tool, package or library is missing, or its version is wrong.
    Package,
    /// A variable or a setting is missing or wrong.
    Setting,
    /// A port, lock or disk is taken, or a service is not there.
    Service,
    Permission,
    /// Something generated is behind its source.
    Refresh,
}

static CAUSES: LazyLock<[(CauseKind, Pattern); 5]> = LazyLock::new(|| {
    [
        (
            CauseKind::Refresh,
            r#"lock\ ?file.*(out\ of\ date|outdated|needs\ to\ be\ updated|not\ up\ to\ date)
            | \.lock\ .*(changed|needs) | missing\ go\.sum\ entry | updates\ to\ go\.mod\ needed
            | inconsistent\ vendoring | are\ in\ sync | pending\ ?migration
            | migrations\ are\ pending | unapplied\ migration | no\ such\ table:\ \w
            | (relation|column|database|role)\ "[^"]+"\ does\ not\ exist
            | did\ not\ initialize\ yet"#,
        ),
        (
            CauseKind::Package,
            r#"\w:\ (command\ )?not\ found$ | command\ not\ found:\ \w | is\ not\ recognized\ as
            | not\ found\ in\ \$?PATH | no\ module\ named\ \S | (cannot\ find|can't\ resolve
            |could\ not\ resolve|failed\ to\ resolve\ import)\ ((module|package)\ )?['"`][\w@]
            | no\ required\ module\ provides | cannot\ load\ such\ file
            | could\ not\ find\ (gem|compatible|\S+\ in\ locally)
            | \.h(pp)?'?:?\ (no\ such\ file|file\ not\ found) | cannot\ find\ -l\w
            | cannot\ open\ shared\ object | library\ not\ (found|loaded) | linker\ \S+\ not\ found
            | pkg-config\ search\ path | (is\ not|isn't|may\ not\ be)\ installed
            | executable\ doesn't\ exist | requires\ (go|rustc|node|python|ruby|php|java)\b.*\d
            | unsupported\ (engine|class\ file) | engine\ \S+\ is\ incompatible
            | NODE_MODULE_VERSION | version\ mismatch | incompatible\ (version|architecture)
            | GLIBC\w*_[\d.]+'\ not\ found | your\ ruby\ version\ is
            | invalid\ (source|target)\ release | \bERESOLVE\b | externally-managed-environment
            | ERR_OSSL"#,
        ),
        (
            CauseKind::Setting,
            r#"(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b).*\b(not\ set|unset|not\ defined\ in|must\ be\ set
            |is\ required|is\ missing|unbound\ variable)
            | (missing|set\ the|KeyError:)\ .{0,40}(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b)
            | environment\ variable.*\b(not|missing|required)\b | missing\ (required\ )?env
            | \b(is|are)\ not\ configured | ImproperlyConfigured | unable\ to\ locate\ credentials
            | (\.(ini|toml|ya?ml|conf|cfg|env|properties)|config\.\w+)\b.*\b(lacks|is\ missing
            |not\ found|no\ such\ file|(not\ |un)trusted|unknown\ (key|field))
            | (can't\ load|failed\ to\ load|invalid|unsupported\ version\ of\ the)\ config
            | couldn't\ find\ an?\ .*config | certificate\ (verify\ failed|signed\ by\ unknown)
            | self.signed\ certificate | heap\ out\ of\ memory | dubious\ ownership
            | author\ identity\ unknown | ERR_REQUIRE_ESM | import\ statement\ outside\ a\ module"#,
        ),
        (
            CauseKind::Service,
            r"address\ already\ in\ use | EADDRINUSE
            | port\ .*(already\ (in\ use|allocated)|is\ in\ use) | ECONNREFUSED
            | connection\ refused | cannot\ connect\ to\ the\ docker
            | could\ not\ connect\ to\ (server|redis) | can't\ (connect\ to|reach\ database)
            | no\ space\ left\ on | too\ many\ open\ files | ENOSPC | \.lock':\ file\ exists",
        ),
        (
            CauseKind::Permission,
            r"\S\ ?:\ permission\ denied | permission\ denied(:\ \S|\ \(publickey)
            | EACCES | read-only\ file\ system",
        ),
    ]
    .map(|(lack, text)| (lack, Pattern::new(&format!("(?i){text}"))))
});

/// A test's expectation or quoted source, which may hold any error's words.
static QUOTED: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r"(?i)\b(assert\w*|expect(ed)?|want(ed)?|raise|throw|return|should)\b
        | ^(warn(ing)?\b|\d*\ *\||>|[+-]\ |//|\#) | ^(ok|pass|---|===|✓|✔)\s | \.\.\.\ ok$
        | \b(errorf|println|printf)\b",
    )
});

/// What stands before an error's own words: its place, its program or its class.
static LABEL: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r"(?i)^(?:(?:<\w+>:?|e|\S*(?:error|exception|err!|fatal)\S*|(?:ba|z)?sh:|\(eval\):\S*|line:
        |\d+:)\ )*(.+)",
    )
});

static PORT: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::new(r"(?i)(?:(?:\.\d+|localhost|\]|::1?):|port\ )(\d{2,5})\b"));

/// A problem with the set-up that an error names.
pub struct Cause {
    pub lack: CauseKind,
    /// The line that names it.
    pub line: String,
}

impl Cause {
    /// Returns the first cause that the output names.
    pub fn of(output: &str) -> Option<Self> {
        Self::all_in(output).next()
    }

    /// Returns all causes in the order of the output, which differs between hosts when it mixes two
    /// streams.
    pub fn all_in(output: &str) -> impl Iterator<Item = Self> {
        plain_lines(output).filter(|line| line.len() <= LONGEST_LINE).filter_map(|line| {
            let (lack, _) = CAUSES.iter().find(|(_, pattern)| pattern.is_in(&line))?;
            (!QUOTED.is_in(&line)).then_some(Self { lack: *lack, line })
        })
    }

    /// Returns a hash that is equal wherever the same thing is lacking, whichever command or test
    /// met it.
    pub fn hash(&self) -> Option<u64> {
        signature::hash(&(self.wording() + &self.port().unwrap_or_default()))
    }

    /// Returns the error's own words, without what varies from run to run.
    fn wording(&self) -> String {
        let line = normalise(&self.line);
        spaced(&LABEL.part(&line).unwrap_or(line))
    }

    /// Returns the port in the error, which distinguishes one service from another.
    fn port(&self) -> Option<String> {
        PORT.part(&self.line)
    }

    /// Returns whether a text has one of the names in the error, such as its module, variable or
    /// port.
    pub fn is_named_in(&self, text: &str) -> bool {
        const COMMON: &str = "error errors err fatal failed cannot can could not find found the \
            and for such file directory module named package command set missing required with \
            from was are has environment variable permission denied address already use port \
            listen connect connection refused open load version line eval bash zsh bin usr home \
            src lib tmp test tests import resolve must that its key com github org provides \
            requires";
        let own = words(&self.line);
        let mut names = own.iter().filter(|word| word.len() >= 3 && !listed(COMMON, word));
        let text = words(text);
        names.any(|name| text.contains(name))
    }
}

/// Returns the lower-case words of a text. An error's location is left out, since it says where the
/// error occurred and not why.
fn words(text: &str) -> Vec<String> {
    let is_place = |word: &&str| word.ends_with(':') && word.matches(':').count() > 1;
    let rest = text.split_whitespace().filter(|word| !is_place(word));
    let parts = rest.flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '_'));
    parts.map(str::to_lowercase).collect()
}

/// Returns a line's words in lower case, each between spaces.
fn spaced(line: &str) -> String {
    let parts = line.split(|c: char| !c.is_alphanumeric() && !"_|-".contains(c));
    let words: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    format!(" {} ", words.join(" ").to_lowercase())
}

/// Returns the title of a fix for this cause. The error is later read back from that title.
pub fn title(cause: &Cause) -> String {
    format!("Fix for \"{}\"", one_line(&cause.line, 240))
}

fn error_of(fix: &Memory) -> Option<Cause> {
    let error = fix.title.strip_prefix("Fix for \"")?.strip_suffix('"')?;
    Cause::of(error.trim_end_matches('…')).filter(|_| fix.kind == Kind::Fix)
}

/// Returns whether a stored fix is for an error that names its cause. Others are never injected.
pub fn is_specific(fix: &Memory) -> bool {
    error_of(fix).is_some()
}

/// Returns whether a prompt has the error that a fix is for.
pub fn is_in(fix: &Memory, prompt: &str) -> bool {
    let Some(cause) = error_of(fix) else { return false };
    let (mut error, port) = (cause.wording(), cause.port().unwrap_or_default());
    // A title that was cut may end within a word.
    if fix.title.ends_with("…\"") {
        error.pop();
    }
    // Only a line that has a cause's words is worth normalising.
    let mut lines = plain_lines(prompt).filter(|line| CAUSES.iter().any(|it| it.1.is_in(line)));
    lines.any(|line| line.contains(&port) && spaced(&normalise(&line)).contains(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_of_the_set_up_has_a_cause() {
        for (line, lack) in [
            ("sh: 1: protoc: not found", CauseKind::Package),
            ("zsh: command not found: mise", CauseKind::Package),
            ("E   ModuleNotFoundError: No module named 'yaml'", CauseKind::Package),
            ("Error: Cannot find module '@babel/core'", CauseKind::Package),
            ("m.c:1:10: fatal error: curl/curl.h: No such file or directory", CauseKind::Package),
            ("go: go.mod requires go >= 1.24 (running go 1.22)", CauseKind::Package),
            (
                "a.go:3:2: missing go.sum entry for module providing package a.org/b",
                CauseKind::Refresh,
            ),
            ("ERROR: relation \"orders\" does not exist", CauseKind::Refresh),
            ("Error: DATABASE_URL is not set", CauseKind::Setting),
            ("KeyError: 'STRIPE_KEY'", CauseKind::Setting),
            ("Error: listen EADDRINUSE: address already in use :::3000", CauseKind::Service),
            ("bash: ./gradlew: Permission denied", CauseKind::Permission),
        ] {
            assert_eq!(Cause::of(line).map(|cause| cause.lack), Some(lack), "{line}");
        }
        for line in [
            "FAIL\tshop/cart [build failed]",
            "exit status 1",
            "cart.go:3:2: undefined: taxRate",
            "error[E0425]: cannot find value `TAX_RATE` in this scope",
            "Error: Cannot find module './cart'",
            "AssertionError: expected 'connection refused' to equal 'ok'",
            "ReferenceError: MAX_ITEMS is not defined",
            "KeyError: 'total'",
            "cat: notes.txt: No such file or directory",
            "Permission to use Bash has been denied.",
        ] {
            assert!(Cause::of(line).is_none(), "{line}");
        }
    }

    #[test]
    fn a_prompt_has_a_fixs_error_only_in_its_own_words() {
        let fix = |error: &str| Memory {
            kind: Kind::Fix,
            title: format!("Fix for \"{error}\""),
            ..Memory::default()
        };
        let module = fix("src/cart.ts:12:7: error: cannot find module 'money'");
        assert!(is_in(&module, "Why this?\n\nlib/tax.ts:3:1: error: cannot find module 'money'"));
        assert!(is_in(&module, "I get Cannot find module \"money\" again"));
        assert!(!is_in(&module, "cannot find module 'moneybag'"));
        assert!(!is_in(&module, "Move the money module"));
        let refused = fix("Error: connect ECONNREFUSED 127.0.0.1:5432");
        assert!(is_in(&refused, "it says connect ECONNREFUSED 10.0.0.2:5432"));
        assert!(!is_in(&refused, "it says connect ECONNREFUSED 127.0.0.1:6379"));
        let vague = fix("FAIL shop/cart [build failed]");
        assert!(!is_specific(&vague) && !is_in(&vague, "FAIL shop/cart [build failed]"));
    }
}
