"""What a reconciler writes, and the definitions of custom kinds."""
