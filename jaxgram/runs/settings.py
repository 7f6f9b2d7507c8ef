"""What decides the result of a run. Its length and its number of chains do not."""

import math
from dataclasses import dataclass

import numpy as np

from jaxgram.errors import JaxgramError, check_choice, check_range
from jaxgram.pcfg.batch import MAX_LENGTH
from jaxgram.pcfg.depth import MAX_DEPTH
from jaxgram.pcfg.grammar import MAX_CATEGORIES

METHODS = ("gibbs", "em")
_LEAST_BETA, _GREATEST_BETA = 1e-6, 1e6


@dataclass(frozen=True)
class Settings:
    categories: int
    beta: float
    word_beta: float
    min_count: int
    max_length: int
    keep_case: bool
    drop_punct: bool
    depth: int | None
    method: str
    seed: int

    def __post_init__(self) -> None:
        check_range("--categories", self.categories, 1, MAX_CATEGORIES)
        check_range("--min-count", self.min_count, 1)
        check_range("--max-length", self.max_length, 1, MAX_LENGTH)
        check_range("--seed", self.seed, 0, 2**32 - 1)
        check_choice("--method", self.method, METHODS)
        if self.depth is not None:
            check_range("--depth", self.depth, 1, MAX_DEPTH)
        for name, value in vars(self).items():
            if isinstance(value, np.integer):  # JSON cannot write those.
                object.__setattr__(self, name, int(value))
        for name, value in [("--beta", self.beta), ("--word-beta", self.word_beta)]:
            if math.isnan(value) or not _LEAST_BETA <= value <= _GREATEST_BETA:
                limits = f"from {_LEAST_BETA:g} to {_GREATEST_BETA:g}"
                raise JaxgramError(f"{name} must be a positive number {limits}, not {value}")
