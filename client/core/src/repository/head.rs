//! Reads what a repository has checked out, from either of git's stores of references.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::Repository;
use crate::process;

const GIT_TIMEOUT: Duration = Duration::from_secs(1);
/// What `HEAD` holds in a repository whose references are in reftables.
const PLACEHOLDER: &str = "ref: refs/heads/.invalid";

/// What is checked out. A branch's commit is looked up only for reftables.
#[derive(Clone)]
pub struct Head {
    pub branch: Option<String>,
    commit: Option<String>,
}

/// Git's last answer for each checkout, with the lists of tables that it was given for.
static ANSWERS: Mutex<BTreeMap<PathBuf, (String, Head)>> = Mutex::new(BTreeMap::new());

/// Returns `None` if `HEAD` cannot be read.
pub fn read(repository: &Repository) -> Option<Head> {
    let text = fs::read_to_string(repository.git_dir.join("HEAD")).ok()?;
    match text.trim() {
        PLACEHOLDER => from_reftables(repository),
        text => Some(match text.strip_prefix("ref: ") {
            Some(reference) => Head { branch: branch_of(reference), commit: None },
            None => Head { branch: None, commit: Some(text.into()) },
        }),
    }
}

/// Returns the commit that is checked out, if there is one.
pub fn commit(repository: &Repository) -> Option<String> {
    let head = read(repository)?;
    head.commit.or_else(|| {
        let reference = format!("refs/heads/{}", head.branch?);
        if let Ok(loose) = fs::read_to_string(repository.common_dir.join(&reference)) {
            return Some(loose.trim().to_owned());
        }
        let packed = fs::read_to_string(repository.common_dir.join("packed-refs")).ok()?;
        let mut lines = packed.lines();
        lines.find_map(|line| Some(line.strip_suffix(&reference)?.strip_suffix(' ')?.into()))
    })
}

fn branch_of(reference: &str) -> Option<String> {
    reference.strip_prefix("refs/heads/").map(Into::into)
}

/// Asks git, unless no reference has changed since it was last asked. Each change adds a table.
fn from_reftables(repository: &Repository) -> Option<Head> {
    let Repository { git_dir, common_dir, .. } = repository;
    let lists = [git_dir, common_dir].map(|folder| folder.join("reftable/tables.list"));
    let tables: String = lists.iter().flat_map(fs::read_to_string).collect();
    let answers = || ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, head)) = answers().get(git_dir).filter(|(known, _)| *known == tables) {
        return Some(head.clone());
    }
    let ask = |arguments: [&str; 3]| {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(git_dir).args(arguments).env_remove("GIT_COMMON_DIR");
        let ran = process::finish(git.arg("HEAD"), GIT_TIMEOUT).ok()?;
        Some(ran.status.success().then(|| ran.stdout.trim().to_owned()))
    };
    let branch = ask(["symbolic-ref", "--quiet", "--"])?.as_deref().and_then(branch_of);
    let head = Head { branch, commit: ask(["rev-parse", "--quiet", "--verify"])? };
    answers().insert(git_dir.clone(), (tables, head.clone()));
    Some(head)
}

#[test]
fn both_stores_give_the_same_branch_and_commit() {
    for store in ["files", "reftable"] {
        let folder = tempfile::tempdir().unwrap();
        let git = |line: &str| {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]);
            git.args(line.split(' ')).env("GIT_DEFAULT_REF_FORMAT", store).current_dir(&folder);
            let ran = process::finish(&mut git, Duration::from_secs(60)).unwrap();
            assert!(ran.status.success(), "{line}: {}", ran.stderr);
            ran.stdout.trim().to_owned()
        };
        let seen = |path: &str| {
            let repository = Repository::around(&folder.path().join(path)).unwrap();
            (repository.branch(), repository.commit())
        };
        git("init --initial-branch=main");
        assert_eq!(seen(""), (Some("main".into()), None), "{store}");
        git("commit --allow-empty --message=One");
        let first = Some(git("rev-parse HEAD"));
        git("worktree add -b fix/tax linked");
        git("commit --allow-empty --message=Two");
        assert_eq!(seen(""), (Some("main".into()), Some(git("rev-parse HEAD"))), "{store}");
        assert_eq!(seen("linked"), (Some("fix/tax".into()), first.clone()), "{store}");
        git("checkout --detach HEAD~");
        assert_eq!(seen(""), (None, first), "{store}");
    }
}
