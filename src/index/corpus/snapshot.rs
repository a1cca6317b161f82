//! The corpus in a file, so that a restart need not analyse every card again.
//!
//! The file is a row of frames, each a length, a CRC-32 and some bytes. They hold the header, the
//! terms, the number of each term's uses and the filter values, and then each agent and its record.
//! All but the records are postcard values. Records are read from the file while the node runs.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempPath;

use super::agent::IndexedAgent;
use super::dictionary::Dictionary;
use super::inverted::InvertedIndex;
use super::postings::Postings;
use super::tables::Corpus;
use super::values::FilterValues;
use crate::index::hash::checksum;
use crate::index::record::RecordFile;
use crate::index::slots::Slot;
use crate::model::HealthStatus;

const BUFFER_BYTES: usize = 1 << 18;
const AGENTS_PER_BATCH: usize = 128;
const BATCHES_AHEAD: usize = 4;
/// The bytes of a frame's length and checksum.
const FRAME_HEAD: usize = 8;

type SavedAgent = (Arc<IndexedAgent>, HealthStatus);

/// The corpus at one moment. It shares the agents, so writing it holds no lock.
pub struct Snapshot {
    sequence: i64,
    terms: Vec<Arc<str>>,
    term_uses: Vec<usize>,
    values: Vec<Arc<str>>,
    agents: Vec<SavedAgent>,
}

impl Snapshot {
    /// Takes a snapshot.
    pub fn of(corpus: &Corpus) -> Self {
        let held = |slot| (corpus.agent(slot).clone(), corpus.health(slot));
        Self {
            sequence: corpus.sequence,
            terms: corpus.terms.texts().to_vec(),
            term_uses: corpus.inverted.sizes(),
            values: corpus.values.dictionary.texts().to_vec(),
            agents: corpus.live.iter().map(held).collect(),
        }
    }

    /// Writes the file, from which the agents then read their records. `label` names the format and
    /// the database; a file with another is not read.
    pub fn write(&self, path: &Path, label: &str) -> anyhow::Result<Arc<RecordFile>> {
        // Dropping it deletes the draft, which after a failure would take the database's room.
        let draft = TempPath::try_from_path(path.with_extension("new"))?;
        // A new file, since writing over an old one would change what its readers get.
        _ = std::fs::remove_file(&draft);
        let records = RecordFile::new(File::create_new(&draft)?);
        let mut frames = Frames::new(BufWriter::with_capacity(BUFFER_BYTES, &records.file));
        frames.write_value(&(label, self.sequence, self.agents.len()))?;
        frames.write_value(&self.terms)?;
        frames.write_value(&self.term_uses)?;
        frames.write_value(&self.values)?;
        let mut offsets = Vec::with_capacity(self.agents.len());
        for saved in &self.agents {
            frames.write_value(saved)?;
            offsets.push(frames.write(&saved.0.record.all()?)?);
        }
        // No sync: a file torn by a power cut fails its checksums, and is derived again.
        frames.file.flush()?;
        draft.persist(path)?;
        for ((agent, _), offset) in self.agents.iter().zip(offsets) {
            agent.record.move_to(&records, offset);
        }
        Ok(records.clone())
    }

    /// Reads the file, unless it is damaged, has another label, or is ahead of the database's
    /// `last_sequence`.
    pub fn read(
        path: &Path,
        label: &str,
        last_sequence: i64,
    ) -> anyhow::Result<(Corpus, Arc<RecordFile>)> {
        let records = RecordFile::new(File::open(path)?);
        let mut frames = Frames::new(BufReader::with_capacity(BUFFER_BYTES, &records.file));
        let (written_for, sequence, count): (String, i64, usize) = frames.read_value()?;
        ensure!(written_for == label, "it belongs to another database or release");
        ensure!(sequence <= last_sequence, "it is newer than the database");
        let terms = Dictionary::from_texts(frames.read_value()?);
        let mut inverted = InvertedIndex::with_room(&frames.read_value::<Vec<usize>>()?);
        let values = FilterValues::from_texts(frames.read_value()?);
        let mut corpus = Corpus::with_dictionaries(sequence, terms, values);
        let read_agent = |slot: usize| {
            let (agent, health): SavedAgent = frames.read_value()?;
            let (offset, record) = frames.read()?;
            let postings = Postings::unpack(agent.record.part_in(agent.record.parts() - 1, record));
            agent.record.move_to(&records, offset);
            inverted.insert(&postings, slot as Slot);
            anyhow::Ok((agent, postings, health))
        };
        let mut agents = (0..count).map(read_agent);
        // One thread reads and inverts while this one places. The halves take about as long.
        std::thread::scope(|scope| {
            let (sender, batches) = flume::bounded::<anyhow::Result<Vec<_>>>(BATCHES_AHEAD);
            scope.spawn(move || {
                while agents.len() > 0
                    && sender.send(agents.by_ref().take(AGENTS_PER_BATCH).collect()).is_ok()
                {
                }
            });
            for batch in batches {
                for (agent, postings, health) in batch? {
                    corpus.place(agent, &postings, health);
                }
            }
            anyhow::Ok(())
        })?;
        corpus.finish_loading(inverted);
        Ok((corpus, records.clone()))
    }
}

/// A file that is read or written from its start, frame by frame.
struct Frames<F> {
    file: F,
    position: u64,
    /// The bytes of the frame that was read last.
    bytes: Vec<u8>,
}

impl<F> Frames<F> {
    fn new(file: F) -> Self {
        Self { file, position: 0, bytes: Vec::new() }
    }

    /// Counts a frame, and returns the offset of its bytes.
    fn pass(&mut self, length: usize) -> u64 {
        self.position += (FRAME_HEAD + length) as u64;
        self.position - length as u64
    }
}

impl<F: Write> Frames<F> {
    /// Returns the offset of the bytes.
    fn write(&mut self, bytes: &[u8]) -> anyhow::Result<u64> {
        self.file.write_all(&u32::try_from(bytes.len())?.to_le_bytes())?;
        self.file.write_all(&checksum(bytes).to_le_bytes())?;
        self.file.write_all(bytes)?;
        Ok(self.pass(bytes.len()))
    }

    fn write_value(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        self.write(&postcard::to_stdvec(value)?).map(drop)
    }
}

impl<F: Read> Frames<F> {
    /// Returns the offset of the bytes, and the bytes.
    fn read(&mut self) -> anyhow::Result<(u64, &[u8])> {
        let (mut length, mut sum) = ([0; 4], [0; 4]);
        self.file.read_exact(&mut length)?;
        self.file.read_exact(&mut sum)?;
        self.bytes.clear();
        self.file.by_ref().take(u32::from_le_bytes(length).into()).read_to_end(&mut self.bytes)?;
        ensure!(checksum(&self.bytes) == u32::from_le_bytes(sum), "it is damaged");
        Ok((self.pass(self.bytes.len()), &self.bytes))
    }

    fn read_value<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        Ok(postcard::from_bytes(self.read()?.1)?)
    }
}
