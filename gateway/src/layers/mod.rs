//! The checks that a request passes before its body is read, one to a file.

mod concurrency;
mod deadline;
mod size;

use std::future::{Ready, ready};
use std::task::{Context, Poll};

use futures::future::Either;
use tower::{Layer, Service};

use crate::call::{Call, Refused};
use crate::refusal::Refusal;
pub(crate) use concurrency::{Concurrency, Permit};
pub(crate) use deadline::Deadline;
pub(crate) use size::Size;

/// Lets a request pass, with what it adds to it, or refuses it. It never waits.
pub(crate) trait Guard: Clone {
    fn check(&self, call: &mut Call) -> Result<(), Refusal>;
}

/// Makes a tower layer of a guard.
pub(crate) fn guard<G: Guard, S>(guard: G) -> impl Layer<S, Service = Guarded<G, S>> {
    tower::layer::layer_fn(move |inner| Guarded { guard: guard.clone(), inner })
}

#[derive(Clone)]
pub(crate) struct Guarded<G, S> {
    guard: G,
    inner: S,
}

impl<G: Guard, S: Service<Call, Error = Refused>> Service<Call> for Guarded<G, S> {
    type Response = S::Response;
    type Error = Refused;
    type Future = Either<S::Future, Ready<Result<S::Response, Refused>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Refused>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut call: Call) -> Self::Future {
        match self.guard.check(&mut call) {
            Ok(()) => Either::Left(self.inner.call(call)),
            Err(refusal) => Either::Right(ready(Err(call.refuse(refusal)))),
        }
    }
}
