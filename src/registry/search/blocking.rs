//! Running the index's blocking work off the async threads.

use std::sync::Arc;

use crate::index::Index;

/// Runs `work` on a thread that may block. A panic there goes on in the caller, so that a job's
/// supervisor sees it and ends the process, which might otherwise serve a half-changed index.
pub async fn with_index<T: Send + 'static>(
    index: &Arc<Index>,
    work: impl FnOnce(&Index) -> T + Send + 'static,
) -> T {
    let index = index.clone();
    match tokio::task::spawn_blocking(move || work(&index)).await.map_err(|it| it.try_into_panic())
    {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_runtime_is_stopping)) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::Embedder;

    #[tokio::test]
    #[should_panic(expected = "a bug in indexing")]
    async fn a_panic_reaches_the_job_that_waits() {
        let folder = tempfile::tempdir().unwrap();
        let index = Index::open(folder.path(), "test", 0, Embedder::new(None)).unwrap();
        with_index(&Arc::new(index), |_| panic!("a bug in indexing")).await
    }
}
