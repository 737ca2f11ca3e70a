//! Bounds one review.

use super::Guard;
use crate::call::Call;
use crate::refusal::Refusal;

/// Refuses by `Content-Length`, and caps the reading of a body that has none.
#[derive(Clone)]
pub(crate) struct Size(pub usize);

impl Guard for Size {
    fn check(&self, call: &mut Call) -> Result<(), Refusal> {
        call.body.set_limit(self.0);
        if call.body.declared_length() > self.0 { Err(Refusal::TooLarge(self.0)) } else { Ok(()) }
    }
}
