"""What each category of a grammar is mostly used for."""

from typing import NamedTuple

import numpy as np

from jaxgram.pcfg.grammar import Counts, Grammar


class Category(NamedTuple):
    """Words and rules come with their share of the category's `uses`."""

    label: str
    uses: int
    words: list[tuple[str, float]]
    rules: list[tuple[str, float]]


def describe_categories(grammar: Grammar, counts: Counts) -> list[Category]:
    """The most used first. Counts show what was learned, without the noise of the prior."""
    labels, words = grammar.labels, grammar.vocabulary.words
    pairs = [f"{left} {right}" for left in labels for right in labels]
    rows = []
    for label, binary, lexical in zip(labels, *map(np.asarray, counts[1:]), strict=True):
        uses = float(binary.sum() + lexical.sum())
        top_words = [(words[index], lexical[index] / uses) for index in _top(lexical, 10)]
        top_rules = [(pairs[index], binary.flat[index] / uses) for index in _top(binary.ravel(), 5)]
        rows.append(Category(label, round(uses), top_words, top_rules))
    return sorted(rows, key=lambda row: -row.uses)


def _top(counts: np.ndarray, most: int) -> list[int]:
    return [index for index in np.argsort(-counts, kind="stable")[:most] if counts[index] >= 0.5]
