"""A backend as a process. Only this package touches the network."""
