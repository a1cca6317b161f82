//! The catalog in a file, so that a restart need not analyse every card again.
//!
//! The file is a row of frames, each a length, a CRC-32 and a postcard value: the header, the
//! terms, the filter values, then batches of entries.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Catalog, Dictionary, Entry, Values};
use crate::model::HealthStatus;

const ENTRIES_PER_FRAME: usize = 128;

type Held = (Arc<Entry>, HealthStatus);

/// The catalog at one moment. It shares the entries, so writing it holds no lock.
pub struct Snapshot {
    sequence: i64,
    terms: Vec<Arc<str>>,
    values: Vec<Arc<str>>,
    entries: Vec<Held>,
}

impl Snapshot {
    pub fn of(catalog: &Catalog) -> Self {
        let held = |slot| (catalog.entry(slot).clone(), catalog.health(slot));
        Self {
            sequence: catalog.sequence,
            terms: catalog.terms.texts().to_vec(),
            values: catalog.values.dictionary.texts().to_vec(),
            entries: catalog.live.iter().map(held).collect(),
        }
    }

    /// `label` names the format and the database; a file with another is not read.
    pub fn write(&self, path: &Path, label: &str) -> anyhow::Result<()> {
        let draft = path.with_extension("new");
        let mut file = BufWriter::new(File::create(&draft)?);
        write_frame(&mut file, &(label, self.sequence, self.entries.len()))?;
        write_frame(&mut file, &self.terms)?;
        write_frame(&mut file, &self.values)?;
        for entries in self.entries.chunks(ENTRIES_PER_FRAME) {
            write_frame(&mut file, &entries)?;
        }
        // No sync: a file torn by a power cut fails its checksums, and is derived again.
        file.flush()?;
        Ok(std::fs::rename(draft, path)?)
    }

    pub fn read(path: &Path, label: &str, last_sequence: i64) -> anyhow::Result<Catalog> {
        let mut file = BufReader::new(File::open(path)?);
        let (written_for, sequence, count): (String, i64, usize) = read_frame(&mut file)?;
        ensure!(written_for == label, "it belongs to another database or release");
        ensure!(sequence <= last_sequence, "it is newer than the database");
        let terms = Dictionary::from_texts(read_frame(&mut file)?);
        let values = Values::from_texts(read_frame(&mut file)?);
        let mut catalog = Catalog { sequence, terms, values, ..Catalog::default() };
        while catalog.count() < count {
            for (entry, health) in read_frame::<Vec<Held>>(&mut file)? {
                catalog.place(entry, health);
            }
        }
        catalog.sort_orders();
        catalog.lay_out_tally();
        Ok(catalog)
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
