//! Says where the embedding model's files come from and where they are kept.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// The repository on Hugging Face. The model is IBM's, under Apache-2.0.
pub const REPOSITORY: &str = "ibm-granite/granite-embedding-107m-multilingual";
/// The commit of the repository whose files are downloaded.
pub const REVISION: &str = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5";

/// One of the model's files, pinned by size and checksum.
pub struct ModelFile {
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// The weights.
pub const WEIGHTS: ModelFile = ModelFile {
    name: "model.safetensors",
    bytes: 214_000_232,
    sha256: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
};

/// The vocabulary.
pub const TOKENIZER: ModelFile = ModelFile {
    name: "tokenizer.json",
    bytes: 9_081_382,
    sha256: "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78",
};

/// All files that the model needs.
pub const FILES: [&ModelFile; 2] = [&WEIGHTS, &TOKENIZER];

/// Returns `CONTEXTMANAGER_MODEL_DIR`, or a folder in the user's cache.
pub fn folder() -> Option<PathBuf> {
    match std::env::var_os("CONTEXTMANAGER_MODEL_DIR").filter(|path| !path.is_empty()) {
        Some(chosen) => std::path::absolute(chosen).ok(),
        None => Some(directories::BaseDirs::new()?.cache_dir().join("contextmanager/model")),
    }
}

impl ModelFile {
    /// Returns the file's path in a folder, if it is there.
    pub fn find_in(&self, folder: &Path) -> Option<PathBuf> {
        Some(folder.join(self.name)).filter(|path| path.is_file())
    }

    /// Opens the file in a folder and reads it to its end. Fails unless it has the pinned checksum.
    pub fn open_in(&self, folder: &Path) -> io::Result<File> {
        let path = folder.join(self.name);
        let (file, mut digest) = (File::open(&path)?, Sha256::new());
        if file.metadata()?.len() == self.bytes {
            io::copy(&mut BufReader::with_capacity(1 << 16, &file), &mut digest)?;
        }
        match hex::encode(digest.finalize()) == self.sha256 {
            true => Ok(file),
            false => Err(io::Error::other(format!("{} has the wrong checksum", path.display()))),
        }
    }

    /// Tells whether `content` has the pinned checksum.
    pub fn matches(&self, content: &[u8]) -> bool {
        hex::encode(Sha256::digest(content)) == self.sha256
    }
}
