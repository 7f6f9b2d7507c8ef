"""Sweeps of one learner over one batch, on whatever hardware there is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PRNGKeyArray

from jaxgram.pcfg.batch import Batch, Block
from jaxgram.pcfg.grammar import Counts
from jaxgram.pcfg.learning import Info, Learner, State
from jaxgram.runs.threads import cores, count_blocks, jitted

_CHAINS_ON_AN_ACCELERATOR = 8


class ThreadedSweeps:
    """One chain at a time, with its blocks spread over the cores of one CPU."""

    chains_at_once = 1

    def __init__(self, learner: Learner, batch: Batch) -> None:
        self._learner = learner
        self._blocks = jax.device_put(batch.split())
        self._order = jax.device_put(replace(batch, blocks=None))  # type: ignore[arg-type]
        # Two chains fill each other's gaps. More are needed if one has too few blocks.
        self.workers = 1 + -(-cores() // len(self._blocks))

    def __call__(
        self, keys: Sequence[PRNGKeyArray], states: Sequence[State]
    ) -> list[tuple[State, Info]]:
        (key,), (state,) = keys, states
        analyse, count, _ = self._learner
        zeros = jitted(_no_counts)(state.counts)
        tally = count_blocks(analyse, count, zeros, state.grammar, self._blocks, key)
        return [jitted(self._learner.finish)(key, state, self._order, *tally)]


class ShardedSweeps:
    """Several chains in one program that never returns to the host. Devices share the blocks."""

    workers = 1

    def __init__(self, learner: Learner, batch: Batch) -> None:
        self.chains_at_once = 1 if jax.default_backend() == "cpu" else _CHAINS_ON_AN_ACCELERATOR
        mesh = Mesh(jax.local_devices(), ("blocks",))
        padding = -len(batch.blocks.words) % mesh.size
        # Zeros make a block with no sentences. Blocks are dealt in turn, as their costs fall.
        order = np.arange(len(batch.blocks.words) + padding).reshape(-1, mesh.size).T.ravel()
        blocks = jax.tree.map(
            lambda x: np.pad(x, [(0, padding)] + [(0, 0)] * (x.ndim - 1))[order], batch.blocks
        )
        block, slot = np.divmod(batch.slots, batch.blocks.lengths.shape[1])
        slots = np.argsort(order)[block] * batch.blocks.lengths.shape[1] + slot
        blocks = jax.device_put(blocks, NamedSharding(mesh, PartitionSpec("blocks")))
        self._batch = Batch(blocks, jnp.asarray(batch.lengths), jnp.asarray(slots))
        self._sweep = partial(sharded_sweep, learner, mesh)

    def __call__(
        self, keys: Sequence[PRNGKeyArray], states: Sequence[State]
    ) -> list[tuple[State, Info]]:
        return self._sweep(keys, states, self._batch)


@partial(jax.jit, static_argnums=(0, 1))
def sharded_sweep(
    learner: Learner, mesh: Mesh, keys: Sequence[Array], states: Sequence[State], batch: Batch
) -> list[tuple[State, Info]]:
    whole, by_block = PartitionSpec(), PartitionSpec("blocks")

    @jax.shard_map(
        mesh=mesh, in_specs=(whole, whole, by_block), out_specs=(whole, by_block), check_vma=False
    )
    def tally(key: Array, state: State, blocks: Block) -> tuple[Counts, Array]:
        counts, log_probs = learner.tally(key, state, blocks)
        return jax.lax.psum(counts, "blocks"), log_probs

    def step(key: Array, state: State) -> tuple[State, Info]:
        return learner.finish(key, state, batch, *tally(key, state, batch.blocks))

    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *zip(keys, states, strict=True))
    results = jax.vmap(step)(*stacked)
    return [jax.tree.map(lambda leaf: leaf[chain], results) for chain in range(len(keys))]  # noqa: B023


def sweeps_for(learner: Learner, batch: Batch) -> ThreadedSweeps | ShardedSweeps:
    is_one_cpu = jax.default_backend() == "cpu" and jax.local_device_count() == 1
    return (ThreadedSweeps if is_one_cpu else ShardedSweeps)(learner, batch)


def _no_counts(counts: Counts) -> Counts:
    return jax.tree.map(jnp.zeros_like, counts)
