"""Trees and tokens survive being written, drawn, converted and read back."""

from xml.etree import ElementTree

import nltk
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jaxgram import InputError, JaxgramError, Tree, convert, draw_tree
from jaxgram.corpus import escape

AWKWARD = ["f(x)", ":)", '"it\'s"', "\\", "New York", "-LRB-", "-LRB(", "#", "*", "<script>"]
PIECES = ["-", "LRB", "RRB", "SP", "U002D", "(", ")", " ", "\n", "\u00a0", "\ufeff", '"', "a"]
tokens = (
    st.sampled_from(AWKWARD)
    | st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
    | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1)
)
labels = st.sampled_from(["S", "NP-SBJ", "-LRB-", "7", ","])
trees = st.recursive(
    st.builds(Tree, labels, st.tuples(tokens)),
    lambda subtrees: st.builds(Tree, labels, st.lists(subtrees, min_size=1, max_size=3)),
    max_leaves=8,
)


def drawn(tree):
    """The labels and the words of a drawing, each as (text, x)."""
    groups = ElementTree.fromstring(draw_tree(tree)).findall("{*}g")
    return [[(text.text, float(text.get("x"))) for text in group] for group in groups]


@given(tokens)
def test_every_escape_is_reversible(token):
    for write in (escape.escape_for_text, escape.escape_for_tree, escape.escape_for_double_quotes):
        assert write(token).split() == [write(token)]
        assert escape.unescape(write(token)) == token


@given(st.lists(st.lists(tokens, min_size=1, max_size=4), min_size=1, max_size=3))
@example([AWKWARD])
def test_text_reads_back(read, sentences):
    corpus = read(str(convert(sentences, to="text")), "a.txt", format="text")
    assert [list(sentence) for sentence in corpus] == sentences


@given(st.lists(trees, min_size=1, max_size=3))
@example([Tree("S", AWKWARD)])
def test_trees_read_back(read, forest):
    corpus = read(str(convert(forest, to="brackets")), "a.mrg")
    assert [sentence.tree.to_nltk() for sentence in corpus] == [tree.to_nltk() for tree in forest]


@given(trees)
@example(Tree("S", AWKWARD))
def test_nltk_reads_the_same_shape(tree):
    theirs = nltk.Tree.fromstring(str(tree))
    assert tuple(map(escape.unescape, theirs.leaves())) == tree.words
    assert theirs.treepositions() == tree.to_nltk().treepositions()
    assert Tree.from_nltk(tree.to_nltk()) == tree
    assert Tree.from_brackets(tree.words, tree.tags, tree.brackets()) == tree


@given(st.text("() \nab", max_size=14))
def test_any_brackets_are_read_or_refused_in_one_line(read, text):
    try:
        corpus = read(text, "a.mrg")
    except InputError as error:
        assert "a.mrg" in str(error) and "\n" not in str(error)
    else:
        theirs = nltk.Tree.fromstring(f"(FILE {text})")
        assert [word for sentence in corpus for word in sentence] == theirs.leaves()


def test_convert_counts_what_it_leaves_out(read, tmp_path):
    rows = [f"{i}\tw\t_\tX\t_\t_\t{head}\t_\t_\t_\n" for i, head in enumerate([3, 0, 2], 1)]
    corpus = read("".join(rows) + "\n1\tNew York\t_\tPROPN\t_\t_\t0\t_\t_\t_", "a.conllu")
    assert convert(corpus, to="text").lines == ["w w w", "New-SP-York"]
    converted = convert(corpus, to="brackets")
    assert converted.skip_reasons == {"non-projective": 1}
    converted.save(tmp_path / "gold.mrg")
    assert (tmp_path / "gold.mrg").read_text() == "(PROPN New-SP-York)\n"
    with pytest.raises(JaxgramError, match="sentence 1: this sentence has no tree"):
        convert([["raw"]], to="brackets")


def test_a_deep_tree_needs_no_recursion():
    tree = Tree("X", ["w"])
    for _ in range(2000):
        tree = Tree("X", [Tree("X", ["w"]), tree])
    assert str(tree).count("w") == len(drawn(tree)[1]) == 2001


@given(trees)
def test_a_drawing_is_xml_with_every_node(tree):
    shown_labels, shown_words = drawn(tree)
    assert [label for label, _ in shown_labels] == [node.label for node in tree.bottom_up()]
    assert [len(word) for word, _ in shown_words] == list(map(len, tree.words))


def test_markup_in_a_drawing_stays_text():
    tree = Tree("<b>", ["<script>alert(1)</script>", "&amp;"])
    assert [word for word, _ in drawn(tree)[1]] == list(tree.words)
    assert "<script" not in tree._repr_svg_() and "<b>" not in tree._repr_svg_()


def test_drawings_follow_the_script():
    def step(*words):
        (_, first), (_, second) = drawn(Tree("S", words))[1]
        return second - first

    assert step("ذهب", "الولد") < 0 < step("abcd", "abcd") < step("東京大学", "東京大学")
