//! A demo agent's tasks: starting, continuing, watching and cancelling them.

use std::sync::Arc;

use futures_util::stream::{self, Stream};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::sync::broadcast;

use super::script::{Script, status};
use crate::a2a::{Fault, FaultKind, Message, Task, TaskEvent, TaskState, new_id};

const TASKS_KEPT: usize = 1000;
/// More than any script makes.
const EVENTS_BUFFERED: usize = 256;

pub(super) struct Tasks {
    scripts: Vec<Script>,
    runs: Cache<String, Arc<Run>>,
}

pub(super) enum SendOutcome {
    Answered(Message),
    /// The task as it was taken up, and its updates from then on.
    Started(Task, Updates),
}

pub(super) struct Updates(broadcast::Receiver<TaskEvent>);

struct Run {
    script: Script,
    task: Mutex<Task>,
    updates: broadcast::Sender<TaskEvent>,
}

impl Tasks {
    /// Makes an empty set of tasks that follow these scripts.
    pub fn new(scripts: Vec<Script>) -> Self {
        Self { scripts, runs: Cache::new(TASKS_KEPT) }
    }

    /// Answers a message directly, or starts or continues a task with it. In 0.1 the caller names a
    /// new task, and `caller_names_task` allows an unknown id.
    pub fn receive(&self, message: Message, caller_names_task: bool) -> Result<SendOutcome, Fault> {
        let input = message.text();
        if let Some(id) = &message.task_id {
            match self.run(id) {
                Err(_) if caller_names_task => {}
                run => return run?.resume(&input),
            }
        }
        let script = self.scripts.iter().find(|script| script.suits(&input));
        let script =
            script.ok_or_else(|| FaultKind::InternalError.with("No script suits this."))?;
        let context_id = Some(message.context_id.unwrap_or_else(new_id));
        if let Some(answer) = script.direct_answer(&input) {
            return Ok(SendOutcome::Answered(Message {
                task_id: None,
                context_id,
                parts: vec![answer],
            }));
        }

        let id = message.task_id.unwrap_or_else(new_id);
        let ids = Message { task_id: Some(id.clone()), context_id, parts: Vec::new() };
        let task = Task { state: TaskState::Submitted, message: ids.clone(), ..Task::default() };
        let (updates, watcher) = broadcast::channel(EVENTS_BUFFERED);
        let run = Arc::new(Run { script: script.clone(), task: Mutex::new(task.clone()), updates });
        self.runs.insert(id, run.clone());
        match &script.question {
            Some(question) => {
                _ = run.publish(status(&ids, TaskState::InputRequired, Some(question)))
            }
            None => run.work(&ids, &input),
        }
        Ok(SendOutcome::Started(task, Updates(watcher)))
    }

    /// Returns a task as it is now.
    pub fn get(&self, id: &str) -> Result<Task, Fault> {
        Ok(self.run(id)?.task.lock().clone())
    }

    /// Cancels a task that has not ended, and returns it.
    pub fn cancel(&self, id: &str) -> Result<Task, Fault> {
        let ids = self.get(id)?.message;
        if !self.run(id)?.publish(status(&ids, TaskState::Canceled, None)) {
            return Err(FaultKind::TaskNotCancelable.with("The task has ended already."));
        }
        self.get(id)
    }

    fn run(&self, id: &str) -> Result<Arc<Run>, Fault> {
        self.runs.get(id).ok_or_else(|| FaultKind::TaskNotFound.with("Task not found"))
    }
}

impl Run {
    fn resume(self: Arc<Self>, input: &str) -> Result<SendOutcome, Fault> {
        let mut task = self.task.lock();
        if !task.state.is_waiting() {
            return Err(FaultKind::UnsupportedOperation.with("The task is not waiting for input."));
        }
        let ids = task.message.clone();
        task.apply(status(&ids, TaskState::Working, None));
        let started = SendOutcome::Started(task.clone(), Updates(self.updates.subscribe()));
        self.clone().work(&ids, input);
        Ok(started)
    }

    fn work(self: Arc<Self>, ids: &Message, input: &str) {
        let events = self.script.perform(ids, input);
        tokio::spawn(async move {
            for (event, pause) in events {
                if !self.publish(event) {
                    break;
                }
                tokio::time::sleep(pause).await;
            }
        });
    }

    /// False if the task has ended, after which nothing changes it.
    fn publish(&self, event: TaskEvent) -> bool {
        let mut task = self.task.lock();
        let is_open = task.state.is_running() || task.state.is_waiting();
        if is_open {
            task.apply(event.clone());
            // The work goes on when nobody watches.
            let _ = self.updates.send(event);
        }
        is_open
    }
}

impl Updates {
    /// Returns the updates as a stream, which ends when the task ends or waits for its caller.
    pub fn into_stream(self) -> impl Stream<Item = TaskEvent> {
        stream::unfold(Some(self.0), |updates| async {
            let mut updates = updates?;
            let event = updates.recv().await.ok()?;
            let is_last = matches!(event, TaskEvent::Status { state, .. } if !state.is_running());
            Some((event, (!is_last).then_some(updates)))
        })
    }
}
