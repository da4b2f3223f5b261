//! A bare repository that mirrors some refs of a remote. Each ref is one commit without a parent, so
//! nothing accumulates. Git runs with the user's own settings, but can never prompt.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use ctxmgr_core::api::GitEnvironment;
use ctxmgr_core::{platform, text};
use tokio_util::sync::CancellationToken;

use super::git::REPOSITORY_VARIABLES;

/// Refs outside `refs/heads/` are not cloned, start no CI and are not protected against rewriting.
pub const NAMESPACE: &str = "refs/contextmanager/";
const LISTING_TIMEOUT: Duration = Duration::from_secs(30);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);

/// The commit of each ref, by the ref's name below [`NAMESPACE`].
pub type Refs = BTreeMap<String, String>;

/// One file of a commit.
pub struct Entry {
    pub blob: String,
    pub bytes: u64,
}

/// The repository, with its remote.
pub struct Mirror<'a> {
    pub folder: PathBuf,
    pub url: &'a str,
    pub environment: &'a GitEnvironment,
    /// Cancelling this ends the git process that is running.
    pub cancel: &'a CancellationToken,
}

/// A git process, which is ended with all that it has started if it is dropped early.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            platform::kill_tree(&mut self.0);
        }
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}

fn parse_refs(listing: &[u8]) -> Refs {
    let named = |line: &str| {
        let (commit, name) = line.split_once('\t')?;
        Some((name.strip_prefix(NAMESPACE)?.to_owned(), commit.to_owned()))
    };
    String::from_utf8_lossy(listing).lines().filter_map(named).collect()
}

impl Mirror<'_> {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        for inherited in REPOSITORY_VARIABLES {
            git.env_remove(inherited);
        }
        // An SSH agent's socket changes with each login, and the daemon may know the present one.
        let is_gone =
            |name: &str, value: &str| name == "SSH_AUTH_SOCK" && !Path::new(value).exists();
        git.envs(self.environment.iter().filter(|(name, value)| !is_gone(name, value))).envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("SSH_ASKPASS_REQUIRE", "never"),
            ("GCM_INTERACTIVE", "never"),
            ("GIT_DEFAULT_HASH", "sha1"),
            ("LC_ALL", "C"),
        ]);
        // Ciphertext does not compress, and loose objects can be pruned without repacking.
        for setting in [
            "credential.interactive=false",
            "core.hooksPath=.no-hooks",
            "core.compression=0",
            "pack.window=0",
            "fetch.unpackLimit=1000000",
            "fastimport.unpackLimit=1000000",
            "maintenance.auto=false",
            "gc.auto=0",
        ] {
            git.args(["-c", setting]);
        }
        git.arg("--git-dir=.").args(arguments).current_dir(&self.folder);
        // Without a terminal SSH cannot ask either.
        platform::detach(&mut git);
        git
    }

    /// Runs git and returns its output. That goes through files, since SSH may leave a process behind
    /// that would keep a pipe open.
    async fn run(
        &self,
        arguments: &[&str],
        input: &[u8],
        timeout: Duration,
    ) -> io::Result<Vec<u8>> {
        let file = || tempfile::tempfile_in(&self.folder);
        let (mut stdin, stdout, stderr) = (file()?, file()?, file()?);
        stdin.write_all(input).and_then(|()| stdin.rewind())?;
        let mut git = self.command(arguments);
        git.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let child =
            git.spawn().map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
        let (mut running, started) = (Running(child), Instant::now());
        let status = loop {
            if let Some(status) = running.0.try_wait()? {
                break status;
            } else if self.cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            } else if started.elapsed() > timeout {
                return Err(io::Error::other(format!("no answer within {} s", timeout.as_secs())));
            }
            tokio::time::sleep((started.elapsed() / 50).min(Duration::from_millis(50))).await;
        };
        if status.success() {
            return contents(stdout);
        }
        let said = String::from_utf8_lossy(&contents(stderr)?).into_owned();
        // Git ends with advice that does not name the cause.
        let cause = said.split("\n\n").next().unwrap_or_default().replace("fatal: ", "");
        let lines: Vec<_> = cause.lines().map(|line| line.trim_end_matches(['.', ' '])).collect();
        let cause = text::one_line(&lines.join(". "), 400);
        Err(io::Error::other(if cause.is_empty() {
            format!("git ended with {status}")
        } else {
            cause
        }))
    }

    /// Creates the repository if it is missing or incomplete.
    pub async fn ensure(&self) -> io::Result<()> {
        if !["HEAD", "objects", "refs"].iter().all(|part| self.folder.join(part).exists()) {
            if self.folder.exists() {
                fs::remove_dir_all(&self.folder)?;
            }
            platform::create_private_dirs(&self.folder)?;
            self.run(&["init", "--quiet", "--bare", "--template="], b"", LISTING_TIMEOUT).await?;
        }
        Ok(())
    }

    /// Asks the remote for its refs.
    pub async fn list(&self) -> io::Result<Refs> {
        let arguments = ["ls-remote", "--refs", "--", self.url, &format!("{NAMESPACE}*")];
        Ok(parse_refs(&self.run(&arguments, b"", LISTING_TIMEOUT).await?))
    }

    /// Makes the refs here the same as the remote's, which were just listed, and returns them.
    pub async fn fetch(&self, listed: &Refs) -> io::Result<Refs> {
        let refspec = format!("+{NAMESPACE}*:{NAMESPACE}*");
        let mut options = vec!["--quiet", "--prune", "--no-tags", "--no-recurse-submodules"];
        // Without a depth the remote sends all files again, since a new commit has no parent. With
        // one, git fails if there is no ref.
        options.extend((!listed.is_empty()).then_some("--depth=1"));
        let arguments = [&["fetch"], &options[..], &["--", self.url, &refspec]].concat();
        self.run(&arguments, b"", TRANSFER_TIMEOUT).await?;
        let arguments = ["for-each-ref", "--format=%(objectname)%09%(refname)", NAMESPACE];
        Ok(parse_refs(&self.run(&arguments, b"", LISTING_TIMEOUT).await?))
    }

    /// Returns the files at the top of a commit, by name.
    pub async fn files(&self, commit: &str) -> io::Result<BTreeMap<String, Entry>> {
        let listing = self.run(&["ls-tree", "--long", commit], b"", LISTING_TIMEOUT).await?;
        let entry = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "blob", blob, bytes, name] => {
                Some((name.to_owned(), Entry { blob: blob.to_owned(), bytes: bytes.parse().ok()? }))
            }
            _ => None,
        };
        Ok(String::from_utf8_lossy(&listing).lines().filter_map(entry).collect())
    }

    /// Returns the contents of blobs, in order.
    pub async fn read(&self, blobs: &[&str]) -> io::Result<Vec<Vec<u8>>> {
        let wanted: String = blobs.iter().map(|blob| format!("{blob}\n")).collect();
        let arguments = ["cat-file", "--batch=%(objectsize)"];
        let output = self.run(&arguments, wanted.as_bytes(), TRANSFER_TIMEOUT).await?;
        let mut rest = &output[..];
        let mut next = || {
            let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)?);
            let (blob, after) =
                after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = after.get(1..)?;
            Some(blob.to_vec())
        };
        let missing = |blob| io::Error::other(format!("git lacks the object {blob}"));
        blobs.iter().map(|blob| next().ok_or_else(|| missing(blob))).collect()
    }

    /// Stores blobs, and returns their ids in order.
    pub async fn write(&self, blobs: &[Vec<u8>]) -> io::Result<Vec<String>> {
        let (folder, mut paths) = (tempfile::tempdir_in(&self.folder)?, String::new());
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy();
        for (place, blob) in blobs.iter().enumerate() {
            fs::write(folder.path().join(place.to_string()), blob)?;
            paths += &format!("{name}/{place}\n");
        }
        let arguments = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let ids = self.run(&arguments, paths.as_bytes(), TRANSFER_TIMEOUT).await?;
        Ok(String::from_utf8_lossy(&ids).lines().map(str::to_owned).collect())
    }

    /// Points a ref at a new commit of these blobs and one more file, and returns its id. The commit
    /// names neither a person nor a time.
    pub async fn commit(
        &self,
        name: &str,
        blobs: impl Iterator<Item = (&str, &str)>,
        (file, content): (&str, &[u8]),
    ) -> io::Result<String> {
        let mut stream =
            format!("commit {NAMESPACE}{name}\nmark :1\ncommitter sync <> 0 +0000\ndata 0\n");
        blobs.for_each(|(file, blob)| stream += &format!("M 100644 {blob} {file}\n"));
        stream += &format!("M 100644 inline {file}\ndata {}\n", content.len());
        let stream = [stream.as_bytes(), content, b"\n\nget-mark :1\n"].concat();
        let id =
            self.run(&["fast-import", "--quiet", "--force"], &stream, TRANSFER_TIMEOUT).await?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Sets a ref of the remote to a commit, or deletes it. Fails if the remote's is not `expected`.
    pub async fn push(
        &self,
        name: &str,
        expected: Option<&str>,
        commit: Option<&str>,
    ) -> io::Result<()> {
        // Only a shallow repository leaves out the blobs that the remote has in an unrelated commit.
        File::options().append(true).create(true).open(self.folder.join("shallow"))?;
        let lease =
            format!("--force-with-lease={NAMESPACE}{name}:{}", expected.unwrap_or_default());
        let refspec = format!("{}:{NAMESPACE}{name}", commit.unwrap_or_default());
        let options = ["--quiet", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"];
        let arguments = [&["push", &lease], &options[..], &["--", self.url, &refspec]].concat();
        self.run(&arguments, b"", TRANSFER_TIMEOUT).await?;
        if commit.is_none() {
            self.run(&["update-ref", "-d", &format!("{NAMESPACE}{name}")], b"", LISTING_TIMEOUT)
                .await?;
        }
        Ok(())
    }

    /// Deletes the objects that no ref reaches.
    pub async fn prune(&self) -> io::Result<()> {
        self.run(&["prune", "--expire=now"], b"", TRANSFER_TIMEOUT).await.map(drop)
    }
}
