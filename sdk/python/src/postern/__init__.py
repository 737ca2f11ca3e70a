"""Kubernetes admission policies and operators in Python, served behind Postern."""

from .authoring.backend import Backend
from .authoring.capability import Capability
from .authoring.when import When
from .errors import InvalidBackend, ReadError, StoreError
from .handlers.context import AsyncContext, Context
from .handlers.event import Event, Run
from .handlers.request import Mutation, Request, User
from .handlers.verdict import Finding, Verdict, approve, deny
from .objects.json import Json
from .objects.kinds import Kind
from .state.store import AsyncStore, Change, Store

__all__ = [
    "AsyncContext",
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
    "ReadError",
    "Request",
    "Run",
    "Store",
    "StoreError",
    "User",
    "Verdict",
    "When",
    "approve",
    "deny",
]
