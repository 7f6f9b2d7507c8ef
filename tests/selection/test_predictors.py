import math

import nltk
import numpy as np
import pytest
from scipy import stats

import jaxgram as jg
from jaxgram.selection.predictors import agreement
from jaxgram.selection.ranking import PREDICTORS
from tests.runs.small import CORPUS, induce

LEFT = "(A (A (A (B w) (B w)) (B w)) (B w))"
RIGHT = "(A (B w) (A (B w) (A (B w) (B x))))"
# The node over "b c" is the left child of a right child.
CENTRE = "(A (B a) (A (A (B b) (B c)) (B d)))"
# So is that over "b c d e", and inside it that over "c d".
TWICE = "(A (B a) (A (A (B b) (A (A (B c) (B d)) (B e))) (B f)))"


@pytest.mark.parametrize(
    ("trees", "expected"),
    [
        ([LEFT], (0, 3, 1)),
        ([RIGHT], (1, 4, 1)),
        ([CENTRE], (1 / 2, 7, (1 + 2 + 2 + 1) / 4)),
        ([TWICE], (2 / 4, 9, (1 + 2 + 3 + 3 + 2 + 1) / 6)),
        ([RIGHT, CENTRE, "(B w)"], (3 / 4, 9, (1 + 1.5 + 1) / 3)),
    ],
)
def test_predictors_of_trees_worked_out_on_paper(trees, expected):
    assert jg.tree_predictors(map(nltk.Tree.fromstring, trees)) == pytest.approx(expected)


def test_a_tree_that_is_not_binary_is_refused():
    with pytest.raises(jg.JaxgramError, match="tree 1 is not binary"):
        jg.tree_predictors([nltk.Tree.fromstring("(A (B a) (B b) (B c))")])


def test_predictors_of_a_grammar_worked_out_on_paper():
    grammar = jg.pcfg.read_grammar("S -> A S [0.5] | 'b' [0.5]\nA -> 'a' [0.5] | 'c' [0.5]")
    row = jg.predictors(grammar, [["b"], ["a", "a", "a", "b"]])
    bits = np.array([1, 7])
    assert row.log_likelihood == pytest.approx(-bits.sum() * math.log(2))
    assert row.vas == pytest.approx((3 / 8 * math.log(2)) ** 2, rel=1e-5)
    assert (row.right_branching, row.rule_complexity, row.stack_depth) == (1, 3, 1)
    assert row.zipf_ratio == pytest.approx(jg.zipf_ratio([3, 3, 2]))


def test_agreement_worked_out_on_paper():
    brackets = [np.array(own) for own in ([1, 2], [1, 3], [1, 2])]
    assert agreement(brackets).tolist() == [3 / 4, 2 / 4, 3 / 4]


def test_the_zipf_ratio_tells_its_two_distributions_apart():
    generator = np.random.default_rng(0)
    assert jg.zipf_ratio(generator.zipf(1.8, 5000)) > 20
    assert jg.zipf_ratio(generator.zipf(1.3, 50_000)) > 20
    assert jg.zipf_ratio(generator.lognormal(2, 1, 5000)) < -20
    assert math.isnan(jg.zipf_ratio([0.2, 1.2, 0.9]))


def test_the_zipf_ratio_equals_a_search_over_a_grid():
    counts = np.array([1, 1, 1, 1, 2, 2, 3, 5, 9, 40])
    power_law = stats.zipf.logpmf(counts[:, None], np.linspace(1.1, 3, 400)).sum(0).max()
    mu, sigma = np.meshgrid(np.linspace(0, 2, 200), np.linspace(0.5, 3, 200))
    above = stats.lognorm(sigma, scale=np.exp(mu)).sf
    lognormal = sum(np.log((above(k - 0.5) - above(k + 0.5)) / above(0.5)) for k in counts).max()
    assert jg.zipf_ratio(counts) == pytest.approx(power_law - lognormal, abs=1e-3)


def test_select_ranks_by_each_predictor_and_adds_recall():
    run = induce(chains=3)
    for by in PREDICTORS:
        values = [getattr(row, by) for row in jg.select(run, by=by)]
        assert values == sorted(values, reverse=by not in ("rule_complexity", "stack_depth"))
        assert run.best(by).number == jg.select(run, by=by)[0].chain
    for row in jg.select(run, gold=CORPUS):
        trees = jg.parse(run, CORPUS, chain=row.chain)
        assert row.recall == jg.evaluate(CORPUS, trees).recall
        assert row.stack_depth == jg.tree_predictors(trees).stack_depth
        assert row[2:8] == pytest.approx(jg.predictors(run, CORPUS, chain=row.chain)[2:8], rel=1e-4)
