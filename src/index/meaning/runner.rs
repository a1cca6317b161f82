//! The threads that run the model.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::Context;
use rten::ThreadPool;
use tokio::sync::oneshot;

use super::{Embedding, Model};

type Job = Box<dyn FnOnce(&Session) + Send>;

/// The model on one thread. More would finish a text a little sooner, for much more CPU.
pub struct Session {
    model: Arc<Model>,
    thread: Arc<ThreadPool>,
}

impl Session {
    /// Blocks for one to twenty milliseconds.
    pub fn embed(&self, text: &str) -> anyhow::Result<Embedding> {
        self.model.embed(text, &self.thread)
    }
}

/// A queue of work for the model. Its threads end when it is dropped.
pub struct Runner(flume::Sender<Job>);

impl Runner {
    pub fn start(model: &Arc<Model>, threads: usize) -> Self {
        let (jobs, queue) = flume::unbounded::<Job>();
        for _ in 0..threads {
            let thread = Arc::new(ThreadPool::with_num_threads(1));
            let (session, queue) = (Session { model: model.clone(), thread }, queue.clone());
            // A panic loses its own job, and not the thread.
            let work_off = move |session: &Session| {
                for job in queue {
                    _ = catch_unwind(AssertUnwindSafe(|| job(session)));
                }
            };
            // rten works only on its pool's thread, so waiting there saves two switches a job.
            std::thread::spawn(move || session.thread.run(|| work_off(&session)));
        }
        Self(jobs)
    }

    /// Work that nobody waits for any more is left undone.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Session) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let (reply, answer) = oneshot::channel();
        _ = self.0.send(Box::new(move |session| {
            if !reply.is_closed() {
                _ = reply.send(work(session));
            }
        }));
        answer.await.context("the model failed")?
    }
}
