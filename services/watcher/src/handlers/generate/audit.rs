//! What a rule that is not enforced does in place of its writes.

use std::sync::Arc;

use super::{Desired, Memory, WriteError, forecast};
use crate::effect::Named;
use crate::handlers::delivery::Delivery;
use crate::handlers::ports::Ports;
use crate::watches::Watch;

/// Says once, in the log and in an Event about the trigger, what the rule would write.
pub(super) async fn announce(
    ports: &Ports,
    delivery: &Delivery,
    watch: Option<&Watch>,
    desired: &[Desired],
    memory: &mut Memory,
) -> Result<(), WriteError> {
    let Delivery { handler, resource, event, plan, .. } = delivery;
    let mut writes = Vec::new();
    for object in desired {
        let target = Named::new(&object.resource, &object.key);
        let live = match watch.and_then(|watch| watch.get(&object.key)) {
            Some(cached) => Some(cached),
            None => (ports.objects.get(&object.resource, &object.key).await)
                .map_err(|error| WriteError::Failed(format!("cannot read {target}: {error}")))?
                .map(Arc::new),
        };
        let change = forecast::change(object, live.as_deref(), |rule| plan.handler(rule).is_none());
        writes.extend(change.map(|change| change.describe(&target)));
    }
    if writes != memory.announced && !writes.is_empty() {
        let (binding, effects) = (&*handler.id, writes.join("; "));
        tracing::info!(binding, kind = %resource, object = %event.object.key, effects, "a rule that is not enforced would write");
        // An Event about an Event would be a trigger in its turn.
        if resource.kind != "Event" {
            let message = format!("{binding}: {effects}");
            ports.reporter.warn(resource, &event.object, "GenerateAudited", &message);
        }
    }
    memory.announced = writes;
    Ok(())
}
