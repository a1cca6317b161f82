//! The parts of an agent that few searches read. They leave memory once a snapshot has them.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;
use positioned_io::ReadAt;
use serde::{Deserialize, Serialize};

use super::hash::checksum;

/// A row of numbered parts, each some bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// Where each part ends, and its checksum.
    parts: Box<[(u32, u32)]>,
    #[serde(skip)]
    location: RwLock<Location>,
}

/// An open snapshot, which stays readable when a newer one takes its name.
pub struct RecordFile {
    pub file: File,
    is_damaged: AtomicBool,
}

impl RecordFile {
    /// Makes the file one that records can share.
    pub fn new(file: File) -> Arc<Self> {
        Arc::new(Self { file, is_damaged: AtomicBool::new(false) })
    }

    /// Returns whether a read has failed, or has given other bytes than were written.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }
}

enum Location {
    Memory(Vec<u8>),
    /// A snapshot, and an offset in it.
    Snapshot(Arc<RecordFile>, u64),
}

impl Default for Location {
    fn default() -> Self {
        Self::Memory(Vec::new())
    }
}

impl Record {
    /// Makes a record in memory.
    pub fn of(parts: &[Vec<u8>]) -> Self {
        let described = parts.iter().scan(0, |end, part| {
            *end += part.len() as u32;
            Some((*end, checksum(part)))
        });
        Self { parts: described.collect(), location: RwLock::new(Location::Memory(parts.concat())) }
    }

    /// Returns how many parts it has.
    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// Returns one part.
    pub fn part(&self, number: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_part(number, &mut bytes);
        bytes
    }

    /// Appends one part to a buffer. It panics if the snapshot is damaged, as no answer is then right.
    pub fn append_part(&self, number: usize, buffer: &mut Vec<u8>) {
        self.append(number..number + 1, buffer).expect("the index's snapshot is whole");
    }

    /// Returns one part, given the bytes of all.
    pub fn part_in<'a>(&self, number: usize, all: &'a [u8]) -> &'a [u8] {
        &all[self.range(number..number + 1)]
    }

    /// Returns the bytes of all parts.
    pub fn all(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(0..self.parts(), &mut bytes)?;
        Ok(bytes)
    }

    /// Reads from a snapshot from now on, which has the bytes of all parts at an offset.
    pub fn move_to(&self, snapshot: &Arc<RecordFile>, offset: u64) {
        *self.location.write() = Location::Snapshot(snapshot.clone(), offset);
    }

    fn range(&self, parts: Range<usize>) -> Range<usize> {
        let start_of = |part: usize| self.parts[..part].last().map_or(0, |&(end, _)| end as usize);
        start_of(parts.start)..start_of(parts.end)
    }

    fn append(&self, parts: Range<usize>, buffer: &mut Vec<u8>) -> io::Result<()> {
        let (range, start) = (self.range(parts.clone()), buffer.len());
        match &*self.location.read() {
            Location::Memory(bytes) => buffer.extend_from_slice(&bytes[range]),
            Location::Snapshot(snapshot, offset) => {
                buffer.resize(start + range.len(), 0);
                let bytes = &mut buffer[start..];
                let read = snapshot.file.read_exact_at(offset + range.start as u64, bytes);
                let checked = read.and_then(|()| self.check(parts, bytes));
                checked.inspect_err(|_| snapshot.is_damaged.store(true, Ordering::Relaxed))?;
            }
        }
        Ok(())
    }

    fn check(&self, parts: Range<usize>, mut bytes: &[u8]) -> io::Result<()> {
        for number in parts {
            let part = bytes.split_off(..self.range(number..number + 1).len());
            if part.map(checksum) != Some(self.parts[number].1) {
                return Err(io::Error::other("its bytes have changed since they were written"));
            }
        }
        Ok(())
    }
}
