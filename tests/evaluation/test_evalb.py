import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxgram import InputError, evaluate, sample_corpus
from jaxgram.evaluation.parameters import COLLINS, Parameters, read_parameters

TREE = "(S (NP (D the) (N dog)) (VP (V barks)) (. .))\n"


@pytest.fixture
def evalb(tmp_path):
    def evalb(gold, predicted, params=None):
        for name, text in {"gold.mrg": gold, "test": predicted, "a.prm": params or ""}.items():
            (tmp_path / name).write_text(text)
        prm = params and tmp_path / "a.prm"
        return evaluate(tmp_path / "gold.mrg", tmp_path / "test", protocol="evalb", params=prm)

    return evalb


def test_the_sample_gives_evalbs_own_results(shared_data):
    gold, test, params, results = (
        shared_data / "formats" / "evalb" / f"sample.{end}" for end in ("gld", "tst", "prm", "rsl")
    )
    scores = evaluate(gold, test, protocol="evalb", params=params)
    table, summary = results.read_text().split("=== Summary ===")
    ours = [
        value
        for section in scores.evalb
        for name, value in section._asdict().items()
        if name not in ("section", "f1")
    ]
    assert ours == pytest.approx(list(map(float, re.findall(r"= +([\d.]+)", summary))), abs=0.005)
    assert (scores.recall, scores.sentences, scores.skipped) == (scores.evalb[0].recall, 17, 7)

    rows = [row for row in map(str.split, table.splitlines()) if len(row) == 12 and row[2] == "0"]
    expected = [tuple(map(int, row[:2] + row[5:11])) for row in rows]
    assert list(zip(*scores.per_sentence.values(), strict=True)) == expected


def test_the_default_is_collins_file(shared_data):
    assert read_parameters(shared_data / "formats" / "evalb" / "COLLINS.prm") == COLLINS


def test_an_unlabelled_wrapper_is_a_bracket_and_top_is_not(evalb):
    assert evalb(f"( {TREE})", TREE).recall == 75
    assert evalb(f"(TOP {TREE})", TREE).recall == 100


def test_labels_count_unless_the_file_says_not(evalb):
    renamed = TREE.replace("NP", "Q")
    assert evalb(TREE, renamed).recall == pytest.approx(200 / 3)
    assert evalb(TREE, renamed, "LABELED 0").recall == 100
    assert evalb(TREE, renamed, "EQ_LABEL Q NP").recall == 100


@pytest.mark.parametrize(
    ("predicted", "valid"),
    [
        (f"\n{TREE}\n\n{TREE}\n", [1, 2]),
        (TREE.replace(" (", "\n (") * 2, [1, 2]),
        (f"{TREE}\n", [1]),
        (f"\n{TREE}", [2]),
        (f"(())\n{TREE}", [2]),
    ],
)
def test_blank_lines_are_failed_parses_only_where_trees_are_missing(evalb, predicted, valid):
    scores = evalb(TREE * 2, predicted)
    assert list(scores.per_sentence["sentence"]) == valid
    assert scores.evalb[0].skip_sentences == 2 - len(valid)


def test_a_short_file_is_refused(evalb):
    with pytest.raises(InputError, match="test: there are 2 trees for 3 gold sentences"):
        evalb(TREE * 3, TREE * 2)


def test_too_many_errors_stop_the_run(evalb):
    wrong = TREE.replace("dog", "cat")
    assert evalb(TREE * 3, wrong * 2 + TREE, "MAX_ERROR 1").evalb[0].error_sentences == 2
    with pytest.raises(InputError, match=r"line 3: more than MAX_ERROR.*the cat"):
        evalb(TREE * 3, wrong * 3, "MAX_ERROR 1")


def test_a_quote_taken_for_a_possessive_is_put_back(evalb):
    gold = "(S (NP (N dogs) (POS ')) (N food))\n"
    test = "(S (NP (N dogs) ('' ')) (N food))\n"
    assert evalb(gold + TREE, test + TREE, "DELETE_LABEL ''").skipped == 1
    scores = evalb(gold, test, "DELETE_LABEL ''\nQUOTE_LABEL ''\nQUOTE_LABEL POS")
    assert (scores.f1, scores.evalb[0].tagging_accuracy) == pytest.approx((100, 200 / 3))


def test_a_baseline_is_scored_as_its_trees_would_be(evalb, tmp_path):
    written = evalb(TREE, "(X (D the) (X (N dog) (X (V barks) (. .))))", "LABELED 0")
    options = {"protocol": "evalb", "params": tmp_path / "a.prm"}
    assert evaluate(tmp_path / "gold.mrg", baseline="right", **options).evalb == written.evalb


def test_trees_from_python():
    assert evaluate(sample_corpus(9), sample_corpus(9), protocol="evalb").f1 == 100


@given(
    st.sets(st.sampled_from(["#", "-NONE-", "''", "TOP", "é"])),
    st.integers(0, 500),
    st.sampled_from(["\n", "\r\n", " \t\n\n", " # why\n"]),
    st.sampled_from([" ", "\t", "   "]),
)
def test_parameter_files_read_back(tmp_path_factory, labels, cutoff, end, gap):
    lines = ["\ufeff## A", f"CUTOFF_LEN{gap}{cutoff}", *(f"DELETE_LABEL{gap}{x}" for x in labels)]
    path = tmp_path_factory.getbasetemp() / "a.prm"
    path.write_bytes(end.join(lines).encode())
    assert read_parameters(path) == Parameters(cutoff_len=cutoff, delete_label=frozenset(labels))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("\nLABELLED 0", ", line 2: EVALB has no keyword 'LABELLED'"),
        ("CUTOFF_LEN forty", ", line 1: CUTOFF_LEN takes one whole number"),
        ("EQ_LABEL A", ", line 1: EQ_LABEL takes two values"),
        ("DELETE_LABEL", ", line 1: DELETE_LABEL takes one label"),
        ("\n", ": no settings"),
    ],
)
def test_bad_parameter_files(evalb, params, message):
    with pytest.raises(InputError, match=f"a.prm{message}"):
        evalb(TREE, TREE, params)
