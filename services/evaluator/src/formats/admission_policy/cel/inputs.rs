//! The variables of an admission policy.

use std::any::Any;

use postern_cel::{Budget, Environment, EvalError, Resolver, Slot, Type, Value};
use postern_json::Node;

use crate::check::Request;
use crate::expression::{RequestFunction, authorizer};
use crate::policies::CompileContext;

// The slots, in the order of their declaration.
const OBJECT: usize = 0;
const OLD_OBJECT: usize = 1;
const REQUEST: usize = 2;
const NAMESPACE_OBJECT: usize = 3;
const AUTHORIZER: usize = 4;
const REQUEST_RESOURCE: usize = 5;
const PARAMS: usize = 6;

/// What a policy's expressions may read, before its own `variables`.
pub(crate) fn environment(context: &CompileContext<'_>, has_params: bool) -> Environment {
    let mut environment = context.environment();
    environment.declare("object", Type::Dyn);
    environment.declare("oldObject", Type::Dyn);
    environment.declare("request", Type::admission_request());
    environment.declare("namespaceObject", Type::namespace());
    context.declare_authorizer(&mut environment);
    if has_params {
        environment.declare("params", Type::Dyn);
    } else {
        environment.refuse("params", "the policy has no `paramKind`");
    }
    environment
}

/// The values of those variables for one request and one parameter object.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub(crate) request: &'a Request<'a>,
    /// Stands in for the request's object.
    pub(crate) object: Option<Node<'a>>,
    /// Stands in for the variable `request`.
    pub(crate) attributes: Option<Node<'a>>,
    pub(crate) params: Option<Node<'a>>,
    /// Without it `namespaceObject` is null, as it is in match conditions.
    pub(crate) sees_namespace: bool,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(request: &'a Request<'a>, params: Option<Node<'a>>) -> Self {
        Self { request, object: None, attributes: None, params, sees_namespace: true }
    }
}

impl<'a> Resolver<'a> for Inputs<'a> {
    fn resolve(&self, slot: Slot) -> Result<Value<'a>, EvalError> {
        let node = match slot.index() {
            OBJECT => self.object.or_else(|| self.request.object()),
            OLD_OBJECT => self.request.review.old_object(),
            REQUEST => self.attributes.or_else(|| Some(self.request.review.request())),
            NAMESPACE_OBJECT if self.sees_namespace => self.request.namespace_object()?,
            AUTHORIZER => return authorizer::value(self.request),
            REQUEST_RESOURCE => return authorizer::request_resource(self.request),
            PARAMS => self.params,
            _ => None,
        };
        Ok(node.map_or(Value::Null, Value::from))
    }

    fn call(
        &self,
        function: &dyn Any,
        operands: &[Value<'a>],
        budget: &mut Budget,
    ) -> Result<Value<'a>, EvalError> {
        RequestFunction::call(function, self.request, operands, budget)
    }
}
