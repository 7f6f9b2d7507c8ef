"""Checkpoints, the induction loop, devices and cluster jobs."""
