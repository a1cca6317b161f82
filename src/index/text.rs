//! The text index: for a term, the agents that have it. It is tantivy, in the data folder.
//!
//! A document is named by its agent's content hash, so it never changes. Keeping the index current
//! is adding the hashes that it lacks and deleting the rest, which also repairs it. A term's
//! frequency in a document is its impact.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use foldhash::HashSet;
use tantivy::directory::MmapDirectory;
use tantivy::indexer::LogMergePolicy;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::WhitespaceTokenizer;
use tantivy::{
    Index, IndexReader, IndexWriter, InvertedIndexReader, ReloadPolicy, TantivyDocument, Term,
};

use super::corpus::{Corpus, impact};
use super::slots::{Slot, Slots};

const HASH: Field = Field::from_field_id(0);
const TERMS: Field = Field::from_field_id(1);
const TOKENIZER: &str = "analysed";
const WRITER_BYTES: usize = 24 << 20;
/// Stands for the slot of a document that is deleted, or whose agent has left.
const NO_SLOT: Slot = Slot::MAX;

/// A batch ends with the document that brings it to so many terms, which bounds its memory.
/// Each batch becomes a segment, and every query term is looked up in every segment, so smaller
/// batches would slow searches.
const TERMS_PER_BATCH: usize = 1_000_000;
const DELETES_PER_BATCH: usize = 5000;

/// A document's terms, each with its impact.
type Impacts = Vec<(Arc<str>, u8)>;

/// One write that brings the text index nearer to the corpus.
pub struct TextBatch {
    missing: Vec<(u64, Impacts)>,
    obsolete: Vec<u64>,
    /// Whether more is missing or obsolete than this batch holds.
    pub is_partial: bool,
}

impl TextBatch {
    /// Compares the hashes that the text index holds with the corpus.
    pub fn of(held: &HashSet<u64>, corpus: &Corpus) -> Self {
        let obsolete = held.iter().filter(|hash| !corpus.by_hash.contains_key(hash));
        let obsolete: Vec<u64> = obsolete.copied().take(DELETES_PER_BATCH).collect();
        let (mut missing, mut terms) = (Vec::new(), 0);
        // Documents in the order of their slots make searches read memory in order.
        let lacking = corpus.by_hash.iter().filter(|(hash, _)| !held.contains(hash));
        for slot in Slots::from_iter(lacking.map(|(_, &slot)| slot)).iter() {
            let agent = corpus.agent(slot);
            let impacts: Impacts = agent
                .terms()
                .map(|it| (corpus.terms.text(it[0].term).clone(), impact(it)))
                .collect();
            terms += impacts.len();
            missing.push((agent.content_hash, impacts));
            if terms >= TERMS_PER_BATCH {
                break;
            }
        }
        let is_partial = terms >= TERMS_PER_BATCH || obsolete.len() == DELETES_PER_BATCH;
        Self { missing, obsolete, is_partial }
    }
}

/// The files of the text index, and their writer.
pub struct TextIndex {
    folder: PathBuf,
    /// Empty after a failure, so that the next use starts from what is on disk.
    open: Option<(IndexWriter, IndexReader)>,
}

impl TextIndex {
    /// Names the folder of the index, which is opened at the first write.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, open: None }
    }

    /// Commits the batch, if any, and returns the index as it then stands. It blocks.
    pub fn write(&mut self, batch: Option<&TextBatch>) -> anyhow::Result<Segments> {
        let is_there = self.folder.join("meta.json").exists();
        let (mut writer, reader) = match self.open.take().filter(|_| is_there) {
            Some(handles) => handles,
            None => open_or_replace(&self.folder)?,
        };
        if let Some(batch) = batch.filter(|it| !it.missing.is_empty() || !it.obsolete.is_empty()) {
            commit(&mut writer, batch)?;
        }
        reader.reload()?;
        let segments = Segments::of(&reader)?;
        self.open = Some((writer, reader));
        Ok(segments)
    }
}

fn commit(writer: &mut IndexWriter, batch: &TextBatch) -> tantivy::Result<()> {
    for &content_hash in &batch.obsolete {
        writer.delete_term(Term::from_field_u64(HASH, content_hash));
    }
    let mut text = String::new();
    for (hash, terms) in &batch.missing {
        text.clear();
        for (term, impact) in terms {
            (0..*impact).for_each(|_| text.extend([term, " "]));
        }
        let mut document = TantivyDocument::new();
        document.add_u64(HASH, *hash);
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
    schema.add_u64_field("hash", INDEXED | FAST);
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

/// The text index at one commit, as searches read it.
#[derive(Default)]
pub struct Segments(Vec<Segment>);

struct Segment {
    terms: Arc<InvertedIndexReader>,
    /// Each document's hash, unless it is deleted.
    hashes: Vec<Option<u64>>,
    /// Each document's slot.
    slots: Vec<Slot>,
}

impl Segments {
    fn of(reader: &IndexReader) -> tantivy::Result<Self> {
        let searcher = reader.searcher();
        let segments = searcher.segment_readers().iter().map(|segment| {
            let column = segment.fast_fields().u64("hash")?;
            let content_hash =
                |document| column.first(document).filter(|_| !segment.is_deleted(document));
            let hashes = (0..segment.max_doc()).map(content_hash).collect();
            Ok(Segment { terms: segment.inverted_index(TERMS)?, hashes, slots: Vec::new() })
        });
        segments.collect::<tantivy::Result<_>>().map(Self)
    }

    /// Returns the hashes of its documents.
    pub fn hashes(&self) -> HashSet<u64> {
        self.0.iter().flat_map(|segment| segment.hashes.iter().flatten()).copied().collect()
    }

    /// Ties each document to its agent's slot, and returns those slots.
    pub fn bind(&mut self, corpus: &Corpus) -> Slots {
        let mut bound = Slots::default();
        for segment in &mut self.0 {
            let slots = std::mem::take(&mut segment.hashes).into_iter().map(|content_hash| {
                let slot = content_hash
                    .and_then(|content_hash| corpus.by_hash.get(&content_hash).copied());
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
