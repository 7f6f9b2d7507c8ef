"""The `evalb` protocol: the counts of Sekine and Collins's EVALB."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, compress, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxgram.corpus.brackets import read_brackets
from jaxgram.corpus.files import read_text, source_name
from jaxgram.corpus.reading import CorpusLike, format_by_suffix, paused_collector, read_sentences
from jaxgram.corpus.sentence import Sentence
from jaxgram.corpus.skips import NO_WORDS
from jaxgram.corpus.tree import UNLABELLED, Bracket
from jaxgram.errors import InputError
from jaxgram.evaluation.parameters import Parameters, are_equal
from jaxgram.evaluation.scorer import NOPARSE, Scorer, Spans
from jaxgram.evaluation.scores import EvalbSummary, Scores, measures_from_totals, ratio
from jaxgram.evaluation.tagging import tagging_scores

_ERROR = "with other words than the gold"
_SKIP = "with an empty prediction"
_QUOTES = ("'", '"', "/")
_COLUMNS = ("sentence", "length", "matched", "gold", "predicted", "crossing", "words", "tagged")
_FUNCTION_TAGS = re.compile("[-=].*")


class _Parse(NamedTuple):
    """What EVALB sees on one line: any number of trees, with all their leaves."""

    words: list[str]
    tags: list[str]
    brackets: list[Bracket]
    origin: Sentence

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "_Parse":
        parse = cls([], [], [], sentences[0])
        for sentence in sentences:
            if tree := sentence.written_tree or sentence.tree:
                shift = len(parse.words)
                for label, start, end in tree.brackets():
                    parse.brackets.append(Bracket(label, start + shift, end + shift))
                parse.words.extend(tree.words)
                parse.tags.extend(tree.tags)
        return parse


class EvalbScorer(Scorer):
    def __init__(
        self,
        sentences: Sequence[Sentence],
        parameters: Parameters,
        max_length: int | None,
        wordless: int,
    ) -> None:
        super().__init__(sentences, "evalb", max_length)
        self._parameters, self._wordless = parameters, wordless
        self._parses = [_Parse.of([sentence]) for sentence in sentences]

    @paused_collector()
    def score(self, predicted: CorpusLike, *, encoding: str = "utf-8") -> Scores:
        everything = range(len(self._parses))
        with_words = [number for number in everything if self._parses[number].origin.words]
        with_trees = [number for number in everything if self._parses[number].origin.tree]
        source, readings = _readings(predicted, encoding)
        for parses in readings:
            for subset in (everything, with_words, with_trees):
                if len(subset) == len(parses):
                    return self._score(dict(zip(subset, parses, strict=True)), has_own_tags=True)
        cause = f"there are {len(readings[0]):,} trees for {len(with_words):,} gold sentences"
        raise InputError(source, None, f"{cause}; EVALB needs a line for each")

    @paused_collector()
    def score_spans(self, spans: Spans) -> Scores:
        owners, ends = self._flatten(spans)
        brackets = [{Bracket(UNLABELLED, 0, len(sentence))} for sentence in self.gold]
        for owner, (start, end) in zip(owners.tolist(), ends.tolist(), strict=True):
            brackets[owner].add(Bracket(UNLABELLED, start, end))
        numbers = [number for number, parse in enumerate(self._parses) if parse.origin.words]
        parses = {
            number: _Parse(list(sentence), list(sentence.tree.tags), sorted(found), sentence)
            for number, sentence, found in zip(numbers, self.gold, brackets, strict=True)
            if sentence.tree
        }
        return self._score(parses, has_own_tags=False)

    def _score(self, predictions: dict[int, _Parse], *, has_own_tags: bool) -> Scores:
        parameters = self._parameters
        skips = Counter({NO_WORDS: self._wordless})
        failures: list[tuple[str, int]] = []
        rows, tag_pairs, unparsed = [], [], 0
        gold_labels, matched_labels = Counter[str](), Counter[str]()
        for number, gold in enumerate(self._parses):
            length = sum(tag not in parameters.delete_label_for_length for tag in gold.tags)
            reason = self._skip_reason(gold.origin, length or len(gold.origin))
            if reason or number not in predictions:
                skips[reason or NO_WORDS] += 1
                continue
            gold, test = _after_deletions(gold, predictions[number], parameters)
            if not test.words or not _same_words(gold, test, parameters):
                reason = _ERROR if test.words else _SKIP
                skips[reason] += 1
                failures.append((reason, length))
                # EVALB lets one more error pass than its setting says.
                if skips[_ERROR] > parameters.max_error + 1:
                    raise _too_many_errors(gold, test, parameters)
                continue
            matched = _matched_labels(gold, test, parameters)
            pairs = list(zip(gold.tags, test.tags, strict=True))
            tagged = sum(are_equal(*pair, parameters.eq_label) for pair in pairs)
            counts = (len(matched), len(gold.brackets), len(test.brackets), _crossing(gold, test))
            rows.append((number + 1, length, *counts, len(pairs), tagged))
            gold_labels.update(bracket.label for bracket in gold.brackets)
            matched_labels.update(matched)
            if test.origin.tree and test.origin.tree.label == NOPARSE:
                unparsed += 1
            elif has_own_tags:
                tag_pairs += pairs
        table = np.array(rows, np.int64).reshape(-1, len(_COLUMNS))
        by_label = [(label, count, matched_labels[label]) for label, count in gold_labels.items()]
        columns = dict(zip(_COLUMNS, table.T, strict=True))
        scores = Scores.from_counts("evalb", columns, skips, by_label)
        cutoff = parameters.cutoff_len
        sections = [
            _summary("all", table, [reason for reason, _ in failures]),
            _summary(
                f"len<={cutoff}",
                table[columns["length"] <= cutoff],
                [reason for reason, length in failures if length <= cutoff],
            ),
        ]
        many_to_one, v_measure = tagging_scores(tag_pairs)
        return replace(
            scores, unparsed=unparsed, many_to_one=many_to_one, v_measure=v_measure, evalb=sections
        )


def _readings(predicted: CorpusLike, encoding: str) -> tuple[str, list[list[_Parse]]]:
    """The predictions tree by tree, then line by line, where a blank line is a failed parse."""
    if (
        not isinstance(predicted, str | os.PathLike)
        or Path(predicted).is_dir()
        or format_by_suffix(predicted) == "conllu"
    ):
        sentences = read_sentences(predicted, encoding=encoding, default_format="brackets")
        for sentence in filter(None, sentences):
            sentence.require_annotation()
        return "the predictions", [[_Parse.of([sentence]) for sentence in sentences]]
    text, source = read_text(predicted, encoding), source_name(predicted)
    trees = read_brackets(text, source)
    parses = {line: _Parse.of(list(group)) for line, group in groupby(trees, lambda s: s.line)}
    by_line = [
        parses.get(number) or _Parse.of([Sentence((), source=source, line=number)])
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
        if number in parses or not line.strip()
    ]
    return source, [list(parses.values()), by_line]


def _after_deletions(gold: _Parse, test: _Parse, parameters: Parameters) -> tuple[_Parse, _Parse]:
    gold_kept, test_kept = (
        [tag not in parameters.delete_label for tag in parse.tags] for parse in (gold, test)
    )
    if any(test_kept) and sum(gold_kept) != sum(test_kept):
        # A quote that one side deletes and the other keeps, say as a possessive, is put back.
        gold_quotes, test_quotes = _quotes(gold, parameters), _quotes(test, parameters)
        for in_test in test_quotes:
            for in_gold in gold_quotes:
                is_same_place = sum(gold_kept[:in_gold]) == sum(test_kept[:in_test])
                if is_same_place and gold_kept[in_gold] != test_kept[in_test]:
                    gold_kept[in_gold] = test_kept[in_test] = True
    return _keep(gold, gold_kept, parameters), _keep(test, test_kept, parameters)


def _quotes(parse: _Parse, parameters: Parameters) -> list[int]:
    return [
        position
        for position, word in enumerate(parse.words)
        if word in _QUOTES and parse.tags[position] in parameters.quote_label
    ]


def _keep(parse: _Parse, is_kept: list[bool], parameters: Parameters) -> _Parse:
    edges = [0, *accumulate(is_kept)]
    deleted = parameters.delete_label.union(
        *(pair for pair in parameters.eq_label if parameters.delete_label.intersection(pair))
    )
    brackets = [
        Bracket(category, edges[start], edges[end])
        for label, start, end in parse.brackets
        if edges[start] < edges[end] and (category := _FUNCTION_TAGS.sub("", label)) not in deleted
    ]
    words, tags = list(compress(parse.words, is_kept)), list(compress(parse.tags, is_kept))
    return _Parse(words, tags, brackets, parse.origin)


def _same_words(gold: _Parse, test: _Parse, parameters: Parameters) -> bool:
    return len(gold.words) == len(test.words) and all(
        are_equal(*pair, parameters.eq_word) for pair in zip(gold.words, test.words, strict=True)
    )


def _matched_labels(gold: _Parse, test: _Parse, parameters: Parameters) -> list[str]:
    """The labels of the gold brackets that find a test bracket, each of which serves once."""
    unused: dict[tuple[int, int], list[str]] = {}
    for label, start, end in reversed(test.brackets):
        unused.setdefault((start, end), []).append(label)
    matched = []
    for label, start, end in reversed(gold.brackets):
        for other in unused.get((start, end), ()):
            if not parameters.labeled or are_equal(label, other, parameters.eq_label):
                unused[start, end].remove(other)
                matched.append(label)
                break
    return matched


def _crossing(gold: _Parse, test: _Parse) -> int:
    spans = {(start, end) for _, start, end in gold.brackets}
    return sum(
        any(left < start < right < end or start < left < end < right for left, right in spans)
        for _, start, end in test.brackets
        if (start, end) not in spans
    )


def _too_many_errors(gold: _Parse, test: _Parse, parameters: Parameters) -> InputError:
    found, expected = (" ".join(parse.words)[:200] for parse in (test, gold))
    return test.origin.error(
        f"more than MAX_ERROR ({parameters.max_error}) trees have other words than the gold, once "
        f'each loses the tags in DELETE_LABEL: this has "{found}" and the gold "{expected}"'
    )


def _summary(section: str, table: np.ndarray, failures: list[str]) -> EvalbSummary:
    _, _, matched, gold, predicted, crossing, words, tagged = table.T
    totals = np.array([matched.sum(), gold.sum(), predicted.sum()], float)
    is_complete = (matched == gold) & (gold == predicted)
    per_sentence = [100 * is_complete, crossing, 100 * (crossing == 0), 100 * (crossing <= 2)]
    return EvalbSummary._make(
        [
            section,
            len(table) + len(failures),
            failures.count(_ERROR),
            failures.count(_SKIP),
            len(table),
            *measures_from_totals("evalb", totals).tolist(),
            *ratio(np.sum(per_sentence, axis=1), len(table)).tolist(),
            100 * ratio(tagged.sum(), words.sum()).item(),
        ]
    )
