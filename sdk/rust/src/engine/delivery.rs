//! One call from the watcher: an object to handle or to finalize, or a run of a schedule.

use std::time::Instant;

use postern_backend::Task;
use postern_core::{Action, Handled, Operation};
use postern_runtime::trace::TraceContext;

use super::{Engine, Handler, Registered, end_span, start_span};
use crate::Run;
use crate::handlers::Delivered;

impl Engine {
    pub(crate) async fn handle(
        &self,
        task: Task,
        deadline: Instant,
        trace: &TraceContext,
    ) -> Handled {
        let finalizing = matches!(task, Task::Finalize { .. });
        let (id, operation, object, old_object, failures) = match task {
            Task::Handle { binding, operation, object, old_object, failures } => {
                (binding.id, operation, object, old_object, failures)
            }
            Task::Finalize { binding, object, failures } => {
                (binding.id, Operation::Delete, object, None, failures)
            }
            Task::Run { schedule: id, due, number } => {
                let Some((capability, callback)) = self.compiled.schedules.get(&*id) else {
                    return Handled::Failed("there is no such schedule".to_owned());
                };
                let span = start_span("schedule", &id, trace);
                let context = self.context(Some(capability), span.context(), deadline, false);
                let ran = callback.call(Run { due, number, context }, self.concurrency, deadline);
                let handled = ran.await.map_or_else(Handled::Failed, |()| Handled::DONE);
                end_span(span, handled.as_str());
                return handled;
            }
        };
        let fits =
            |it: &&Registered| matches!(it.binding.action, Action::Finalize { .. }) == finalizing;
        let Some(Registered {
            capability,
            binding,
            enqueues_for,
            handler: Handler::Deliver(callback),
            ..
        }) = self.compiled.others.get(&*id).filter(fits)
        else {
            return Handled::Failed("there is no such binding".to_owned());
        };
        let span = start_span(binding.action.as_str(), &id, trace);
        let context = self.context(Some(capability), span.context(), deadline, false);
        let binding = binding.clone();
        let delivered = Delivered { id, binding, operation, object, old_object, failures, context };
        let called = callback.call(delivered, self.concurrency, deadline);
        let mut handled = called.await.unwrap_or_else(Handled::Failed);
        if let (Handled::Done { enqueue, .. }, Some(reconciler)) = (&mut handled, enqueues_for) {
            enqueue.iter_mut().for_each(|object| object.binding.clone_from(reconciler));
        }
        end_span(span, handled.as_str());
        handled
    }
}
