//! The queue in which saves that arrive together share one transaction, and so one sync to disk.

use tokio::sync::{mpsc, oneshot};

use super::transaction::Writer;
use super::{Result, Save, Saved, StoreError};

const MAX_BATCH: usize = 256;

type Queued = (Save, oneshot::Sender<Result<Saved>>);

/// The way in to the task that commits saves.
#[derive(Clone)]
pub(super) struct SaveQueue(mpsc::Sender<Queued>);

impl SaveQueue {
    /// Starts the task, which ends with the last clone of the queue.
    pub fn start(writer: Writer) -> Self {
        let (sender, mut queue) = mpsc::channel::<Queued>(MAX_BATCH);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let (outcomes, is_shared) = (commit(&writer, &batch).await, batch.len() > 1);
                for (at, queued) in batch.drain(..).enumerate() {
                    let outcome = match &outcomes {
                        Ok(all) => Ok(all[at].clone()),
                        // One listing's bad row must not cost the others their saves.
                        Err(error) if is_shared && !error.is_unavailable() => {
                            let alone = commit(&writer, std::slice::from_ref(&queued)).await;
                            alone.map(|mut one| one.remove(0))
                        }
                        Err(error) => Err(error.clone()),
                    };
                    // The caller may have gone; the save stands all the same.
                    _ = queued.1.send(outcome);
                }
            }
        });
        Self(sender)
    }

    /// Queues a save, and waits until it is committed.
    pub async fn save(&self, save: Save) -> Result<Saved> {
        let (reply, outcome) = oneshot::channel();
        self.0.send((save, reply)).await.map_err(|_| StoreError::Closed)?;
        outcome.await.map_err(|_| StoreError::Closed)?
    }

    /// Waits until the task has died.
    pub async fn failure(&self) {
        self.0.closed().await;
    }
}

async fn commit(writer: &Writer, batch: &[Queued]) -> Result<Vec<Saved>> {
    let mut transaction = writer.begin().await?;
    let mut outcomes = Vec::with_capacity(batch.len());
    for (save, _) in batch {
        outcomes.push(transaction.save(save).await?);
    }
    transaction.commit().await?;
    Ok(outcomes)
}
