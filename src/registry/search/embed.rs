//! Getting the model, and embedding each card once. One thread does it, so queries keep the rest.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::Search;
use super::follow::Trouble;
use crate::fetch::trusted_client;
use crate::index::{Model, Runner, Vectors, obtain_model};

const LISTINGS_PER_BATCH: usize = 16;
/// A batch ends early after so many, so that large cards do not hold back what is done.
const SKILLS_PER_BATCH: usize = 200;
const VECTORS_PER_READ: i64 = 1000;
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
const DOWNLOAD_SILENCE: Duration = Duration::from_secs(60);

impl Search {
    pub(super) async fn keep_embedded(&self) {
        let Some(folder) = &self.model_dir else { return };
        let mut trouble = Trouble::with("embedding cards");
        let (model, restored) = tokio::join!(self.wait_for_model(folder), self.restore_vectors());
        trouble.note(restored);
        self.index.embedder.start(&model);
        tracing::info!("the model is loaded: search now goes by meaning too");

        let runner = Runner::start(&model, 1);
        let mut applied = self.applied.subscribe();
        loop {
            let ids = self.index.unembedded(LISTINGS_PER_BATCH);
            if ids.is_empty() {
                _ = applied.changed().await;
            } else if trouble.note(self.embed(&ids, &runner).await) != Some(true) {
                sleep(Duration::from_secs(1)).await;
            }
        }
    }

    async fn wait_for_model(&self, folder: &Path) -> Arc<Model> {
        let embedder = &self.index.embedder;
        let mut trouble = Trouble::with("search goes by words alone for now: getting the model");
        let mut pause = FIRST_RETRY;
        let progress = |progress: String| {
            tracing::info!("{progress}");
            embedder.report(progress);
        };
        loop {
            let obtained = async {
                let client = trusted_client().connect_timeout(DOWNLOAD_SILENCE);
                obtain_model(folder, &client.read_timeout(DOWNLOAD_SILENCE).build()?, progress)
                    .await
            };
            // The causes may name local paths, so they go to the log alone.
            let obtained = obtained.await.inspect_err(|_| {
                embedder.report("the model could not be downloaded; trying again".to_owned());
            });
            if let Some(model) = trouble.note(obtained) {
                return Arc::new(model);
            }
            sleep(pause).await;
            pause = LONGEST_RETRY.min(pause * 2);
        }
    }

    async fn restore_vectors(&self) -> anyhow::Result<()> {
        let mut last = String::new();
        loop {
            let rows = self.store.vectors_after(&last, VECTORS_PER_READ).await?;
            let Some((id, _)) = rows.last() else { return Ok(()) };
            last.clone_from(id);
            let index = self.index.clone();
            let attach = move |(id, bytes): (String, Vec<u8>)| _ = index.attach(&id, &bytes.into());
            spawn_blocking(|| rows.into_iter().for_each(attach)).await?;
        }
    }

    /// Whether any listing got its vectors. None does while the index is behind the database.
    async fn embed(&self, ids: &[String], runner: &Runner) -> anyhow::Result<bool> {
        let mut stored: HashMap<_, _> = self.store.vectors(ids).await?.into_iter().collect();
        let (mut made, mut skills) = (Vec::new(), 0);
        let mut listings = self.store.listings(ids).await?;
        listings.sort_by_key(|listing| listing.card.skills.len());
        for listing in listings {
            skills += listing.card.skills.len();
            if skills > SKILLS_PER_BATCH && !made.is_empty() {
                break;
            }
            let earlier = Vectors::from(stored.remove(&listing.id).unwrap_or_default());
            let embedded = runner.run(move |session| {
                Vectors::of(&listing.card, session, &earlier).map(|it| (it != earlier, it))
            });
            let (is_new, vectors) = embedded.await?;
            made.push((listing.id, vectors, is_new));
        }
        let new = made.iter().filter(|(_, _, is_new)| *is_new);
        let new: Vec<_> = new.map(|(id, vectors, _)| (&**id, vectors.bytes())).collect();
        if !new.is_empty() {
            self.store.save_vectors(&new).await?;
        }
        let index = &self.index;
        Ok(made.into_iter().fold(false, |any, (id, vectors, _)| index.attach(&id, &vectors) | any))
    }
}
