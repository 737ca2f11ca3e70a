"""The parts of scripts/check_parity.py."""
