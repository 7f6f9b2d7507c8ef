import math
import statistics
from dataclasses import astuple
from itertools import combinations, product

import pytest

import jaxgram as jg


def branching(corpus, direction):
    return [
        [(0, cut) if direction == "left" else (cut, len(s)) for cut in range(1, len(s))]
        for s in corpus
    ]


@pytest.mark.parametrize(
    ("protocol", "measure"), [("jin2019", "recall"), ("jin2019", "f1"), ("kim2019", "f1")]
)
def test_the_exact_test_equals_swapping_trees_and_scoring_again(protocol, measure):
    corpus = jg.sample_corpus(7)
    gold = jg.prepare_gold(corpus, protocol=protocol)
    left, right = branching(corpus, "left"), branching(corpus, "right")
    pairs = list(zip(right[:5] + left[5:], left[:5] + right[5:], strict=True))
    gaps = []
    for swaps in product([1, -1], repeat=7):
        sides = zip(*(pair[::swap] for pair, swap in zip(pairs, swaps, strict=True)), strict=True)
        first, second = (getattr(gold.score_spans(side), measure) for side in sides)
        gaps.append(first - second)
    test = jg.permutation_test(*map(gold.score_spans, zip(*pairs, strict=True)), measure=measure)
    assert test.difference == pytest.approx(gaps[0])
    assert test.p_value == statistics.mean(abs(gap) > abs(gaps[0]) - 1e-9 for gap in gaps)


def test_the_sampled_test_is_near_the_binomial_tail():
    # Each sentence favours one side by one bracket: 26 the first, and 14 the second.
    gold = jg.prepare_gold([jg.Tree("S", [jg.Tree("A", ["a", "b"]), "c"])] * 40)
    first = gold.score_spans([[(0, 2)]] * 26 + [[]] * 14)
    second = gold.score_spans([[]] * 26 + [[(0, 2)]] * 14)
    tail = 2 * sum(math.comb(40, wins) for wins in range(26, 41)) / 2**40
    test = jg.permutation_test(first, second)
    assert test.p_value == pytest.approx(tail, abs=0.006)
    assert test == jg.permutation_test(first, second) != jg.permutation_test(first, second, seed=1)
    assert jg.permutation_test(first, first).p_value == 1
    pooled = jg.permutation_test([first] * 20, [second] * 20, permutations=999)
    assert (pooled.sentences, pooled.p_value) == (800, 0.001)


def test_scores_must_be_comparable():
    scores = jg.evaluate(jg.sample_corpus(9), baseline="left")
    with pytest.raises(jg.JaxgramError, match="same gold"):
        jg.permutation_test(scores, jg.evaluate(jg.sample_corpus(9, seed=1), baseline="left"))
    other = jg.evaluate(jg.sample_corpus(9), baseline="left", protocol="kim2019")
    with pytest.raises(jg.JaxgramError, match="one protocol"):
        jg.permutation_test(scores, other)


@pytest.mark.filterwarnings("error")
def test_correlations():
    x, y = [1, 2, 3, 5, 8], [2, 1, 4, 9, 7]
    signs = [math.copysign(1, y[j] - y[i]) for i, j in combinations(range(5), 2)]
    correlation = jg.correlate(x, y)
    assert correlation.pearson == pytest.approx(statistics.correlation(x, y))
    assert correlation.kendall == pytest.approx(statistics.mean(signs))
    for undefined in [(x, [3] * 5), ([1], [2]), ([1, math.nan], [1, 2])]:
        assert all(map(math.isnan, astuple(jg.correlate(*undefined))))
    with pytest.raises(jg.JaxgramError, match="one length"):
        jg.correlate(x, y[1:])


@pytest.mark.filterwarnings("error")
def test_the_paired_test():
    # Differences 1, 2 and 6: Student's distribution has a closed form at two degrees of freedom.
    t = 3 / math.sqrt(7 / 3)
    expected = (3, 0, 0, 3, 1 - t / math.sqrt(2 + t * t), 2 / 8)
    assert astuple(jg.paired_test([51, 42, 66], [50, 40, 60])) == pytest.approx(expected)
    assert astuple(jg.paired_test([1, 2], [1, 2])) == (0, 0, 2, 0, 1, 1)
    assert math.isnan(jg.paired_test([1], [2]).p_value)
