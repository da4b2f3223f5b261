//! Appends to the file that takes events and saves while the daemon cannot.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::api::{Call, Delivery};
use crate::event::Event;
use crate::limits::TOOL_FIELD_BYTES;
use crate::redact::{Redact, Redacted, Redactor};
use crate::{Error, Home, Result, platform};

/// One line of the queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Event(Event),
    Call(Call),
    Delivered(Delivery),
    /// Input that could not be understood, kept for a person to look at.
    Unreadable {
        id: String,
        reason: String,
        text: String,
    },
}

impl Redact for Entry {
    fn redact(&mut self, redactor: &Redactor) {
        match self {
            Self::Event(event) => event.redact(redactor),
            Self::Call(call) => call.redact(redactor),
            Self::Delivered(delivery) => {
                let items = delivery.receipt.iter_mut().flat_map(|receipt| &mut receipt.items);
                let texts = items.flat_map(|item| item.text.iter_mut().chain([&mut item.reason]));
                texts.for_each(|text| text.redact(redactor));
            }
            Self::Unreadable { id: _, reason, text } => {
                reason.redact(redactor);
                *text = redactor.clipped(text, TOOL_FIELD_BYTES);
            }
        }
    }
}

/// Opens or creates a private file to lock, without truncating it.
pub fn open_lock_file(path: &Path) -> io::Result<File> {
    platform::private_file().read(true).write(true).create(true).truncate(false).open(path)
}

/// Shuts out other appenders and rotation until dropped. `None` if its holder is stuck.
pub fn lock(home: &Home) -> Option<File> {
    let file = open_lock_file(&home.queue_lock()).ok()?;
    let give_up = Instant::now() + Duration::from_millis(25);
    while file.try_lock().is_err() {
        if Instant::now() > give_up {
            return None;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Some(file)
}

/// Appends a redacted line to the queue. A save is also synced to disk.
pub fn append(home: &Home, entry: &Redacted<Entry>) -> Result<()> {
    home.ensure()?;
    let write = || {
        // One write to the end is safe enough without the lock; waiting would stall the host.
        let held = lock(home);
        let mut file =
            platform::private_file().read(true).append(true).create(true).open(home.queue())?;
        append_line(&mut file, &**entry)?;
        drop(held);
        // A save is acknowledged to its caller, so it must survive a power cut.
        if matches!(**entry, Entry::Call(_)) { file.sync_data() } else { Ok(()) }
    };
    write().map_err(|error| Error::io("append to", &home.queue(), &error))
}

/// Writes a JSON line in one piece, on a line of its own even after a torn one.
pub fn append_line(file: &mut File, value: &impl Serialize) -> io::Result<()> {
    let mut line = if ends_mid_line(file)? { vec![b'\n'] } else { Vec::new() };
    serde_json::to_writer(&mut line, value)?;
    line.push(b'\n');
    file.write_all(&line)
}

fn ends_mid_line(file: &mut File) -> io::Result<bool> {
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        let _ = file.read(&mut last)?;
    }
    Ok(last != [b'\n'])
}
