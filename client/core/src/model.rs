//! Says where the embedding model's files come from and where they are kept.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

/// The repository on Hugging Face. It has sentence-transformers' model (Apache-2.0) with 8-bit
/// weights.
pub const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";

/// One of the model's files, pinned by size and checksum.
pub struct ModelFile {
    pub name: &'static str,
    /// The path within the repository.
    pub remote: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// The network and its weights.
pub const WEIGHTS: ModelFile = ModelFile {
    name: "model_quantized.onnx",
    remote: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};

/// The vocabulary.
pub const TOKENIZER: ModelFile = ModelFile {
    name: "tokenizer.json",
    remote: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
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
    /// Finds the file in a folder, which may be flat or a copy of the repository.
    pub fn find_in(&self, folder: &std::path::Path) -> Option<PathBuf> {
        [self.name, self.remote].map(|path| folder.join(path)).into_iter().find(|p| p.is_file())
    }

    /// Tells whether `content` has the pinned checksum.
    pub fn matches(&self, content: &[u8]) -> bool {
        hex::encode(Sha256::digest(content)) == self.sha256
    }
}
