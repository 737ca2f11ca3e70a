"""Kubernetes objects: their kinds, their typed forms, and changes to them."""
