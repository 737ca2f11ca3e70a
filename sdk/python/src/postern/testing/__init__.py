"""Runs capabilities in unit tests, with no server, no cluster, and a store in memory."""

from .cluster import Handled, RecordedEvent
from .harness import Harness
from .review import Admitted, Review

__all__ = ["Admitted", "Handled", "Harness", "RecordedEvent", "Review"]
