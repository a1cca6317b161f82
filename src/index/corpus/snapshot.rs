//! The corpus in a file, so that a restart need not analyse every card again.
//!
//! The file is a row of frames, each a length, a CRC-32 and a postcard value: the header, the
//! terms, the filter values, then each agent.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::agent::IndexedAgent;
use super::dictionary::Dictionary;
use super::tables::Corpus;
use super::values::FilterValues;
use crate::model::HealthStatus;

type SavedAgent = (Arc<IndexedAgent>, HealthStatus);

/// The corpus at one moment. It shares the agents, so writing it holds no lock.
pub struct Snapshot {
    sequence: i64,
    terms: Vec<Arc<str>>,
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
            values: corpus.values.dictionary.texts().to_vec(),
            agents: corpus.live.iter().map(held).collect(),
        }
    }

    /// Writes the file. `label` names the format and the database; a file with another is not read.
    pub fn write(&self, path: &Path, label: &str) -> anyhow::Result<()> {
        let draft = path.with_extension("new");
        let mut file = BufWriter::new(File::create(&draft)?);
        write_frame(&mut file, &(label, self.sequence, self.agents.len()))?;
        write_frame(&mut file, &self.terms)?;
        write_frame(&mut file, &self.values)?;
        for agent in &self.agents {
            write_frame(&mut file, agent)?;
        }
        // No sync: a file torn by a power cut fails its checksums, and is derived again.
        file.flush()?;
        Ok(std::fs::rename(draft, path)?)
    }

    /// Reads the file, unless it is damaged, has another label, or is ahead of the database's
    /// `last_sequence`.
    pub fn read(path: &Path, label: &str, last_sequence: i64) -> anyhow::Result<Corpus> {
        let mut file = BufReader::new(File::open(path)?);
        let (written_for, sequence, count): (String, i64, usize) = read_frame(&mut file)?;
        ensure!(written_for == label, "it belongs to another database or release");
        ensure!(sequence <= last_sequence, "it is newer than the database");
        let terms = Dictionary::from_texts(read_frame(&mut file)?);
        let values = FilterValues::from_texts(read_frame(&mut file)?);
        let mut corpus = Corpus::with_dictionaries(sequence, terms, values);
        for _ in 0..count {
            let (agent, health): SavedAgent = read_frame(&mut file)?;
            corpus.place(agent, health);
        }
        corpus.finish_loading();
        Ok(corpus)
    }
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

fn write_frame(file: &mut impl Write, value: &impl Serialize) -> anyhow::Result<()> {
    let bytes = postcard::to_stdvec(value)?;
    file.write_all(&u32::try_from(bytes.len())?.to_le_bytes())?;
    file.write_all(&checksum(&bytes).to_le_bytes())?;
    Ok(file.write_all(&bytes)?)
}

fn read_frame<T: DeserializeOwned>(file: &mut impl Read) -> anyhow::Result<T> {
    let (mut length, mut sum, mut bytes) = ([0; 4], [0; 4], Vec::new());
    file.read_exact(&mut length)?;
    file.read_exact(&mut sum)?;
    file.take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes)?;
    ensure!(checksum(&bytes) == u32::from_le_bytes(sum), "it is damaged");
    Ok(postcard::from_bytes(&bytes)?)
}
