"""Induced preterminals against gold tags."""

from collections import Counter
from collections.abc import Iterable
from math import log


def tagging_scores(pairs: Iterable[tuple[str, str]]) -> tuple[float | None, float | None]:
    """Many-to-one accuracy and V-measure, in percent, of (gold tag, category) pairs.

    V-measure is the harmonic mean of homogeneity and completeness, which comes to the mutual
    information over the mean of the two entropies.
    """
    joint = Counter(pairs)
    if not joint:
        return None, None
    tags, categories, best = Counter[str](), Counter[str](), Counter[str]()
    for (tag, category), count in joint.items():
        tags[tag] += count
        categories[category] += count
        best[category] = max(best[category], count)
    total = joint.total()

    def entropy(counts: Iterable[int]) -> float:
        return sum(count / total * log(total / count) for count in counts)

    apart = entropy(tags.values()) + entropy(categories.values())
    shared = max(0.0, apart - entropy(joint.values()))
    return 100 * best.total() / total, 200 * shared / apart if apart else 100.0
