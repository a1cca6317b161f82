//! Real vectors of a few cards, and stand-ins made of them for a large catalog. Their values lie as
//! real ones do, so a search costs the same, but they say nothing of the cards that they stand for.

use std::path::Path;

use agentdex::index::{StoredVectors, VectorKind};
use agentdex::store::Store;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::registry::open_store;

const AGENTS_A_WRITE: usize = 500;

/// Gives every agent in a stopped registry's folder vectors from those in the folder of `donors`,
/// unless an earlier run did.
pub async fn stand_in(folder: &Path, donors: &Path, kind: VectorKind) -> anyhow::Result<()> {
    let (store, donors) = (open_store(folder).await?, open_store(donors).await?);
    let lent = stored(&donors, &ids(&donors).await?, kind).await?;
    let random = &mut StdRng::seed_from_u64(1);
    for ids in ids(&store).await?.chunks(AGENTS_A_WRITE) {
        if !stored(&store, &ids[ids.len() - 1..], kind).await?.is_empty() {
            continue;
        }
        let mut rows = Vec::new();
        let mut documents = store.search_documents(ids).await?;
        // The last is written last, as it marks its batch as done.
        documents.sort_by_key(|document| ids.last() == Some(&document.id));
        for document in documents {
            let donors = std::iter::repeat_with(|| lent.choose(random).expect("there are donors"));
            let vectors = StoredVectors::stand_in(&document, kind, donors);
            rows.push((document.id, kind.stamp(vectors.digest()), vectors.encode()));
        }
        if kind == VectorKind::Index {
            store.save_vectors(&Vec::from_iter(rows.iter().map(|it| (&*it.0, &*it.2)))).await?;
        } else {
            for (id, stamp, vectors) in rows {
                store.save_reranker_vectors(&id, stamp, &vectors).await?;
            }
        }
    }
    tokio::join!(store.close(), donors.close());
    Ok(())
}

async fn ids(store: &Store) -> anyhow::Result<Vec<String>> {
    let changes = store.index_changes(0, i32::MAX as usize).await?;
    Ok(changes.into_iter().map(|change| change.id).collect())
}

async fn stored(
    store: &Store,
    ids: &[String],
    kind: VectorKind,
) -> anyhow::Result<Vec<StoredVectors>> {
    let rows = match kind {
        VectorKind::Index => store.vectors(ids).await?,
        VectorKind::Reranker => store.reranker_vectors(ids).await?,
    };
    Ok(rows.into_iter().map(|(_, bytes, _)| StoredVectors::decode(bytes, kind)).collect())
}
