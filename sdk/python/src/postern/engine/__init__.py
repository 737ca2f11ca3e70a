"""Answers the gateway and the watcher by running callbacks."""
