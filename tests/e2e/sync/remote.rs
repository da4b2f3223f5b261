//! The bare repository of a test, as its host and a holder of the key see it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use age::pq::Identity;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Machine;
use crate::support::{Run, World};

pub struct Remote {
    pub host: World,
    pub folder: PathBuf,
    /// The repository of which every machine has a clone.
    shop: PathBuf,
    /// What `ctxmgr sync key` has printed on the first machine.
    pub key: OnceCell<String>,
}

impl Remote {
    pub fn new() -> Self {
        let host = World::new();
        let (folder, shop) = (host.folder("memory.git"), host.repository("shop"));
        host.git(&folder, &["init", "--quiet", "--bare"]);
        Self { host, folder, shop, key: OnceCell::new() }
    }

    /// Returns a running machine with a clock of its own, which has not joined.
    pub fn machine(&self) -> Machine {
        let world = World::new().with_clock().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
        world.git(&world.user_home(), &["clone", "--quiet", self.shop.to_str().unwrap()]);
        symlink(&self.folder, world.path("remote")).unwrap();
        world.start_daemon();
        Machine { shop: world.user_home().join("shop"), world }
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.host.git(&self.folder, args).trim().to_owned()
    }

    /// Returns the commit of each ref.
    pub fn refs(&self) -> BTreeMap<String, String> {
        let listed = self.git(&["for-each-ref", "--format=%(refname) %(objectname)"]);
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(name, commit)| (name.to_owned(), commit.to_owned())).collect()
    }

    fn object(&self, name: &str) -> Vec<u8> {
        let mut git = self.host.command("git");
        let output = git.args(["cat-file", "-p", name]).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{name}");
        output.stdout
    }

    /// Returns every object that a ref reaches.
    pub fn objects(&self) -> Vec<Vec<u8>> {
        let ids = self.git(&["rev-list", "--all", "--objects", "--no-object-names"]);
        ids.lines().map(|id| self.object(id)).collect()
    }

    fn identity(&self) -> Identity {
        self.key.get().unwrap().trim().parse().unwrap()
    }

    /// Returns all that the key opens of what the refs reach.
    pub fn plaintext(&self) -> String {
        let identity = self.identity();
        let opened =
            self.objects().into_iter().filter_map(|file| age::decrypt(&identity, &file).ok());
        String::from_utf8_lossy(&opened.collect::<Vec<_>>().concat()).into_owned()
    }

    fn store(&self, kind: &[&str], input: impl Into<Vec<u8>>) -> String {
        let git = Run::new(self.host.command("git")).dir(&self.folder);
        git.args(kind).stdin(input).ok().trim().to_owned()
    }

    /// Points a ref at a commit like that of `base`, with one file replaced or added.
    pub fn put_file(&self, name: &str, base: &str, file: &str, content: Vec<u8>) {
        let listed = self.git(&["ls-tree", base]);
        let others = listed.lines().filter(|line| !line.ends_with(&format!("\t{file}")));
        let blob = self.store(&["hash-object", "-w", "--stdin"], content);
        let lines: String = others.map(|line| format!("{line}\n")).collect();
        let tree = self.store(&["mktree"], format!("{lines}100644 blob {blob}\t{file}\n"));
        self.git(&["update-ref", name, &self.git(&["commit-tree", "-m", "", &tree])]);
    }

    /// Rewrites the parts of a ref. It encrypts for the right key, and signs with the one given.
    pub fn rewrite(&self, name: &str, signing_key: &str, edit: impl Fn(String) -> String) {
        let identity = self.identity();
        let open =
            |file: &str| age::decrypt(&identity, &self.object(&format!("{name}:{file}"))).unwrap();
        let close = |plain: &[u8]| age::encrypt(&identity.to_public(), plain).unwrap();
        let mut manifest: Value = serde_json::from_slice(&open("manifest")[32..]).unwrap();
        for (file, part) in manifest["parts"].as_object_mut().unwrap() {
            let plain = edit(String::from_utf8(open(file)).unwrap());
            self.put_file(name, name, file, close(plain.as_bytes()));
            let digest: String =
                Sha256::digest(&plain).iter().map(|it| format!("{it:02x}")).collect();
            *part = json!({"digest": digest, "blob": self.git(&["rev-parse", &format!("{name}:{file}")])});
        }
        let plain = manifest.to_string().into_bytes();
        let mac = Hmac::<Sha256>::new_from_slice(signing_key.trim().as_bytes()).unwrap();
        let tag = mac.chain_update(&plain).finalize().into_bytes();
        self.put_file(name, name, "manifest", close(&[&tag[..], &plain].concat()));
    }

    /// Has the remote run a shell script before it takes a push.
    pub fn before_push(&self, script: &str) {
        let hook = self.host.file("memory.git/hooks/pre-receive", format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    }
}
