"""Grammars in NLTK's PCFG notation, and as NLTK's objects."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxgram.corpus.escape import escape_for_double_quotes, escape_for_text, unescape
from jaxgram.corpus.vocabulary import Vocabulary, numbered
from jaxgram.errors import InputError
from jaxgram.pcfg.grammar import MAX_CATEGORIES, Grammar

_NAME = r"[\w/](?:[\w/^<>]|-(?!>))*"
_LEFT_SIDE = re.compile(rf"({_NAME})\s*->")
_PIECE = re.compile(rf"""\s*(?:({_NAME})|('[^']+'|"[^"]+")|\[([^\]]*)\]|(\||#.*|$)|(.+))""")
_SHAPES = "A -> B C, A -> 'word', or a start symbol that is on no right side -> A"
# Decimals would need too many zeros for less than this.
_LEAST_LOG_PROB = -700


class Rule(NamedTuple):
    parent: str
    categories: tuple[str, ...]
    words: tuple[str, ...]
    probability: float
    line: int | None = None


def read_grammar(text: str, source: str = "the grammar") -> Grammar:
    """Weights are taken as written, whatever they sum to."""
    start, rules = None, list[Rule]()
    for number, line in _logical_lines(text):
        if line.startswith("%"):
            if not (directive := re.fullmatch(rf"%\s*start\s+({_NAME})", line)):
                raise InputError(source, number, "the only directive is %start CATEGORY")
            start = directive[1]
        else:
            rules += _read_rules(line, source, number)
    return _assemble(rules, start, source)


def write_grammar(grammar: Grammar) -> Iterator[str]:
    """Lines that `read_grammar` and `nltk.PCFG.fromstring` read."""
    quoted = {word: _quote(word) for word in grammar.vocabulary.words}
    yield "# This file is taken as written: no lower-casing, no fallback for unknown words."
    if grammar.vocabulary.drop_punct:
        yield "# The grammar was learned without punctuation."
    if grammar.depth:
        yield f"# The grammar was learned under a depth bound of {grammar.depth}, which is lost."
    yield f"%start {_start_symbol(grammar)}"
    for parent, categories, words, probability, _ in _rules_of(grammar):
        decimal = np.format_float_positional(probability, 7, fractional=False, trim="0")
        yield f"{parent} -> {quoted[words[0]] if words else ' '.join(categories)} [{decimal}]"


def to_nltk(grammar: Grammar) -> Any:
    import nltk

    name = nltk.Nonterminal
    productions = [
        nltk.ProbabilisticProduction(name(parent), [*map(name, categories), *words], prob=weight)
        for parent, categories, words, weight, _ in _rules_of(grammar)
    ]
    return nltk.PCFG(name(_start_symbol(grammar)), productions)


def from_nltk(grammar: Any) -> Grammar:
    rules = [
        Rule(
            str(rule.lhs()),
            tuple(str(child) for child in rule.rhs() if not isinstance(child, str)),
            tuple(child for child in rule.rhs() if isinstance(child, str)),
            rule.prob(),
        )
        for rule in grammar.productions()
    ]
    return _assemble(rules, str(grammar.start()), "the grammar")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without blanks and comments. A backslash at the end joins a line to the next."""
    pending = ""
    for number, line in enumerate([*text.split("\n"), None], 1):
        if line is not None and line.strip()[:1] in ("", "#"):
            continue
        pending += (line or "").strip()
        if pending.endswith("\\"):
            pending = pending[:-1] + " "
        elif pending:
            yield number, pending
            pending = ""


def _read_rules(line: str, source: str, number: int) -> Iterator[Rule]:
    if not (left := _LEFT_SIDE.match(line)):
        raise InputError(source, number, f"expected a rule like S -> NP VP [1.0], not {line[:60]}")
    categories: list[str] = []
    words: list[str] = []
    probability = None
    for piece in _PIECE.finditer(line, left.end()):
        name, word, weight, end, junk = piece.groups()
        if junk or (end is None and probability is not None):
            raise InputError(source, number, f"cannot read {line[piece.start() :].strip()[:60]}")
        if name:
            categories.append(name)
        elif word:
            words.append(unescape(word[1:-1]))
        elif weight is not None:
            probability = _probability(weight, source, number)
        elif probability is None:
            raise InputError(source, number, "each rule ends in its probability, as in [0.5]")
        else:
            yield Rule(left[1], tuple(categories), tuple(words), probability, number)
            if end != "|":
                return
            categories, words, probability = [], [], None


def _probability(text: str, source: str, number: int) -> float:
    try:
        if 0 <= (probability := float(text)) < math.inf:
            return probability
    except ValueError:
        pass
    raise InputError(source, number, f"[{text[:30]}] is not a probability")


def _assemble(rules: list[Rule], start: str | None, source: str) -> Grammar:
    if not any(rule.words for rule in rules):
        raise InputError(source, None, "no rule has a word; write words in quotes")
    start = start or rules[0].parent
    _check_shapes(rules, start, source)
    unary = [rule for rule in rules if len(rule.categories) == 1]
    proper = [rule for rule in rules if len(rule.categories) != 1]
    names = numbered([r.parent for r in proper] + [name for r in rules for name in r.categories])
    if len(names) > MAX_CATEGORIES:
        raise InputError(source, None, f"{len(names):,} categories; the limit is {MAX_CATEGORIES}")
    words = numbered(word for rule in proper for word in rule.words)
    size = len(names)
    root, binary, lexical = np.zeros(size), np.zeros((size,) * 3), np.zeros((size, len(words)))
    for parent, categories, terminals, probability, _ in proper:
        if terminals:
            lexical[names[parent], words[terminals[0]]] = probability
        else:
            binary[names[parent], names[categories[0]], names[categories[1]]] = probability
    for rule in unary:
        root[names[rule.categories[0]]] = rule.probability
    if (own := names.get(start)) is not None:
        # What unary rules leave to the start's other rules moves to the root, so both sum to one.
        root[own] = (binary[own].sum() + lexical[own].sum() if unary else 0) or 1
        binary[own] /= root[own]
        lexical[own] /= root[own]
    with np.errstate(divide="ignore"):
        weights: Any = [np.log(table).astype(np.float32) for table in (root, binary, lexical)]
    return Grammar(weights[0], weights[1], weights[2], Vocabulary(tuple(words)), tuple(names))


def _check_shapes(rules: list[Rule], start: str, source: str) -> None:
    if all(rule.parent != start for rule in rules):
        raise InputError(source, None, f"the start symbol {start} has no rules")
    is_start_a_child = any(start in rule.categories for rule in rules)
    seen: set[tuple] = set()
    for rule in rules:
        shape = len(rule.categories), len(rule.words)
        is_root = shape == (1, 0) and rule.parent == start and not is_start_a_child
        if not is_root and shape not in ((2, 0), (0, 1)):
            cause = f"{_show(rule)} is not in Chomsky normal form; rules are {_SHAPES}"
            raise InputError(source, rule.line, cause)
        if rule[:3] in seen:
            raise InputError(source, rule.line, f"{_show(rule)} stands twice")
        seen.add(rule[:3])


def _show(rule: Rule) -> str:
    return " ".join([rule.parent, "->", *rule.categories, *map(_quote, rule.words)])[:80]


def _quote(word: str) -> str:
    return f'"{escape_for_double_quotes(word)}"' if "'" in word else f"'{escape_for_text(word)}'"


def _start_symbol(grammar: Grammar) -> str:
    start = "ROOT"
    while start in grammar.labels:
        start += "_"
    return start


def _rules_of(grammar: Grammar) -> Iterator[Rule]:
    labels, words = grammar.labels, grammar.vocabulary.words

    def entries(log_weights: Any, rule: Callable[..., Rule]) -> Iterator[Rule]:
        table = np.asarray(log_weights, np.float64)
        kept = np.nonzero(table > _LEAST_LOG_PROB)
        return map(rule, np.exp(table[kept]).tolist(), *(axis.tolist() for axis in kept))

    start = _start_symbol(grammar)
    yield from entries(grammar.root, lambda p, a: Rule(start, (labels[a],), (), p))
    yield from entries(
        grammar.binary, lambda p, a, b, c: Rule(labels[a], (labels[b], labels[c]), (), p)
    )
    yield from entries(grammar.lexical, lambda p, a, w: Rule(labels[a], (), (words[w],), p))
