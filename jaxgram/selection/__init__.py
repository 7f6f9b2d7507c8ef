"""Predictors of a grammar's accuracy that need no gold trees."""
