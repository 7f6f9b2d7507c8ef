"""The outside pass: the derivative of the inside pass, run backwards over its chart."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxgram.pcfg.batch import Block
from jaxgram.pcfg.chart import (
    Chart,
    Tile,
    Weights,
    combine,
    fold_tiles,
    scaled_rules,
    take,
    totals,
    word_cells,
)
from jaxgram.pcfg.semiring import SCALED, Semiring


class Expectations(NamedTuple):
    counts: Weights
    marginals: Float[Array, "cells categories"]


def outside(
    semiring: Semiring,
    weights: Weights,
    block: Block,
    chart: Chart,
    sentence_weights: Float[Array, " sentences"],
) -> Expectations:
    """The expected counts of rules and of labelled spans, weighting each sentence as given.

    Scales are held constant, since whatever is taken out of a vector is put back by its scale.
    """
    tokens, categories = weights.leaves.shape

    def ends(weights: Weights, values: Array) -> tuple[Array, Array, Array]:
        """All that links the chart to the weights and to the result."""
        return (
            totals(semiring, weights, block, chart._replace(values=values)),
            scaled_rules(semiring, weights.binary).values,
            word_cells(semiring, weights.leaves),
        )

    (log_probs, rules, words), pull_ends = jax.vjp(ends, weights, chart.values)

    def push_down(tile: Tile, adjoints: tuple[Array, Array]) -> tuple[Array, Array]:
        of_cells, of_rules = adjoints
        kernel = partial(combine, semiring, split_scales=tile.split_scales(chart)[0])
        _, pull = jax.vjp(
            kernel, rules, take(chart.values, tile.left), take(chart.values, tile.right)
        )
        of_sums = tile.own(of_cells)
        if semiring is SCALED:
            of_sums *= jnp.exp(tile.own(chart.shifts))[:, None]
        of_these_rules, of_left, of_right = pull(of_sums)
        for cells, adjoint in [(tile.left, of_left), (tile.right, of_right)]:
            of_cells = of_cells.at[cells].add(
                adjoint, mode="promise_in_bounds", wrap_negative_indices=False
            )
        return of_cells, of_rules + of_these_rules

    seeds = jnp.where(log_probs > -jnp.inf, sentence_weights, 0).astype(log_probs.dtype)
    _, of_roots = pull_ends((seeds, jnp.zeros_like(rules), jnp.zeros_like(words)))
    start = of_roots, jnp.zeros_like(rules)
    of_cells, of_rules = fold_tiles(semiring, block, push_down, start, reverse=True)
    counts, _ = pull_ends((seeds, of_rules, of_cells[:tokens]))
    marginals = of_cells * chart.values if semiring is SCALED else of_cells
    return Expectations(counts, marginals[:, :categories].at[:tokens].set(counts.leaves))
