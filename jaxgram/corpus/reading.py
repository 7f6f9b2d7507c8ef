"""From files, folders or Python lists to a corpus."""

import gc
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

from jaxgram.corpus.brackets import read_brackets
from jaxgram.corpus.dependencies import read_conllu
from jaxgram.corpus.files import DECOMPRESSORS, PathLike, read_text, source_name
from jaxgram.corpus.sentence import Corpus, Sentence
from jaxgram.corpus.text import read_tokenised
from jaxgram.corpus.tree import Tree
from jaxgram.errors import InputError, JaxgramError, check_choice

CorpusLike = PathLike | Iterable[PathLike | Sentence | Tree | Iterable[str]]

_READERS = {"text": read_tokenised, "conllu": read_conllu, "brackets": read_brackets}
_BRACKET_SUFFIXES = (".mrg", ".ptb", ".tree", ".trees", ".linetrees", ".psd", ".gld", ".tst")
_FORMAT_OF_SUFFIX = {".conllu": "conllu"} | dict.fromkeys(_BRACKET_SUFFIXES, "brackets")
_CONLLU_ROW = re.compile(r"^ *1(?:[ \t]*\t[^\t\n]+){5}[ \t]*\t *(?:\d+|_) *\t", re.MULTILINE)
_PRETERMINAL = re.compile(r"\([^\s()]+\s+[^\s()]+\)")


def read_corpus(
    inputs: CorpusLike, *, format: str | None = None, encoding: str = "utf-8"
) -> Corpus:
    """Read a file or folder, a list of them, or a list of token lists or trees.

    `format` is `text`, `conllu` or `brackets`. Without it, each file's suffix decides.

    >>> read_corpus([["dogs", "bark"], ["cats", "purr", "softly"]])
    <Corpus: 2 sentences, 5 words, 0 trees>
    """
    if isinstance(inputs, Corpus) and inputs:
        return inputs
    sentences = read_sentences(inputs, format=format, encoding=encoding)
    kept = tuple(sentence for sentence in sentences if sentence.words)
    return Corpus(kept, wordless=len(sentences) - len(kept))


def read_sentences(
    inputs: CorpusLike,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    default_format: str | None = None,
) -> list[Sentence]:
    """As `read_corpus`, but wordless sentences keep their places.

    `default_format` is for files whose suffix says nothing.
    """
    if format is not None:
        check_choice("--format", format, tuple(_READERS))
    items = list(inputs) if _is_collection(inputs) else [inputs]
    sentences: list[Sentence] = []
    with paused_collector():
        for number, item in enumerate(items, 1):
            if isinstance(item, str | os.PathLike):
                for path in _files(item):
                    chosen = format or format_by_suffix(path) or default_format
                    sentences += _read_file(path, chosen, encoding)
            else:
                sentences.append(_as_sentence(item, f"sentence {number}"))
    if not any(sentences):
        names = [source_name(item) for item in items if isinstance(item, str | os.PathLike)]
        raise InputError(", ".join(names) or "the input", None, "no sentences")
    return sentences


@contextmanager
def paused_collector() -> Iterator[None]:
    """Trees hold no cycles, and searching millions of new nodes for them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_collection(inputs: object) -> TypeGuard[Iterable[Any]]:
    is_one = isinstance(inputs, str | Sentence) or hasattr(inputs, "label")
    return isinstance(inputs, Iterable) and not is_one


def _as_sentence(item: Any, source: str) -> Sentence:
    if isinstance(item, Sentence):
        return item
    if isinstance(item, Tree):
        return Sentence(item.words, item.tags, item, source=source)
    if hasattr(item, "label"):  # NLTK's trees still hold their treebank's traces.
        (sentence,) = read_brackets(str(Tree.from_nltk(item)), source)
        return replace(sentence, line=None)
    words = tuple(item) if isinstance(item, Iterable) else (item,)
    for word in words:
        if not isinstance(word, str) or not word:
            raise InputError(source, None, f"words must be non-empty strings, not {word!r}")
    return Sentence(words, source=source)


def format_by_suffix(path: PathLike) -> str | None:
    name = Path(os.fspath(path).lower())
    return _FORMAT_OF_SUFFIX.get(
        Path(name.stem).suffix if name.suffix in DECOMPRESSORS else name.suffix
    )


def _files(path: PathLike) -> list[PathLike]:
    if isinstance(path, str) and len(path.split()) > 1 and not os.path.exists(path):  # noqa: PTH110
        hint = "no such file; from Python, give each sentence as a list of words"
        raise JaxgramError(f"{path[:200]}: {hint}")
    if path == "-" or not Path(path).is_dir():
        return [path]
    files: list[PathLike] = [
        file
        for file in sorted(Path(path).rglob("*"))
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.name.upper().startswith(("LICENSE", "README"))
    ]
    return list(filter(format_by_suffix, files)) or files


def _read_file(path: PathLike, format: str | None, encoding: str) -> Iterator[Sentence]:
    text, source = read_text(path, encoding), source_name(path)
    if format is None and (likely := _treebank_format(text.lstrip()[:20_000])):
        cause = f"this looks like a treebank; say --format {likely}, or --format text if it is not"
        raise InputError(source, None, cause)
    return _READERS[format or "text"](text, source)


def _treebank_format(opening: str) -> str | None:
    """Catches a treebank with the wrong suffix, whose markup would pass for words."""
    if _CONLLU_ROW.search(opening):
        return "conllu"
    is_nested = re.search(r"\)\s*\)", opening)
    is_tagged = 6 * len(_PRETERMINAL.findall(opening)) >= len(opening.split())
    return "brackets" if opening.startswith("(") and is_nested and is_tagged else None
