"""Penn-style bracketed trees."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from jaxgram.corpus.escape import unescape
from jaxgram.corpus.sentence import Sentence
from jaxgram.corpus.tree import UNLABELLED, Tree, unchecked_tree
from jaxgram.errors import InputError

MAX_NESTING = 1000

# ASCII spaces only: some treebanks have Unicode spaces inside words.
_TOKEN = re.compile(r"\)|[^\s)]+", re.ASCII)
_INDEXED_TRACE = re.compile(r"\*[A-Z]+\*-\d+")
_WRAPPER = re.compile(r"\s*\(\s*\(")
_CLOSING_ID = re.compile(r"\(ID\s[^()]*\)\s*\)")


def read_brackets(text: str, source: str) -> Iterator[Sentence]:
    """Every top-level tree, wordless ones too, less its traces, codes and unlabelled wrapper."""
    has_ids = _WRAPPER.match(text) and _CLOSING_ID.search(text)
    return _read(text, source, _is_markup_beside_ids if has_ids else _is_markup)


def read_as_written(text: str) -> Tree:
    """One well-formed tree, with nothing taken out."""
    (sentence,) = _read(text, "the tree", None)
    return sentence.tree or Tree("", ())


def _is_markup(tag: str, word: str) -> bool:
    if tag == "SU":  # Transcribers of speech end an utterance with a slash.
        return word.strip("-") == "/"
    is_untagged_trace = word[0] == "*" and tag.startswith("NP") and _INDEXED_TRACE.fullmatch(word)
    return tag in ("-NONE-", "CODE") or bool(is_untagged_trace)


def _is_markup_beside_ids(tag: str, word: str) -> bool:
    """Treebanks with ID nodes (Keyaki and its kin) mark null elements by a star alone."""
    return tag == "ID" or word[0] == "*" or _is_markup(tag, word)


def _read(
    text: str, source: str, is_markup: Callable[[str, str], bool] | None
) -> Iterator[Sentence]:
    # The stretches between opening brackets repeat so often that each is analysed only once.
    @cache
    def analyse(stretch: str) -> tuple[str, str | None, list[str], int]:
        """Its label; its word if a preterminal, empty for markup; other tokens; line breaks."""
        tokens = _TOKEN.findall(stretch)
        label = tokens.pop(0) if tokens and tokens[0] != ")" else ""
        word = None
        if label and tokens[:1] == [")"]:
            raise InputError(source, line, f"({label[:40]}) has a label but no word")
        if label and tokens[1:2] == [")"]:
            word = "" if is_markup and is_markup(label, tokens[0]) else unescape(tokens[0])
            del tokens[:2]
        return label, word, tokens, stretch.count("\n")

    before, *stretches = text.split("(")
    if stray := _TOKEN.search(before):
        raise _outside(stray, source, 1)
    line = first_line = 1 + before.count("\n")
    first = 0
    open_nodes: list[tuple[str, list[Tree]]] = []
    siblings: list[Tree] = []
    words: list[str] = []
    tags: list[str] = []
    for index, stretch in enumerate(stretches):
        label, word, tokens, line_breaks = analyse(stretch)
        if word:
            siblings.append(unchecked_tree(label, (word,)))
            words.append(word)
            tags.append(label)
        elif word is None:
            open_nodes.append((label, siblings))
            siblings = []
            if len(open_nodes) > MAX_NESTING:
                cause = f"brackets nest deeper than the limit of {MAX_NESTING}"
                raise InputError(source, first_line, f"{cause}; is a ')' missing?")
        for place, token in enumerate(tokens, -len(tokens)):
            if not open_nodes:
                stray = list(_TOKEN.finditer(stretch))[place]
                raise _outside(stray, source, line)
            if token != ")":
                words.append(unescape(token))
                tags.append(UNLABELLED)
                siblings.append(unchecked_tree(UNLABELLED, (words[-1],)))
                continue
            children = siblings
            label, siblings = open_nodes.pop()
            if children and (label or not is_markup):
                siblings.append(unchecked_tree(label, tuple(children)))
            elif len(children) > 1:
                siblings.append(Tree(UNLABELLED if open_nodes else "ROOT", children))
            else:
                siblings += children
        line += line_breaks
        if not open_nodes:
            tree = siblings[0] if siblings else None
            written = "(" + "(".join(stretches[first : index + 1])
            yield Sentence(tuple(words), tuple(tags), tree, None, None, source, first_line, written)
            first, first_line, siblings, words, tags = index + 1, line, [], [], []
    if open_nodes:
        raise InputError(source, first_line, f"this tree lacks {len(open_nodes)} closing ')'")


def _outside(token: re.Match[str], source: str, first_line: int) -> InputError:
    cause = f"{token[0][:40]!r} stands outside any tree; is a '(' missing, or --format wrong?"
    return InputError(source, first_line + token.string.count("\n", 0, token.start()), cause)
