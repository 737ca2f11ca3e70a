"""Real processes, certificates and clients for the tests. All of them stay on loopback."""
