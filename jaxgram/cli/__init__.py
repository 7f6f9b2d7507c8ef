"""Argument parsing and printing. JAX is imported only once a command needs it."""
