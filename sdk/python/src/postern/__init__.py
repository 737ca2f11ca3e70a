"""Kubernetes admission policies and operators in Python, served behind Postern."""

from .authoring.backend import Backend
from .authoring.capability import Capability
from .authoring.when import When
from .errors import InvalidBackend, PermanentError, ReadError, StoreError, WriteError
from .handlers.context import AsyncContext, Context
from .handlers.event import AsyncEvent, Event, Run
from .handlers.request import Mutation, Request, User
from .handlers.verdict import Finding, Verdict, approve, deny
from .objects.json import Json
from .objects.kinds import Kind
from .operators.definitions import custom_resource_definition
from .state.store import AsyncStore, Change, Store

__all__ = [
    "AsyncContext",
    "AsyncEvent",
    "AsyncStore",
    "Backend",
    "Capability",
    "Change",
    "Context",
    "Event",
    "Finding",
    "InvalidBackend",
    "Json",
    "Kind",
    "Mutation",
    "PermanentError",
    "ReadError",
    "Request",
    "Run",
    "Store",
    "StoreError",
    "User",
    "Verdict",
    "When",
    "WriteError",
    "approve",
    "custom_resource_definition",
    "deny",
]
