import lzma
import re

import nltk
import pytest

from jaxgram import InputError, read_corpus
from jaxgram.corpus.brackets import MAX_NESTING


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        ("( (S (NP (-NONE- *)) (VP (V go))) )", "(S (VP (V go)))"),
        ("( (CODE <TURN>) (S (V go) (SU /-)))", "(S (V go))"),
        ("(S (SU zij) (EDITED (V g-)) (SYM *))", "(S (SU zij) (EDITED (V g-)) (SYM *))"),
        ("(S (NP-SBJ *PRO*-1) (V go))", "(S (V go))"),
        ("( (IP (NP *pro*) (VB 行く)) (ID 1_a))", "(IP (VB 行く))"),
        ("( (A a) (B b))", "(ROOT (A a) (B b))"),
        ("(S (A a) ( (S (B b))))", "(S (A a) (S (B b)))"),
        ("(S (A a) ( (B b) (C c)))", "(S (A a) (X (B b) (C c)))"),
        ("(S (NP the dog) barks)", "(S (NP (X the) (X dog)) (X barks))"),
        ("(S\n(A\na\n)\n)", "(S (A a))"),
        ("(NN 5\u00a0kg)", "(NN 5-U00A0-kg)"),
    ],
)
def test_markup_is_not_words(read, written, clean):
    (sentence,) = read(written, "a.mrg")
    assert str(sentence.tree) == clean
    assert (sentence.words, sentence.tags) == (sentence.tree.words, sentence.tree.tags)


def test_the_written_tree_keeps_its_markup(read):
    written = "( (S (NP (-NONE- *)) (V go)))"
    assert str(read(f"(A a)\n{written}\n(B b)", "a.mrg")[1].written_tree) == written


def test_wordless_trees_are_counted_and_lines_are_known(read):
    corpus = read("\n(A\n a)\n( (CODE x))\n(())\n\n(B b) (C c)", "a.mrg")
    assert [sentence.line for sentence in corpus] == [2, 7, 7]
    assert corpus.wordless == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("( (A a))\n( (S (B b)\n (C c))\n( (A a))\n", r"line 2: this tree lacks 1 closing"),
        ("(A a)\n(S (B b)\n))\n\n(A a)", r"line 3: '\)' stands outside"),
        ("(A a)\nstray\nwords\n(A a)", "line 2: 'stray' stands outside"),
        ("\nplain text", "line 2: 'plain' stands outside any tree.*--format"),
        ("(S (A a)\n (B))", r"line 2: \(B\) has a label but no word"),
        ("(A a)\n" + "(S " * 5000, f"line 2: .*limit of {MAX_NESTING}"),
    ],
    ids=range(6),
)
def test_malformed_trees_name_file_and_line(read, text, message):
    with pytest.raises(InputError, match=f"a.mrg, {message}"):
        read(text, "a.mrg")


def words_by_nltk(path):
    text = lzma.decompress(path.read_bytes()).decode()
    token = r"[^ \t\r\n()]+"
    for tree in nltk.Tree.fromstring(f"(FILE {text})", node_pattern=token, leaf_pattern=token):
        words = [
            word.replace("-LRB-", "(").replace("-RRB-", ")")
            for word, tag in tree.pos()
            if tag not in ("-NONE-", "CODE", "SU", "ID")
            and not (path.parent.name == "keyaki" and word.startswith("*"))
            and not re.fullmatch(r"\*PRO\*-\d", word)
        ]
        if words:
            yield tuple(words)


@pytest.mark.parametrize("name", ["masc", "craft", "keyaki"])
def test_real_treebanks_have_the_words_that_nltk_finds(shared_data, name):
    paths = sorted((shared_data / "ptb" / name).glob("*.xz"))
    for path in paths[::12] + [path for path in paths if path.name.startswith("VOL15_3")]:
        assert [sentence.words for sentence in read_corpus(path)] == list(words_by_nltk(path))
