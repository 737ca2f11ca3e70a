"""Runs capabilities in unit tests, with no server, no cluster, and a store in memory."""

from .harness import Handled, Harness
from .review import Admitted, Review

__all__ = ["Admitted", "Handled", "Harness", "Review"]
