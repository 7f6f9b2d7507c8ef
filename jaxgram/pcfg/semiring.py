"""The three kinds of arithmetic that fill the one chart."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class Semiring(NamedTuple):
    times: Callable[[Array, Array], Array]
    matmul: Callable[[Array, Array], Array]
    from_log: Callable[[Array], Array]
    to_log: Callable[[Array], Array]
    total: Callable[[Array], Array]
    """Adds along the last axis."""


def finite_max(log_weights: Float[Array, "..."], axis: int | None = None) -> Float[Array, "..."]:
    """The largest log weight, or 0 where all are -inf: always safe to subtract."""
    peak = jax.lax.stop_gradient(log_weights.max(axis, keepdims=axis is not None))
    return jnp.where(peak == -jnp.inf, 0, peak)


def _log(total: Float[Array, "..."]) -> Float[Array, "..."]:
    """A logarithm whose derivative at 0 is 0, so that impossible cells give no NaN."""
    return jnp.where(total == 0, -jnp.inf, jnp.log(jnp.where(total == 0, 1, total)))


def _log_total(log_weights: Float[Array, "... terms"]) -> Float[Array, "..."]:
    peak = finite_max(log_weights, -1)
    return _log(jnp.exp(log_weights - peak).sum(-1)) + peak[..., 0]


def _max_matmul(
    left: Float[Array, "spans *rows terms"], right: Float[Array, "*spans terms columns"]
) -> Float[Array, "spans *rows columns"]:
    # One term at a time, with the spans last, is twice as fast on a CPU as a reduction.
    lefts = left.T[..., None, :]
    rights = right[..., None] if right.ndim == 2 else right.transpose(1, 2, 0)[:, None]

    def keep_best(best: Array, factors: tuple[Array, Array]) -> tuple[Array, None]:
        term = factors[0] + factors[1]
        return jnp.where(term > best, term, best), None

    start = jnp.full(jnp.broadcast_shapes(lefts.shape[1:], rights.shape[1:]), -jnp.inf, left.dtype)
    return jnp.moveaxis(jax.lax.scan(keep_best, start, (lefts, rights))[0], -1, 0)


def _log_matmul(
    left: Float[Array, "spans *rows terms"], right: Float[Array, "*spans terms columns"]
) -> Float[Array, "spans *rows columns"]:
    @jax.checkpoint
    def one_span(factors: tuple[Array, Array | None]) -> Array:
        own = right if factors[1] is None else factors[1]
        return _log_total(factors[0][..., None, :] + jnp.expand_dims(own.T, range(left.ndim - 2)))

    # All the terms of a tile would not fit in memory when there are many categories.
    return jax.lax.map(one_span, (left, right if right.ndim == 3 else None), batch_size=4)


def _same(values: Array) -> Array:
    return values


# The default precision is TF32 on recent GPUs and bfloat16 on TPUs.
exact_matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)

SCALED = Semiring(jnp.multiply, exact_matmul, jnp.exp, _log, partial(jnp.sum, axis=-1))
LOG = Semiring(jnp.add, _log_matmul, _same, _same, _log_total)
MAX = Semiring(jnp.add, _max_matmul, _same, _same, partial(jnp.max, axis=-1))
