//! Finds a rule's expression in the text that an edit adds.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use ctxmgr_core::hosts::edits::Edit;
use ctxmgr_core::text;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{ExtractKind, Extractor};

use super::{Rule, Timing};

/// A larger file is not read, so nothing is known to be new in it.
const FILE_BYTES: u64 = 8 << 20;
/// A larger expression would take too long to compile before a call.
const COMPILED_BYTES: usize = 2 << 20;
const MAX_NEEDLES: usize = 16;

/// A rule's expression, which is compiled when it is first needed.
pub type Expression = OnceLock<Option<Regex>>;

/// Compiles an expression in which `^` and `$` stand for the ends of a line.
pub fn compile(expression: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(expression).multi_line(true).crlf(true).size_limit(COMPILED_BYTES).build()
}

/// Returns texts of which every match has one, or none if there are no such texts.
pub fn needles(expression: &str) -> Vec<String> {
    let Ok(syntax) = regex_syntax::parse(expression) else { return Vec::new() };
    let at_one_end = |kind: ExtractKind| {
        let mut found = Extractor::new().kind(kind).limit_total(MAX_NEEDLES).extract(&syntax);
        found.dedup();
        let texts = found.literals()?.iter().map(|it| String::from_utf8(it.as_bytes().into()).ok());
        texts.collect::<Option<Vec<String>>>()
    };
    let ends = [ExtractKind::Prefix, ExtractKind::Suffix].into_iter().filter_map(at_one_end);
    ends.max_by_key(|texts| texts.iter().map(String::len).min()).unwrap_or_default()
}

/// An edit of one file.
pub struct Change<'a> {
    pub file: &'a Path,
    edit: &'a Edit,
    timing: Timing,
    /// The text that it replaces, or `None` if that is not known.
    replaced: OnceCell<Option<Vec<String>>>,
}

impl<'a> Change<'a> {
    /// Wraps an edit. The file is read only if a rule finds its expression in the new text.
    pub fn new(file: &'a Path, edit: &'a Edit, timing: Timing) -> Self {
        Self { file, edit, timing, replaced: OnceCell::new() }
    }

    /// Returns false if it is plain, without the expression, that the edit adds no match.
    pub fn may_add(&self, rule: &Rule) -> bool {
        self.edit.added.iter().any(|passage| rule.may_be_in(passage))
    }

    /// Returns whether the new text has a match that the replaced text has not, or has less often.
    pub fn adds(&self, rule: &Rule) -> bool {
        let compiled = || compile(rule.check.text.as_deref()?).ok();
        let Some(expression) = rule.expression.get_or_init(compiled) else { return false };
        let mut added: HashMap<&str, isize> = HashMap::new();
        for found in self.edit.added.iter().flat_map(|passage| expression.find_iter(passage)) {
            *added.entry(found.as_str().trim()).or_default() += 1;
        }
        if added.is_empty() {
            return false;
        }
        let Some(replaced) = self.replaced.get_or_init(|| self.read_replaced()) else {
            return false;
        };
        for found in replaced.iter().flat_map(|passage| expression.find_iter(passage)) {
            *added.entry(found.as_str().trim()).or_default() -= 1;
        }
        added.values().any(|count| *count > 0)
    }

    fn read_replaced(&self) -> Option<Vec<String>> {
        if !self.edit.is_whole || self.timing == Timing::After || !self.file.is_file() {
            return Some(self.edit.removed.clone());
        }
        self.file.metadata().ok().filter(|file| file.len() <= FILE_BYTES)?;
        Some(vec![text::decode(&std::fs::read(self.file).ok()?).replace("\r\n", "\n")])
    }
}
