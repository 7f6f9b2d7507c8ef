"""Penn-style bracketed trees."""

import re
from collections.abc import Iterator

from jaxgram.corpus.escape import unescape
from jaxgram.corpus.sentence import Sentence
from jaxgram.corpus.tree import UNLABELLED, Tree
from jaxgram.errors import InputError

MAX_NESTING = 1000

# ASCII spaces only: some treebanks have Unicode spaces inside words.
_TOKEN = re.compile(r"[()]|[^\s()]+", re.ASCII)
_NOT_WORDS = frozenset({"-NONE-", "CODE", "SU"})
_INDEXED_TRACE = re.compile(r"\*[A-Z]+\*-\d+")


def read_brackets(text: str, source: str) -> Iterator[Sentence]:
    for line, written in _written_trees(text, source):
        tree = _without_markup(written)
        leaves = tree.preterminals() if tree else []
        words = tuple(leaf.children[0] for leaf in leaves)
        tags = tuple(leaf.label for leaf in leaves)
        yield Sentence(words, tags, tree, source=source, line=line, written_tree=written)


def _written_trees(text: str, source: str) -> Iterator[tuple[int, Tree]]:
    """Each top-level tree as it stands, with the line on which it starts."""
    labels: list[str] = []
    children: list[list[Tree | str]] = []
    first_line, wants_label = 0, False
    for number, line in enumerate(text.split("\n"), 1):
        for token in _TOKEN.findall(line):
            if token == "(":
                if not labels:
                    first_line = number
                elif len(labels) == MAX_NESTING:
                    cause = f"brackets nest deeper than the limit of {MAX_NESTING}"
                    raise InputError(source, first_line, f"{cause}; is a ')' missing?")
                labels.append("")
                children.append([])
            elif not labels:
                cause = f"{token[:40]!r} stands outside any tree"
                raise InputError(source, number, f"{cause}; is a '(' missing, or --format wrong?")
            elif token == ")":
                node = Tree(labels.pop(), children.pop())
                if node.label and not node.children:
                    raise InputError(source, number, f"({node.label[:40]}) has a label but no word")
                if labels:
                    children[-1].append(node)
                else:
                    yield first_line, node
            elif wants_label:
                labels[-1] = token
            else:
                children[-1].append(unescape(token))
            wants_label = token == "("
    if labels:
        raise InputError(source, first_line, f"this tree lacks {len(labels)} closing ')'")


def _without_markup(written: Tree) -> Tree | None:
    """The tree less its traces, editorial codes, identifier and unlabelled wrapper."""
    top = written.children
    # Treebanks with an ID node (Keyaki and its kin) mark null elements by a star alone.
    has_id = not written.label and any(node.label == "ID" for node in top)
    if has_id:
        top = tuple(node for node in top if node.label != "ID")

    def prune(node: Tree, subtrees: list[Tree | None]) -> Tree | None:
        if node.label in _NOT_WORDS:
            return None
        if node.is_preterminal:
            word = node.children[0]
            untagged_trace = node.label.startswith("NP") and _INDEXED_TRACE.fullmatch(word)
            return None if word[0] == "*" and (has_id or untagged_trace) else node
        kept = [subtree for subtree in subtrees if subtree is not None]
        if not node.label and len(kept) == 1:
            return kept[0]
        return Tree(node.label or UNLABELLED, kept) if kept else None

    tree = Tree(written.label or "ROOT", top).fold(prune)
    return tree.children[0] if tree and not written.label and len(tree.children) == 1 else tree
