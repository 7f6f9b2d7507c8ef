"""CoNLL-U, and the conversion of its dependencies to constituents."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_id_value, parse_int_value

from jaxgram.corpus.sentence import Sentence
from jaxgram.corpus.tree import UNLABELLED, Tree, unchecked_tree
from jaxgram.errors import InputError

# Line number, word, tag, head and relation.
_Row = tuple[int, str, str, int | None, str]

_RUN_OF_SPACE = re.compile(r"[ \t]{2,}")
_parse_id = lru_cache(maxsize=4096)(parse_id_value)
_parse_head = lru_cache(maxsize=4096)(parse_int_value)


def read_conllu(text: str, source: str) -> Iterator[Sentence]:
    # A sentence ends where word 1 follows a blank line, so stray blank lines do no harm.
    rows: list[_Row] = []
    after_blank = True
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            after_blank = True
            continue
        if line[0] == "#":
            continue
        columns = line.split("\t")
        if len(columns) != len(DEFAULT_FIELDS) or " " in line or "" in columns:
            columns = _untidy_columns(line, source, number)
        identifier, word, _, tag, _, _, head, relation, _, _ = columns
        try:
            position = _parse_id(identifier)
            if isinstance(position, tuple):  # A range or an empty node is not a word.
                continue
            row = (number, word, tag, _parse_head(head), relation)
        except (ParseException, ValueError):
            cause = f"ID and HEAD must be word numbers, not {identifier[:20]!r} and {head[:20]!r}"
            raise InputError(source, number, cause) from None
        if after_blank and position == 1 and rows:
            yield _sentence(rows, source)
            rows = []
        rows.append(row)
        if position != len(rows):
            cause = f"word {identifier} stands where word {len(rows)} should"
            raise InputError(source, number, cause)
        after_blank = False
    if rows:
        yield _sentence(rows, source)


def _untidy_columns(line: str, source: str, number: int) -> list[str]:
    line = _RUN_OF_SPACE.sub(lambda run: "\t" if "\t" in run[0] else " ", line)
    columns = line.split("\t" if "\t" in line else " ")
    if len(columns) != len(DEFAULT_FIELDS):
        cause = f"a CoNLL-U row has 10 columns, none of them empty, but this has {len(columns)}"
        raise InputError(source, number, cause)
    return columns


def _sentence(rows: list[_Row], source: str) -> Sentence:
    lines, words, tags, heads, relations = zip(*rows, strict=True)
    known_tags = None if tags.count("_") == len(tags) else tags
    if heads.count(None) == len(heads):
        return Sentence(words, known_tags, source=source, line=lines[0])
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        if head is None:
            raise InputError(source, lines[word - 1], f"word {word} has no head, but others do")
        if not 0 <= head <= len(rows):
            cause = f"word {word} has head {head}, but the sentence has {len(rows)} words"
            raise InputError(source, lines[word - 1], cause)
        dependents[head].append(word)
    top_down = dependents[0].copy()
    for word in top_down:
        top_down += dependents[word]
    if len(top_down) < len(rows):
        word = min(set(range(1, len(rows) + 1)).difference(top_down))
        raise InputError(source, lines[word - 1], f"the heads above word {word} form a cycle")
    if len(dependents[0]) > 1:
        word = dependents[0][1]
        raise InputError(source, lines[word - 1], f"word {word} is a second root")
    tree = _constituents(words, known_tags or (UNLABELLED,) * len(words), dependents, top_down)
    return Sentence(words, known_tags, tree, heads, relations, source, lines[0])


def _constituents(
    words: Sequence[str], tags: Sequence[str], dependents: list[list[int]], top_down: list[int]
) -> Tree | None:
    """One flat constituent per word with dependents, or None if some subtree has a gap."""
    nodes = dict(enumerate(map(unchecked_tree, tags, zip(words)), 1))
    first = list(range(len(words) + 1))
    last = first.copy()
    for word in filter(dependents.__getitem__, reversed(top_down)):
        parts = sorted([word, *dependents[word]])
        end = first[parts[0]] - 1
        for part in parts:
            if first[part] != end + 1:
                return None
            end = last[part]
        first[word], last[word] = first[parts[0]], end
        nodes[word] = unchecked_tree(f"{tags[word - 1]}P", tuple(map(nodes.__getitem__, parts)))
    return nodes[top_down[0]]
