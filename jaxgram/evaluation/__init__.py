"""Bracket scores, baselines and tests of significance."""
