//! The threads that run the models. Each text stays on one: more would finish it a little sooner, for
//! much more CPU.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::models::Models;

type Job = Box<dyn FnOnce(&Models) + Send>;

/// A queue of work for the models. Its threads end when it is dropped.
pub struct ModelPool(flume::Sender<Job>);

impl ModelPool {
    /// Starts so many threads.
    pub fn start(models: &Arc<Models>, threads: usize) -> Self {
        let (jobs, queue) = flume::unbounded::<Job>();
        for _ in 0..threads {
            let (models, queue) = (models.clone(), queue.clone());
            // rten spreads a product over the rayon pool that it runs in, so each thread is one.
            let thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
            let thread = thread.expect("a thread can be started");
            thread.spawn(move || queue.iter().for_each(|job| job(&models)));
        }
        Self(jobs)
    }

    /// Runs work on one of the threads, unless the caller has stopped waiting by then. A panic in
    /// the work is handed to the caller, and the thread goes on.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Models) -> T + Send + 'static,
    ) -> std::thread::Result<T> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.send(Box::new(move |models| {
            if !reply.is_closed() {
                _ = reply.send(catch_unwind(AssertUnwindSafe(|| work(models))));
            }
        }));
        outcome.await.unwrap_or_else(|_| Err(Box::new("the model's threads are gone")))
    }
}
