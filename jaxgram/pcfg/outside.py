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

    def tile_before(cell: Array, of_cells: Array) -> Array:
        return jax.lax.dynamic_slice_in_dim(of_cells, cell - block.sizes.tile, block.sizes.tile)

    # Each step reads the next one's tile. Were it to read its own, XLA would copy the chart.
    def push_down(tile: Tile, adjoints: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        of_sums, of_cells, of_rules = adjoints
        kernel = partial(combine, semiring, split_scales=tile.split_scales(chart)[0])
        _, pull = jax.vjp(
            kernel, rules, take(chart.values, tile.left), take(chart.values, tile.right)
        )
        if semiring is SCALED:
            of_sums *= jnp.exp(tile.own(chart.shifts))[:, None]
        of_these_rules, *of_children = pull(of_sums)
        of_cells = of_cells.at[jnp.stack([tile.left, tile.right])].add(
            jnp.stack(of_children), mode="promise_in_bounds", wrap_negative_indices=False
        )
        return tile_before(tile.first_cell, of_cells), of_cells, of_rules + of_these_rules

    seeds = jnp.where(log_probs > -jnp.inf, sentence_weights, 0).astype(log_probs.dtype)
    _, of_roots = pull_ends((seeds, jnp.zeros_like(rules), jnp.zeros_like(words)))
    end = tokens + block.class_ends[-1] * block.sizes.tile
    start = tile_before(end, of_roots), of_roots, jnp.zeros_like(rules)
    _, of_cells, of_rules = fold_tiles(semiring, block, push_down, start, reverse=True)
    counts, _ = pull_ends((seeds, of_rules, of_cells[:tokens]))
    marginals = of_cells * chart.values if semiring is SCALED else of_cells
    return Expectations(counts, marginals[:, :categories].at[:tokens].set(counts.leaves))
