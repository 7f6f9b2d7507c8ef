"""What all protocols share: gold trees, prepared once, that score any number of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from jaxgram.corpus.reading import CorpusLike
from jaxgram.corpus.sentence import Sentence
from jaxgram.corpus.skips import NON_PROJECTIVE, too_long
from jaxgram.errors import JaxgramError, check_choice, check_range
from jaxgram.evaluation.scores import Scores

Spans = Iterable[Iterable[tuple[int, int]]]

NOPARSE = "NOPARSE"


class Scorer(ABC):
    """Made by `prepare_gold`."""

    def __init__(self, sentences: Sequence[Sentence], protocol: str, max_length: int | None):
        if max_length is not None:
            check_range("--max-length", max_length, 1)
        self.protocol, self.max_length = protocol, max_length
        self.gold = [sentence for sentence in sentences if sentence.words]
        for sentence in self.gold:
            sentence.require_annotation()
        self._lengths = np.array([len(sentence) for sentence in self.gold])

    @abstractmethod
    def score(self, predicted: CorpusLike, *, encoding: str = "utf-8") -> Scores:
        """Score trees, or files of them."""

    @abstractmethod
    def score_spans(self, spans: Spans) -> Scores:
        """Score each gold sentence's `(start, end)` pairs, which count punctuation as words.

        Skipped sentences have an entry too, which may be empty. The span of the whole sentence is
        understood.
        """

    def baseline(self, direction: str) -> Scores:
        """Score purely `left`- or `right`-branching trees."""
        check_choice("--baseline", direction, ("left", "right"))
        if direction == "left":
            return self.score_spans([(0, end) for end in range(2, len(s))] for s in self.gold)
        return self.score_spans(
            [(start, length) for start in range(1, length - 1)] for length in map(len, self.gold)
        )

    def _skip_reason(self, sentence: Sentence, length: int) -> str | None:
        if self._is_too_long(length):
            return too_long(self.max_length)
        return NON_PROJECTIVE if sentence.is_non_projective else None

    def _is_too_long(self, length: int) -> bool:
        return self.max_length is not None and length > self.max_length

    def _flatten(self, spans: Spans) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each span's sentence, and its two ends."""
        rows = [row.tolist() if hasattr(row, "tolist") else list(row) for row in spans]
        if len(rows) != len(self.gold):
            cause = f"the gold has {len(self.gold):,} sentences, but there are spans for"
            raise JaxgramError(f"{cause} {len(rows):,}")
        owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        pairs = list(chain.from_iterable(rows))
        if set(map(len, pairs)) - {2}:
            raise JaxgramError("each span must be a pair, (start, end)")
        ends = np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2)
        is_bad = (ends[:, 0] < 0) | (ends[:, 0] > ends[:, 1]) | (ends[:, 1] > self._lengths[owners])
        if is_bad.any():
            sentence, (start, end) = self.gold[owners[is_bad][0]], ends[is_bad][0]
            raise sentence.error(f"({start}, {end}) is no span of these {len(sentence)} words")
        return owners, ends

    def __repr__(self) -> str:
        return f"<Scorer: {self.protocol}, {len(self.gold):,} gold sentences>"
