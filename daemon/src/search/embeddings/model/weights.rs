//! Reads tensors from the model's safetensors file, which stays open. Nine tenths of it is the table
//! of tokens, of which a text needs a few rows.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use serde::Deserialize;

/// The width of a bfloat16, which is the upper half of an `f32`.
const VALUE_BYTES: usize = 2;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    data_offsets: [u64; 2],
}

/// The open file, with the place of each tensor.
pub struct Weights {
    file: File,
    entries: HashMap<String, Entry>,
    data_start: u64,
}

impl Weights {
    /// Reads the header of a file whose checksum has been verified.
    pub fn open(mut file: File) -> io::Result<Self> {
        let mut length = [0; 8];
        file.rewind()?;
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let entries = serde_json::from_reader(io::BufReader::new((&file).take(length)))?;
        Ok(Self { file, entries, data_start: 8 + length })
    }

    /// Returns all values of a tensor.
    pub fn tensor(&mut self, name: &str) -> io::Result<Vec<f32>> {
        let [start, end] = self.offsets(name)?;
        self.read(start, (end - start) as usize / VALUE_BYTES)
    }

    /// Returns one row of a table whose rows have `width` values.
    pub fn row(&mut self, name: &str, row: usize, width: usize) -> io::Result<Vec<f32>> {
        self.read(self.offsets(name)?[0] + (row * width * VALUE_BYTES) as u64, width)
    }

    fn offsets(&self, name: &str) -> io::Result<[u64; 2]> {
        let entry = self.entries.get(name).map(|entry| entry.data_offsets);
        entry.ok_or_else(|| io::Error::other(format!("it has no tensor {name}")))
    }

    fn read(&mut self, start: u64, values: usize) -> io::Result<Vec<f32>> {
        let mut bytes = vec![0; values * VALUE_BYTES];
        self.file.seek(SeekFrom::Start(self.data_start + start))?;
        self.file.read_exact(&mut bytes)?;
        let widen = |half: &[u8; 2]| f32::from_bits(u32::from(u16::from_le_bytes(*half)) << 16);
        Ok(bytes.as_chunks().0.iter().map(widen).collect())
    }
}
