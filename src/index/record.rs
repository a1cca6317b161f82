//! The parts of an agent that few searches read. They leave memory once a snapshot has them.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use positioned_io::ReadAt;
use serde::{Deserialize, Serialize};

/// A row of numbered parts, each some bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// Where each part ends.
    ends: Box<[u32]>,
    #[serde(skip)]
    location: RwLock<Location>,
}

enum Location {
    Memory(Vec<u8>),
    /// An open snapshot, which stays readable when a newer one takes its name, and an offset in it.
    Snapshot(Arc<File>, u64),
}

impl Default for Location {
    fn default() -> Self {
        Self::Memory(Vec::new())
    }
}

impl Record {
    /// Makes a record in memory.
    pub fn of(parts: &[Vec<u8>]) -> Self {
        let ends = parts.iter().scan(0, |end, part| {
            *end += part.len() as u32;
            Some(*end)
        });
        Self { ends: ends.collect(), location: RwLock::new(Location::Memory(parts.concat())) }
    }

    /// Returns how many parts it has.
    pub fn parts(&self) -> usize {
        self.ends.len()
    }

    /// Returns one part.
    pub fn part(&self, number: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_part(number, &mut bytes);
        bytes
    }

    /// Appends one part to a buffer.
    pub fn append_part(&self, number: usize, buffer: &mut Vec<u8>) {
        let read = self.append(self.range(number..number + 1), buffer);
        read.expect("the index's snapshot can be read");
    }

    /// Returns one part, given the bytes of all.
    pub fn part_in<'a>(&self, number: usize, all: &'a [u8]) -> &'a [u8] {
        &all[self.range(number..number + 1)]
    }

    /// Returns the bytes of all parts.
    pub fn all(&self) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(self.range(0..self.parts()), &mut bytes)?;
        Ok(bytes)
    }

    /// Reads from a snapshot from now on, which has the bytes of all parts at an offset.
    pub fn move_to(&self, snapshot: &Arc<File>, offset: u64) {
        *self.location.write() = Location::Snapshot(snapshot.clone(), offset);
    }

    fn range(&self, parts: Range<usize>) -> Range<usize> {
        let start_of = |part: usize| self.ends[..part].last().map_or(0, |&end| end as usize);
        start_of(parts.start)..start_of(parts.end)
    }

    fn append(&self, range: Range<usize>, buffer: &mut Vec<u8>) -> std::io::Result<()> {
        match &*self.location.read() {
            Location::Memory(bytes) => buffer.extend_from_slice(&bytes[range]),
            Location::Snapshot(file, offset) => {
                let start = buffer.len();
                buffer.resize(start + range.len(), 0);
                file.read_exact_at(offset + range.start as u64, &mut buffer[start..])?;
            }
        }
        Ok(())
    }
}
