//! The text index in the data folder, on tantivy. A term's frequency there is its impact.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use foldhash::HashSet;
use parking_lot::Mutex;
use tantivy::directory::MmapDirectory;
use tantivy::indexer::LogMergePolicy;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::WhitespaceTokenizer;
use tantivy::{
    Index, IndexReader, IndexWriter, InvertedIndexReader, ReloadPolicy, TantivyDocument, Term,
};

use super::Difference;
use crate::index::catalog::{Catalog, Slot, Slots};

const STAMP: Field = Field::from_field_id(0);
const TERMS: Field = Field::from_field_id(1);
const TOKENIZER: &str = "analysed";
const WRITER_BYTES: usize = 24 << 20;
/// Stands for the slot of a document that is deleted, or whose entry has left.
const NO_SLOT: Slot = Slot::MAX;

pub struct Embedded {
    folder: PathBuf,
    /// Empty after a failure, so that the next use starts from what is on disk.
    open: Mutex<Option<(IndexWriter, IndexReader)>>,
}

impl Embedded {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, open: Mutex::default() }
    }

    /// Commits the difference, if any, and returns the index as it then stands. It blocks.
    pub fn write(&self, difference: Option<&Difference>) -> anyhow::Result<Segments> {
        let mut open = self.open.lock();
        let is_there = self.folder.join("meta.json").exists();
        let (mut writer, reader) = match open.take().filter(|_| is_there) {
            Some(handles) => handles,
            None => open_or_replace(&self.folder)?,
        };
        if let Some(difference) = difference {
            commit(&mut writer, difference)?;
        }
        reader.reload()?;
        let segments = Segments::of(&reader)?;
        *open = Some((writer, reader));
        Ok(segments)
    }
}

fn commit(writer: &mut IndexWriter, difference: &Difference) -> tantivy::Result<()> {
    for &stamp in &difference.obsolete {
        writer.delete_term(Term::from_field_u64(STAMP, stamp));
    }
    let mut text = String::new();
    for missing in &difference.missing {
        text.clear();
        for (term, impact) in &missing.terms {
            (0..*impact).for_each(|_| text.extend([term, " "]));
        }
        let mut document = TantivyDocument::new();
        document.add_u64(STAMP, missing.stamp);
        document.add_text(TERMS, &text);
        writer.add_document(document)?;
    }
    writer.commit().map(drop)
}

fn open_or_replace(folder: &Path) -> anyhow::Result<(IndexWriter, IndexReader)> {
    open(folder)
        .or_else(|error| {
            if let Some(tantivy::TantivyError::LockFailure(..)) = error.downcast_ref() {
                return Err(error.context("another agentdex is using this data folder"));
            }
            tracing::warn!("rebuilding the text index: {error:#}");
            std::fs::remove_dir_all(folder)?;
            open(folder)
        })
        .with_context(|| format!("cannot open the text index in {}", folder.display()))
}

fn open(folder: &Path) -> anyhow::Result<(IndexWriter, IndexReader)> {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(TOKENIZER)
        .set_fieldnorms(false)
        .set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    schema.add_u64_field("stamp", INDEXED | FAST);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));

    std::fs::create_dir_all(folder)?;
    let index = Index::open_or_create(MmapDirectory::open(folder)?, schema.build())?;
    index.tokenizers().register(TOKENIZER, WhitespaceTokenizer::default());
    let writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
    ensure!(index.validate_checksum()?.is_empty(), "a file of it is damaged");
    let mut merging = LogMergePolicy::default();
    merging.set_min_layer_size(500);
    merging.set_del_docs_ratio_before_merge(0.3);
    writer.set_merge_policy(Box::new(merging));
    Ok((writer, index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?))
}

/// The index at one commit.
#[derive(Default)]
pub struct Segments(Vec<Segment>);

struct Segment {
    terms: Arc<InvertedIndexReader>,
    /// These two go by document; a deleted one has no stamp.
    stamps: Vec<Option<u64>>,
    slots: Vec<Slot>,
}

impl Segments {
    fn of(reader: &IndexReader) -> tantivy::Result<Self> {
        let searcher = reader.searcher();
        let segments = searcher.segment_readers().iter().map(|segment| {
            let column = segment.fast_fields().u64("stamp")?;
            let stamp = |document| column.first(document).filter(|_| !segment.is_deleted(document));
            let stamps = (0..segment.max_doc()).map(stamp).collect();
            Ok(Segment { terms: segment.inverted_index(TERMS)?, stamps, slots: Vec::new() })
        });
        segments.collect::<tantivy::Result<_>>().map(Self)
    }

    pub fn stamps(&self) -> HashSet<u64> {
        self.0.iter().flat_map(|segment| segment.stamps.iter().flatten()).copied().collect()
    }

    /// Ties each document to its entry's slot, and returns those slots.
    pub fn bind(&mut self, catalog: &Catalog) -> Slots {
        let mut bound = Slots::default();
        for segment in &mut self.0 {
            let slots = std::mem::take(&mut segment.stamps).into_iter().map(|stamp| {
                let slot = stamp.and_then(|stamp| catalog.by_stamp.get(&stamp).copied());
                let slot = slot.filter(|&slot| !bound.contains(slot));
                slot.inspect(|&slot| bound.insert(slot)).unwrap_or(NO_SLOT)
            });
            segment.slots = slots.collect();
        }
        bound
    }

    /// Adds to `found` the slots among `wanted` that have the term, each with its impact.
    pub fn find(
        &self,
        term: &str,
        wanted: &Slots,
        found: &mut Vec<(Slot, u8)>,
    ) -> std::io::Result<()> {
        let term = Term::from_field_text(TERMS, term);
        for segment in &self.0 {
            let postings =
                segment.terms.read_block_postings(&term, IndexRecordOption::WithFreqs)?;
            let Some(mut block) = postings else { continue };
            found.reserve(block.doc_freq() as usize);
            while !block.docs().is_empty() {
                let slots = block.docs().iter().map(|&document| segment.slots[document as usize]);
                let impacts = slots.zip(block.freqs().iter().map(|&impact| impact as u8));
                found.extend(impacts.filter(|&(slot, _)| wanted.contains(slot)));
                block.advance();
            }
        }
        Ok(())
    }
}
