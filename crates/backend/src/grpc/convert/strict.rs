//! The mistakes of a strict description that decoding it would hide.

use postern_proto::v1::{self, Phase};

use super::description::LONGEST_TIMEOUT_SECONDS;

pub(super) fn check(message: &v1::DescribeResponse) -> Result<(), String> {
    let seconds = message.settings.as_ref().map_or(0, |settings| settings.timeout_seconds);
    if seconds > LONGEST_TIMEOUT_SECONDS {
        return Err(format!("its timeout is {seconds}s; use whole seconds, from 1 to 30"));
    }
    for capability in &message.capabilities {
        for binding in &capability.bindings {
            if let Some((option, actions)) = misplaced_option(binding) {
                let id = format!("{}/{}", capability.name, binding.name);
                return Err(format!(
                    "binding {id:?}: `{option}` is only for {actions}; move it there"
                ));
            }
        }
    }
    Ok(())
}

/// An option that does nothing in its binding's phase, and the actions that it is for.
fn misplaced_option(binding: &v1::Binding) -> Option<(&'static str, &'static str)> {
    use Phase::{Finalize, Mutate, Reconcile, Watch};
    // A phase of a later release is another caller's.
    let phase = Phase::try_from(binding.phase).ok()?;
    let options: [(_, _, &[Phase], _); 6] = [
        ("reinvoke", binding.reinvoke, &[Mutate], "mutate"),
        ("queue", binding.queue != 0, &[Reconcile], "reconcile"),
        ("owns", !binding.owns.is_empty(), &[Reconcile], "reconcile"),
        ("finalizer", !binding.finalizer.is_empty(), &[Finalize], "finalize"),
        ("writes_status", binding.writes_status, &[Reconcile, Finalize], "reconcile and finalize"),
        ("updates", binding.updates != 0, &[Watch, Reconcile], "watch and reconcile"),
    ];
    let misplaced = options.into_iter().find(|(_, given, fit, _)| *given && !fit.contains(&phase));
    misplaced.map(|(option, _, _, actions)| (option, actions))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grpc::decode_description;

    #[test]
    fn only_a_strict_description_is_refused_for_what_would_be_dropped() {
        let (name, phase) = ("rule".into(), Phase::Validate.into());
        let binding = v1::Binding { name, phase, writes_status: true, ..Default::default() };
        let (name, bindings) = ("app".into(), vec![binding]);
        let capabilities = vec![v1::Capability { name, bindings, ..Default::default() }];
        let settings = Some(v1::Settings { timeout_seconds: 31, ..Default::default() });
        for (message, said) in [
            (v1::DescribeResponse { capabilities, ..Default::default() }, "\"app/rule\": `writes_"),
            (v1::DescribeResponse { settings, ..Default::default() }, "from 1 to 30"),
        ] {
            decode_description(message.clone()).unwrap();
            let refused = decode_description(v1::DescribeResponse { strict: true, ..message });
            assert!(refused.unwrap_err().contains(said));
        }
    }
}
