"""A block's tiles on the device: where their children lie, and how to fetch them quickly."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Shaped

from jaxgram.pcfg.batch import SPLIT_CLASSES, Block
from jaxgram.pcfg.semiring import LOG, Semiring, finite_max

T = TypeVar("T")

VECTOR = 16  # float32 values in the widest register of a CPU


def apart(compute: Callable[[], T]) -> T:
    """Compute in a kernel of its own, which on a CPU only a conditional can ensure.

    XLA would otherwise fuse the work into each of its readers, and vectorise none of them.
    """

    def nothing() -> T:
        return jax.tree.map(jnp.zeros_like, jax.eval_shape(compute))

    def fenced() -> T:
        return jax.lax.cond(jax.lax.optimization_barrier(jnp.bool(True)), compute, nothing)

    return jax.lax.platform_dependent(cpu=fenced, default=compute)


def take(rows: Shaped[Array, "rows ..."], indices: Int[Array, "..."]) -> Shaped[Array, "..."]:
    """`rows[indices]`. XLA copies a row of one vector whole, but a wider one value by value."""
    is_vectors = rows.ndim == 2 and rows.shape[1] % VECTOR == 0
    source = rows.reshape(len(rows), -1, VECTOR) if is_vectors else rows
    taken = source.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return taken.reshape(*indices.shape, *rows.shape[1:])


class Tile(NamedTuple):
    """The cells of the children of some consecutive spans."""

    left: Int[Array, "spans splits"]
    right: Int[Array, "spans splits"]

    @classmethod
    def of(cls, block: Block, index: Int[Array, ""], splits: int) -> "Tile":
        def children() -> tuple[Array, Array]:
            size = block.sizes.tile
            position = jax.lax.dynamic_slice_in_dim(block.positions, index * size, size)
            group = jax.lax.dynamic_slice_in_dim(block.groups, index * size, size)
            width, state = jnp.divmod(group.astype(jnp.int32), block.root_state + 1)
            return block.children(position, width, state, jnp.arange(1, splits + 1)[None])

        return cls(*apart(children))

    def split_scales(
        self, scales: Float[Array, " cells"]
    ) -> tuple[Float[Array, "spans splits"], Float[Array, " spans"]]:
        """The log scale of each split relative to the largest of its span, and that largest."""
        sums = take(scales, self.left) + take(scales, self.right)
        return sums - finite_max(sums, 1), sums.max(1)


def first_cell(block: Block, tile: Int[Array, ""]) -> Int[Array, ""]:
    return len(block.words) + tile * block.sizes.tile


def own_cells(
    block: Block, tile: Int[Array, ""], cells: Float[Array, "cells ..."]
) -> Float[Array, "spans ..."]:
    return jax.lax.dynamic_slice_in_dim(cells, first_cell(block, tile), block.sizes.tile)


def split_classes(semiring: Semiring, block: Block) -> tuple[list[int], Int[Array, " classes"]]:
    """The split counts to compile for, and the tile after the last of each."""
    classes = list(range(len(block.class_ends)))
    if semiring is LOG:  # Seldom run, so it gets fewer to compile.
        classes = classes[::-4][::-1]
    return [SPLIT_CLASSES[index] for index in classes], block.class_ends[jnp.array(classes)]
