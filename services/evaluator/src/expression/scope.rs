//! The variables of Postern's own rules and exceptions.

use std::any::Any;
use std::cell::OnceCell;

use postern_cel::{Budget, Environment, EvalError, Program, Resolver, Slot, Type, Value};
use postern_json::Node;

use super::{CONTAINER_LISTS, RequestFunction, authorizer, pod_path};
use crate::check::Request;
use crate::policies::CompileContext;

/// A variable. They are declared in this order, so that each one's slot is its position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    Object,
    OldObject,
    Request,
    NamespaceObject,
    Pod,
    Containers,
    Authorizer,
    RequestResource,
    Store,
    Container,
}

impl Input {
    const ALL: [Self; 10] = [
        Self::Object,
        Self::OldObject,
        Self::Request,
        Self::NamespaceObject,
        Self::Pod,
        Self::Containers,
        Self::Authorizer,
        Self::RequestResource,
        Self::Store,
        Self::Container,
    ];
}

/// What a rule's or an exception's expressions may read.
pub(crate) fn rule_environment(context: &CompileContext<'_>) -> Environment {
    let mut environment = context.environment().with_mixed_literals();
    for name in ["object", "oldObject", "request", "namespaceObject", "pod"] {
        environment.declare(name, Type::Dyn);
    }
    environment.declare("containers", Type::list(Type::Dyn));
    context.declare_authorizer(&mut environment);
    environment.declare("store", Type::map(Type::String, Type::String));
    environment
}

/// Adds `container`, for the part of a mutation that acts on each.
pub(crate) fn container_environment(rule: &Environment) -> Environment {
    let mut environment = rule.clone();
    environment.declare("container", Type::Dyn);
    environment
}

/// The values of those variables for one request. Each is worked out only if it is read.
pub(crate) struct Scope<'a> {
    request: &'a Request<'a>,
    /// Filters see the object as it came; mutations see it as it is now.
    as_it_came: bool,
    container: Option<Node<'a>>,
    containers: OnceCell<Value<'a>>,
}

impl<'a> Scope<'a> {
    /// With the object after the mutations so far.
    pub(crate) fn current(request: &'a Request<'a>) -> Self {
        Self { request, as_it_came: false, container: None, containers: OnceCell::new() }
    }

    /// With the object as it came.
    pub(crate) fn original(request: &'a Request<'a>) -> Self {
        Self { as_it_came: true, ..Self::current(request) }
    }

    /// Like [`Self::current`], with `container` too.
    pub(crate) fn of_container(request: &'a Request<'a>, container: Node<'a>) -> Self {
        Self { container: Some(container), ..Self::current(request) }
    }

    /// Decides a condition, with a budget of its own.
    pub(crate) fn holds(&self, condition: &'a Program) -> Result<bool, EvalError> {
        condition.test(&mut postern_cel::Evaluation::new(self), &mut self.request.cel_budget())
    }

    fn object(&self) -> Option<Node<'a>> {
        if self.as_it_came { self.request.object_as_it_came() } else { self.request.object() }
    }

    fn pod(&self) -> Option<Node<'a>> {
        let object = self.object().or_else(|| self.request.review.old_object())?;
        object.at(&pod_path(self.request.kinds, self.request.subject.kind, object)?)
    }

    fn containers(&self) -> Value<'a> {
        let spec = self.pod().and_then(|pod| pod.get("spec"));
        let lists = CONTAINER_LISTS.map(|list| spec?.get(list)?.as_array());
        let mut all = Vec::with_capacity(lists.iter().flatten().map(|list| list.len()).sum());
        for list in lists.into_iter().flatten() {
            all.extend(list.iter().map(Value::from));
        }
        Value::list(all)
    }
}

impl<'a> Resolver<'a> for Scope<'a> {
    fn resolve(&self, slot: Slot) -> Result<Value<'a>, EvalError> {
        let node = match Input::ALL.get(slot.index()) {
            Some(Input::Object) => self.object(),
            Some(Input::OldObject) => self.request.review.old_object(),
            Some(Input::Request) => Some(self.request.review.request()),
            Some(Input::NamespaceObject) => self.request.namespace_object()?,
            Some(Input::Pod) => self.pod(),
            Some(Input::Containers) => {
                return Ok(self.containers.get_or_init(|| self.containers()).clone());
            }
            Some(Input::Authorizer) => return authorizer::value(self.request),
            Some(Input::RequestResource) => return authorizer::request_resource(self.request),
            Some(Input::Store) => return self.request.store.value(),
            Some(Input::Container) => self.container,
            None => None,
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
