"""The numbering of words, and what becomes of rare and unknown ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Vocabulary:
    """The terminals of a grammar: words, most frequent first, then classes of rare words.

    A word that is none of them has the id `len(vocabulary)`, and is scored as the average of the
    last `rarest` terminals. If `rarest` is 0, it is impossible.
    """

    words: tuple[str, ...]
    classes: tuple[str, ...] = ()
    lower_case: bool = False
    rarest: int = 0

    def __len__(self) -> int:
        return len(self.words) + len(self.classes)
