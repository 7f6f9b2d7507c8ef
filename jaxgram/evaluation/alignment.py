"""Which predicted tree, and which of its words, goes with which of the gold's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxgram.corpus.escape import unescape
from jaxgram.corpus.sentence import Sentence
from jaxgram.errors import InputError


class Match(NamedTuple):
    """A prediction for `gold[number]`, and the gold position of each of its words."""

    number: int
    predicted: Sentence
    positions: Sequence[int]


def line_up(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], subsets: Iterable[Sequence[int]]
) -> list[Match]:
    """Pair the predictions with the first subset of the gold that has the same words.

    If none has, the error shows the sentence at which the closest subset went wrong.
    """
    failures = []
    for subset in dict.fromkeys(map(tuple, subsets)):
        matches = []
        for number, sentence in zip(subset, predicted, strict=False):
            positions = _positions(gold[number], sentence)
            if positions is None:
                break
            matches.append(Match(number, sentence, positions))
        if len(matches) == len(subset) == len(predicted):
            return matches
        failures.append((len(matches), subset))
    count, subset = max(failures, key=lambda failure: failure[0])
    if count == len(predicted):
        missing = gold[subset[count]]
        cause = f"the predictions end after {count:,} trees, with none for {_quote(missing)}"
        raise missing.error(cause)
    if count == len(subset):
        cause = f"the gold has ended before tree {count + 1:,}, {_quote(predicted[count])}"
        raise predicted[count].error(cause)
    raise _mismatch(subset[count], gold[subset[count]], predicted[count])


def _positions(gold: Sentence, predicted: Sentence) -> Sequence[int] | None:
    """None unless the words are the same, but for case, escapes and missing punctuation."""
    if gold.words == predicted.words:
        return range(len(gold))
    expected, found = _plain(gold), _plain(predicted)
    is_punctuation = gold.punctuation()
    positions = [position for position in range(len(gold)) if not is_punctuation[position]]
    if [expected[position] for position in positions] == found:
        return positions
    positions = []
    for position, word in enumerate(expected):
        if len(positions) < len(found) and word == found[len(positions)]:
            positions.append(position)
        elif not is_punctuation[position]:
            return None
    return positions if len(positions) == len(found) else None


def _plain(sentence: Sentence) -> list[str]:
    return [unescape(word).casefold() for word in sentence]


def _mismatch(number: int, gold: Sentence, predicted: Sentence) -> InputError:
    pairs = zip(_plain(gold), _plain(predicted), strict=False)
    same = next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(gold), len(predicted)))
    place = gold.source if gold.line is None else f"{gold.source}, line {gold.line}"
    return predicted.error(
        f"the tree has the words {_quote(predicted, same)}, "
        f"but gold sentence {number + 1} ({place}) has {_quote(gold, same)}"
    )


def _quote(sentence: Sentence, around: int = 0) -> str:
    start = max(0, around - 15)
    shown = ["..."] * (start > 0) + list(sentence.words[start : start + 30])
    return '"' + " ".join(shown + ["..."] * (start + 30 < len(sentence))) + '"'
