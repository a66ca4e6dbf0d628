"""The internals of residua.jax."""
