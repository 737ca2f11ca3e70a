"""What callbacks receive, and what they answer."""
