//! The tasks that a node cannot do without. If one ends, the node must stop.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Runs tasks that are meant to last, and reports the first that does not. Clones share the tasks.
#[derive(Clone, Default)]
pub struct Supervisor {
    tasks: TaskTracker,
    stop: CancellationToken,
    /// The name of the first task that ended by itself.
    ended: watch::Sender<Option<&'static str>>,
}

impl Supervisor {
    /// Runs a task until [`Self::stop`]. Returning or panicking before that is a failure.
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let (stop, ended) = (self.stop.clone(), self.ended.clone());
        self.tasks.spawn(async move {
            if stop.run_until_cancelled(AssertUnwindSafe(task).catch_unwind()).await.is_some() {
                ended.send_modify(|first| _ = first.get_or_insert(name));
            }
        });
    }

    /// Runs a piece of work that may end. It is dropped at [`Self::stop`].
    pub(super) fn spawn_brief(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    /// Waits until a task has failed, and returns its name.
    pub async fn failure(&self) -> &'static str {
        let mut ended = self.ended.subscribe();
        let name = *ended.wait_for(Option::is_some).await.expect("this holds the sender");
        name.unwrap_or_default()
    }

    /// Drops every task, and waits until they are gone.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
