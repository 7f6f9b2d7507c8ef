"""The inside pass over one block."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxgram.pcfg.batch import SPLIT_CLASSES, Block
from jaxgram.pcfg.semiring import LOG, SCALED, Semiring, finite_max

T = TypeVar("T")
Attempt = Callable[..., tuple[T, Bool[Array, ""]]]
"""Takes a semiring first. Returns a result, and whether nothing in it underflowed."""

# Underflow takes about 1e-38 from each term of a sum. A sum this large has lost nothing that shows.
_SAFE_SUM = 1e-28


class Weights(NamedTuple):
    """Log weights. Those of a block have shapes that do not depend on the vocabulary."""

    root: Float[Array, " categories"]
    binary: Float[Array, "categories categories categories"]
    leaves: Float[Array, "tokens categories"]

    def at_tokens(self, block: Block) -> "Weights":
        """From a row of `leaves` for each word id to one for each token of the block."""
        return self._replace(leaves=self.leaves[block.words])


class Chart(NamedTuple):
    """A cell is a vector in the semiring's terms, scaled to a maximum of one, and a log scale.

    `lanes` is the number of categories, rounded up to fill the processor's vectors.
    """

    values: Float[Array, "cells lanes"]
    scales: Float[Array, " cells"]
    shifts: Float[Array, " cells"]  # the log factor that brought each vector's maximum to one
    is_exact: Bool[Array, ""]


class Rules(NamedTuple):
    """The binary rules in the semiring's terms, scaled to a maximum of one."""

    values: Float[Array, "left right_lanes parent_lanes"]
    scale: Float[Array, ""]


def in_lanes(log_weights: Float[Array, "..."], axes: int = 1) -> Float[Array, "..."]:
    """Pad the last axes with impossible categories."""
    categories = log_weights.shape[-1]
    spare = -categories % (16 if categories > 8 else 1)
    padding = [(0, 0)] * (log_weights.ndim - axes) + [(0, spare)] * axes
    return jnp.pad(log_weights, padding, constant_values=-jnp.inf)


def scaled_rules(semiring: Semiring, binary: Float[Array, "parent left right"]) -> Rules:
    scale = finite_max(binary)
    return Rules(semiring.from_log(in_lanes(binary.transpose(1, 2, 0), 2) - scale), scale)


def word_cells(
    semiring: Semiring, leaves: Float[Array, "tokens categories"]
) -> Float[Array, "tokens lanes"]:
    return semiring.from_log(in_lanes(leaves) - finite_max(leaves, 1))


def take(cells: Float[Array, "cells ..."], indices: Int[Array, "..."]) -> Float[Array, "..."]:
    return cells.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def combine(
    semiring: Semiring,
    rules: Float[Array, "left right_lanes parent_lanes"],
    left: Float[Array, "spans splits lanes"],
    right: Float[Array, "spans splits lanes"],
    split_scales: Float[Array, "spans splits"],
) -> Float[Array, "spans lanes"]:
    """The span kernel: sum left ⊗ right over the splits, then meet the rules once."""
    right = semiring.times(right, semiring.from_log(split_scales)[..., None])
    pairs = semiring.outer_sum(left[..., : len(rules)], right)
    return semiring.matmul(pairs.reshape(len(pairs), -1), rules.reshape(-1, rules.shape[-1]))


class Tile(NamedTuple):
    first_cell: Int[Array, ""]
    is_span: Bool[Array, " spans"]
    left: Int[Array, "spans splits"]
    right: Int[Array, "spans splits"]

    def split_scales(self, chart: Chart) -> tuple[Float[Array, "spans splits"], Array]:
        """The log scale of each split relative to the largest of its span, and that largest."""
        scales = take(chart.scales, self.left) + take(chart.scales, self.right)
        base = finite_max(scales, 1)
        return scales - base, base[:, 0]

    def own(self, cells: Float[Array, "cells ..."]) -> Float[Array, "spans ..."]:
        return jax.lax.dynamic_slice_in_dim(cells, self.first_cell, len(self.left))


def fold_tiles(
    semiring: Semiring, block: Block, visit: Callable[[Tile, T], T], carry: T, reverse: bool = False
) -> T:
    """Visit the tiles from narrow spans to wide, in one loop for each class of split counts."""
    size = block.sizes.tile

    def step(splits: int, start: Array, end: Array, index: Array, carry: T) -> T:
        first = (start + end - 1 - index if reverse else index) * size
        position = jax.lax.dynamic_slice_in_dim(block.positions, first, size)
        group = jax.lax.dynamic_slice_in_dim(block.groups, first, size).astype(jnp.int32)
        width, state = jnp.divmod(group, block.root_state + 1)
        children = block.children(position, width, state, jnp.arange(1, splits + 1)[None])
        return visit(Tile(len(block.words) + first, width > 0, *children), carry)

    classes = list(enumerate(SPLIT_CLASSES[: len(block.class_ends)]))
    if semiring is LOG:  # Seldom run, so it gets fewer loops to compile.
        classes = classes[::-4][::-1]
    ends = [block.class_ends[index] for index, _ in classes]
    loops = list(zip(classes, [jnp.int32(0), *ends[:-1]], ends, strict=True))
    for (_, splits), start, end in reversed(loops) if reverse else loops:
        carry = jax.lax.fori_loop(start, end, partial(step, splits, start, end), carry)
    return carry


def inside(
    semiring: Semiring, weights: Weights, block: Block, bonus: Float[Array, " cells"] | None = None
) -> Chart:
    """Fill the chart. `bonus` is a log weight for each span, whatever its category."""
    rules = scaled_rules(semiring, weights.binary)
    has_rules = in_lanes(weights.binary.max((1, 2))) > -jnp.inf

    def fill(tile: Tile, chart: Chart) -> Chart:
        split_scales, base = tile.split_scales(chart)
        left, right = take(chart.values, tile.left), take(chart.values, tile.right)
        sums = combine(semiring, rules.values, left, right, split_scales)
        peak = semiring.to_log(sums.max(1, keepdims=True))
        shift = -finite_max(peak, 1)
        values = semiring.times(sums, semiring.from_log(shift))
        scales = base + rules.scale + peak[:, 0] + (0 if bonus is None else tile.own(bonus))
        is_exact = chart.is_exact
        if semiring is SCALED:
            # A span over an impossible word is exactly zero. Any other tiny sum may be wrong.
            smallest = jnp.where(has_rules[None], sums, jnp.inf).min(1)
            is_exact &= jnp.all((smallest > _SAFE_SUM) | (split_scales.max(1) == -jnp.inf))
        write = partial(jax.lax.dynamic_update_slice_in_dim, start_index=tile.first_cell, axis=0)
        values, scales, shifts = map(write, chart[:3], (values, scales, shift[:, 0]))
        return Chart(values, scales, shifts, is_exact)

    spans = (0, len(block.positions) + 1)
    zero = semiring.from_log(jnp.array(-jnp.inf, weights.leaves.dtype))
    chart = Chart(
        jnp.pad(word_cells(semiring, weights.leaves), (spans, (0, 0)), constant_values=zero),
        jnp.pad(weights.leaves.max(1), spans, constant_values=-jnp.inf),
        jnp.zeros(block.empty_cell + 1, zero.dtype),
        jnp.bool(True),
    )
    return fold_tiles(semiring, block, fill, chart)


def root_cells(block: Block) -> Int[Array, " sentences"]:
    return block.cell(block.offsets, block.lengths, block.root_state)


def root_scores(
    semiring: Semiring, weights: Weights, block: Block, chart: Chart
) -> tuple[Float[Array, "sentences categories"], Float[Array, " sentences"]]:
    """The log weight of each sentence under each root, in two terms to keep its precision."""
    cells = root_cells(block)
    spans = semiring.to_log(chart.values[cells, : len(weights.root)])
    # A lone word has met no rule that would have shown its underflow.
    words = word_cells(LOG, weights.leaves[block.offsets])[:, : len(weights.root)]
    scores = weights.root[None] + jnp.where(block.lengths[:, None] == 1, words, spans)
    return scores, chart.scales[cells]


def totals(
    semiring: Semiring, weights: Weights, block: Block, chart: Chart
) -> Float[Array, " sentences"]:
    scores, scales = root_scores(semiring, weights, block, chart)
    return (LOG if semiring is SCALED else semiring).total(scores) + scales


def exactly(attempt: Attempt[T], *arguments: Any) -> T:
    """Compute with scaled products, and again in log space if they may have underflowed."""
    # Under vmap a conditional would always run both branches. A loop does not.
    result, _ = jax.lax.while_loop(
        lambda outcome: ~outcome[1],
        lambda _: (attempt(LOG, *arguments)[0], jnp.bool(True)),
        attempt(SCALED, *arguments),
    )
    return result
