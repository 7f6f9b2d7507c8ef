"""One entry point per paper, over the public API."""
