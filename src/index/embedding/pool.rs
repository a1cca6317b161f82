//! The threads that run the models.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rten::ThreadPool;
use tokio::sync::oneshot;

use super::models::{ModelThread, Models};

type Job = Box<dyn FnOnce(&ModelThread) + Send>;

/// A queue of work for the model. Its threads end when it is dropped.
pub struct ModelPool(flume::Sender<Job>);

impl ModelPool {
    /// Starts so many threads.
    pub fn start(models: &Arc<Models>, threads: usize) -> Self {
        let (jobs, queue) = flume::unbounded::<Job>();
        for _ in 0..threads {
            let thread = Arc::new(ThreadPool::with_num_threads(1));
            let (worker, queue) = (ModelThread { models: models.clone(), thread }, queue.clone());
            let work_off = move |worker: &ModelThread| queue.iter().for_each(|job| job(worker));
            // rten works only on its pool's thread, so waiting there saves two switches a job.
            std::thread::spawn(move || worker.thread.run(|| work_off(&worker)));
        }
        Self(jobs)
    }

    /// Runs work on one of the threads, unless the caller has stopped waiting by then. A panic in
    /// the work is handed to the caller, and the thread goes on.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&ModelThread) -> T + Send + 'static,
    ) -> std::thread::Result<T> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.send(Box::new(move |worker| {
            if !reply.is_closed() {
                _ = reply.send(catch_unwind(AssertUnwindSafe(|| work(worker))));
            }
        }));
        outcome.await.unwrap_or_else(|_| Err(Box::new("the model's threads are gone")))
    }
}
