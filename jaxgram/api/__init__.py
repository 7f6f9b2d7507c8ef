"""The verbs that join models, checkpoints and progress."""
