"""Slow and obvious answers, which share no code with the chart."""

import itertools
from collections import Counter

import numpy as np
from scipy.special import logsumexp

import jaxgram as jg

WORDS = jg.Vocabulary(tuple("abcd"))


def random_grammar(seed, categories=3, spread=1.0, depth=None, dtype=np.float32):
    """Not normalised. A large `spread` puts weights further apart than float32 can hold."""
    generator = np.random.default_rng(seed)
    shapes = [(categories,), (categories,) * 3, (categories, len(WORDS))]
    weights = [(spread * (generator.normal(size=shape) - 1)).astype(dtype) for shape in shapes]
    return jg.Grammar(*weights, WORDS, depth=depth)


def random_words(seed, length):
    return np.random.default_rng(seed).choice(WORDS.words, length).tolist()


def _subtrees(words, categories):
    """A tree is (category, word) or (category, left, right)."""
    if len(words) == 1:
        return [(category, words[0]) for category in range(categories)]
    return [
        tree
        for split in range(1, len(words))
        for tree in itertools.product(
            range(categories),
            _subtrees(words[:split], categories),
            _subtrees(words[split:], categories),
        )
    ]


def rules_of(tree):
    def below(node):
        if len(node) == 2:
            return [("lexical", node[0], WORDS.words.index(node[1]))]
        return [("binary", node[0], node[1][0], node[2][0]), *below(node[1]), *below(node[2])]

    return [("root", tree[0]), *below(tree)]


def depth_of(node, depth=1, is_right=False):
    if len(node) == 2:
        return 1
    return max(depth, depth_of(node[1], depth + is_right, False), depth_of(node[2], depth, True))


def spans_of(node, start=0):
    """(start, end, category) of each node, in preorder."""
    if len(node) == 2:
        return [(start, start + 1, node[0])]
    left = spans_of(node[1], start)
    right = spans_of(node[2], left[0][1])
    return [(start, right[0][1], node[0]), *left, *right]


def text_of(node):
    inside = node[1] if len(node) == 2 else f"{text_of(node[1])} {text_of(node[2])}"
    return f"(C{node[0]} {inside})"


def enumerate_trees(grammar, words):
    """Each tree within the grammar's depth bound, and its log weight."""
    tables = {name: np.float64(getattr(grammar, name)) for name in ("root", "binary", "lexical")}
    return {
        tree: sum(tables[rule[0]][rule[1:]] for rule in rules_of(tree))
        for tree in _subtrees(list(words), grammar.categories)
        if grammar.depth is None or depth_of(tree) <= grammar.depth
    }


def posterior(grammar, words):
    trees = enumerate_trees(grammar, words)
    total = logsumexp(list(trees.values()))
    return {tree: np.exp(weight - total) for tree, weight in trees.items()}


def marginals(grammar, words):
    table = np.zeros((len(words) + 1, len(words) + 1, grammar.categories))
    for tree, probability in posterior(grammar, words).items():
        for span in spans_of(tree):
            table[span] += probability
    return table


def expected_counts(grammar, sentences):
    counts = Counter()
    for words in sentences:
        for tree, probability in posterior(grammar, words).items():
            for rule in rules_of(tree):
                counts[rule] += probability
    tables = {n: np.zeros(getattr(grammar, n).shape) for n in ("root", "binary", "lexical")}
    for rule, count in counts.items():
        tables[rule[0]][rule[1:]] = count
    return tables


def log_space_inside(grammar, words):
    """CKY in float64."""
    root, binary, lexical = map(np.float64, (grammar.root, grammar.binary, grammar.lexical))
    by_width = [None, lexical[:, [WORDS.words.index(word) for word in words]].T]
    for width in range(2, len(words) + 1):
        starts = len(words) - width + 1
        lefts = np.stack([by_width[k][:starts] for k in range(1, width)])
        rights = np.stack([by_width[width - k][k:] for k in range(1, width)])
        pairs = logsumexp(lefts[..., None] + rights[..., None, :], 0)
        by_width.append(logsumexp(binary[None] + pairs[:, None], (2, 3)))
    return logsumexp(root + by_width[-1][0])
