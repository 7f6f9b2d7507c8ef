"""CoNLL-U, and the conversion of its dependencies to constituents."""

import re
from collections.abc import Iterator, Sequence

from conllu import Token
from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_id_value, parse_int_value, parse_line

from jaxgram.corpus.sentence import Sentence
from jaxgram.corpus.tree import UNLABELLED, Tree
from jaxgram.errors import InputError

_FIELDS = DEFAULT_FIELDS[: DEFAULT_FIELDS.index("deprel") + 1]
_PARSERS = dict.fromkeys(_FIELDS, list.__getitem__) | {
    "id": lambda columns, index: parse_id_value(columns[index]),
    "head": lambda columns, index: parse_int_value(columns[index]),
}
_RUN_OF_SPACE = re.compile(r"[ \t]{2,}")


def read_conllu(text: str, source: str) -> Iterator[Sentence]:
    # A sentence ends where word 1 follows a blank line, so stray blank lines do no harm.
    rows: list[tuple[int, Token]] = []
    after_blank = True
    text = _RUN_OF_SPACE.sub(lambda run: "\t" if "\t" in run[0] else " ", text)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            after_blank = True
        elif line[0] != "#":
            token = _read_row(line, source, number)
            if isinstance(token["id"], tuple):  # A range or an empty node is not a word.
                continue
            if token["id"] == 1 and after_blank and rows:
                yield _sentence(rows, source)
                rows = []
            if token["id"] != len(rows) + 1:
                cause = f"word {token['id']} stands where word {len(rows) + 1} should"
                raise InputError(source, number, cause)
            rows.append((number, token))
            after_blank = False
    if rows:
        yield _sentence(rows, source)


def _read_row(line: str, source: str, number: int) -> Token:
    if "\t" not in line:
        line = line.replace(" ", "\t")
    columns = line.count("\t") + 1
    if columns != len(DEFAULT_FIELDS):
        cause = f"a CoNLL-U row has 10 columns, none of them empty, but this has {columns}"
        raise InputError(source, number, cause)
    try:
        return parse_line(line, _FIELDS, _PARSERS)
    except ParseException as error:
        raise InputError(source, number, str(error)) from None


def _sentence(rows: list[tuple[int, Token]], source: str) -> Sentence:
    words, tags, heads, relations = (
        tuple(token[field] for _, token in rows) for field in ("form", "upos", "head", "deprel")
    )
    known_tags = None if set(tags) == {"_"} else tags
    first_line = rows[0][0]
    if set(heads) == {None}:
        return Sentence(words, known_tags, source=source, line=first_line)
    for word, ((number, _), head) in enumerate(zip(rows, heads, strict=True), 1):
        if head is None:
            raise InputError(source, number, f"word {word} has no head, but other words do")
        if not 0 <= head <= len(rows):
            cause = f"word {word} has head {head}, but the sentence has {len(rows)} words"
            raise InputError(source, number, cause)
    order = _top_down(heads)
    if len(order) < len(rows):
        word = min(set(range(1, len(rows) + 1)).difference(order))
        raise InputError(source, rows[word - 1][0], f"the heads above word {word} form a cycle")
    if heads.count(0) > 1:
        word = heads.index(0, heads.index(0) + 1) + 1
        raise InputError(source, rows[word - 1][0], f"word {word} is a second root")
    tree = _constituents(words, known_tags or (UNLABELLED,) * len(words), heads, order)
    return Sentence(words, known_tags, tree, heads, relations, source, first_line)


def _top_down(heads: Sequence[int]) -> list[int]:
    """The words that the root reaches, heads before their dependents."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        dependents[head].append(word)
    order = dependents[0]
    for word in order:
        order += dependents[word]
    return order


def _constituents(
    words: Sequence[str], tags: Sequence[str], heads: Sequence[int], top_down: list[int]
) -> Tree | None:
    """One flat constituent per word with dependents, or None if some subtree has a gap."""
    first = list(range(len(words) + 1))
    last = first.copy()
    size = [1] * len(first)
    brackets = []
    for word in reversed(top_down):
        if last[word] - first[word] + 1 != size[word]:
            return None
        if size[word] > 1:
            brackets.append((f"{tags[word - 1]}P", first[word] - 1, last[word]))
        head = heads[word - 1]
        first[head], last[head] = min(first[head], first[word]), max(last[head], last[word])
        size[head] += size[word]
    return Tree.from_brackets(words, tags, brackets)
