"""What the watcher keeps for a backend: the store, and copies of cluster objects."""
