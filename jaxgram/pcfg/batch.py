"""The schedule of the chart, built once on the host from the lengths of the sentences.

Sentences are sorted by length and cut into blocks. The chart of a block is a flat array of real
cells: first the words, then the spans by width, state, sentence and start. It is filled a tile of
consecutive cells at a time, and no cell needs another of its own tile.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from jaxgram.corpus.vocabulary import Vocabulary
from jaxgram.errors import JaxgramError, check_range
from jaxgram.pcfg.depth import MAX_DEPTH, child_states, distinct_states

Values = TypeVar("Values", Array, np.ndarray)

MAX_LENGTH = 512

# Each class of split counts is compiled once, and a tile is padded up to its class.
SPLIT_CLASSES = (4, 8, 12, 16, 24, 32, 40, 64, 96, 128, 192, 256, 384, 512)
# The longest sentence is rounded up to one of these, so that few programs serve all inputs.
_MOST_SPLITS = (8, 40, 64, 128, 256, 512)


class Sizes(NamedTuple):
    """Spans in a tile, spans in a block, and tree nodes expanded in one step."""

    tile: int
    block: int
    frontier: int


CPU_SIZES = Sizes(tile=128, block=2**15, frontier=64)
ACCELERATOR_SIZES = Sizes(tile=2**13, block=2**22, frontier=2**13)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Block:
    """Some sentences, longest first, laid end to end. Every axis is padded with zeros."""

    words: Int[Array, " tokens"]
    owner: Int[Array, " tokens"]  # the sentence of each token
    lengths: Int[Array, " sentences"]
    offsets: Int[Array, " sentences"]  # the first token of each sentence
    numbers: Int[Array, " sentences"]  # the place of each sentence in the input
    positions: Int[Array, " spans"]  # the first token of each span
    groups: Int[Array, " spans"]  # width * states + state
    first_cells: Int[Array, "widths states"]  # where each group starts; -1 if it has no cells
    class_ends: Int[Array, " classes"]  # the tile after the last of each class of split counts
    sizes: Sizes = field(metadata={"static": True})
    depth: int | None = field(metadata={"static": True})

    @property
    def most_splits(self) -> int:
        return self.first_cells.shape[-2] - 2

    @property
    def root_state(self) -> int:
        return self.first_cells.shape[-1] - 1

    @property
    def empty_cell(self) -> int:
        """The last cell of the chart, which has no derivations."""
        return self.words.shape[-1] + self.positions.shape[-1]

    def cell(
        self, position: Int[Array, "..."], width: Array | np.ndarray, state: Array | int
    ) -> Int[Array, "..."]:
        """Where a span lies in the chart."""
        return self._cell(self.owner[position], position, width, state)

    def shared_cells(self) -> Int[Array, " cells"]:
        """For each cell, the one that has the same span in the root's state."""
        width = self.groups.astype(jnp.int32) // (self.root_state + 1)
        spans = self.cell(self.positions, width, self.root_state)
        return jnp.concatenate([jnp.arange(len(self.words)), spans, jnp.array([self.empty_cell])])

    def child_states(self, state: Int[Array, " spans"]) -> Int[Array, "spans 2"]:
        return jnp.asarray(child_states(self.depth))[state]

    def children(
        self,
        position: Int[Array, " spans"],
        width: Int[Array, " spans"],
        state: Int[Array, " spans"],
        left_width: Int[Array, "#spans splits"],
    ) -> tuple[Int[Array, "spans splits"], Int[Array, "spans splits"]]:
        """The left and right cells of each split. A split past the end has an empty cell."""
        owner, position = self.owner[position][:, None], position[:, None]
        states = self.child_states(state)
        right_width = jnp.maximum(width[:, None] - left_width, 0)
        left_width = jnp.where(right_width > 0, left_width, 0)
        return (
            self._cell(owner, position, left_width, states[:, :1]),
            self._cell(owner, position + left_width, right_width, states[:, 1:]),
        )

    def _cell(self, owner: Array, position: Array, width: Any, state: Array | int) -> Array:
        first = self.first_cells.ravel()[width * self.first_cells.shape[-1] + state]
        # Every earlier sentence is at least as long, and has width - 1 fewer spans than words.
        where: Any = np.where if isinstance(first, np.ndarray) else jnp.where
        return where(first < 0, self.empty_cell, first + position - owner * (width - 1))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Batch:
    """Sentences ready for the chart. `blocks` is a `Block` with a leading axis."""

    blocks: Block
    lengths: Int[Array, " sentences"]
    slots: Int[Array, " sentences"]  # where each sentence is among those of all blocks
    vocabulary: Vocabulary | None = field(default=None, metadata={"static": True})

    def in_input_order(self, values: Values) -> Values:
        """From a row for each block to a value for each sentence."""
        return values.reshape(-1)[self.slots]

    def split(self) -> list[Block]:
        """Each block on its own."""
        return [
            jax.tree.map(lambda array: array[index], self.blocks)  # noqa: B023
            for index in range(len(self.blocks.words))
        ]


def pack(
    sentences: Iterable[Any],
    vocabulary: Vocabulary | None = None,
    *,
    depth: int | None = None,
    sizes: Sizes | None = None,
) -> Batch:
    """Schedule sentences of words, or of word ids if no `vocabulary` is given.

    With `depth`, the chart holds only trees of at most that left-corner depth.
    """
    encoded = list(map(vocabulary.encode, sentences) if vocabulary is not None else sentences)
    lengths = np.array([len(words) for words in encoded], np.int32)
    if not len(lengths) or lengths.min() < 1 or lengths.max() > MAX_LENGTH:
        raise JaxgramError(f"a batch needs sentences, each of 1 to {MAX_LENGTH} words")
    if depth is not None:
        check_range("depth", depth, 1, MAX_DEPTH)
    sizes = sizes or (CPU_SIZES if jax.default_backend() == "cpu" else ACCELERATOR_SIZES)
    most_splits = next(splits for splits in _MOST_SPLITS if splits >= lengths.max() - 1)
    members = list(_partition(lengths, depth, sizes))
    blocks = [
        _schedule([encoded[n] for n in numbers], numbers, most_splits, depth, sizes)
        for numbers in members
    ]
    stacked = _stack(blocks, sizes)
    slots = np.empty_like(lengths)
    for index, numbers in enumerate(members):
        slots[numbers] = index * stacked.lengths.shape[1] + np.arange(len(numbers))
    fields: Any = (lengths, slots, vocabulary)
    return Batch(stacked, *fields)


def lone_sentence(length: int, depth: int | None) -> Block:
    """The schedule of one sentence, with tiles no larger than it needs."""
    most_splits = SPLIT_CLASSES[np.searchsorted(SPLIT_CLASSES, length - 1)]
    sizes = Sizes(tile=max(length - 1, 1), block=0, frontier=1)
    return _schedule([[0] * length], np.zeros(1), most_splits, depth, sizes)


def _limits(sizes: Sizes) -> dict[str, int]:
    return {"spans": sizes.block, "tokens": sizes.block // 8, "sentences": sizes.block // 64}


def _partition(lengths: np.ndarray, depth: int | None, sizes: Sizes) -> Iterator[np.ndarray]:
    """The sentence numbers of each block."""
    order = np.argsort(-lengths, kind="stable")
    states = [len(distinct_states(depth, w)) * (w > 1) for w in range(lengths.max() + 1)]
    spans = np.cumsum(np.cumsum(states))[lengths[order]]
    needs = {"spans": spans, "tokens": lengths[order], "sentences": np.ones_like(spans)}
    totals = {axis: np.append(0, np.cumsum(need)) for axis, need in needs.items()}
    start = 0
    while start < len(order):
        end = min(
            int(np.searchsorted(totals[axis], totals[axis][start] + limit, "right")) - 1
            for axis, limit in _limits(sizes).items()
        )
        yield order[start : max(end, start + 1)]
        start = max(end, start + 1)


def _schedule(
    sentences: Sequence[Sequence[int]],
    numbers: np.ndarray,
    most_splits: int,
    depth: int | None,
    sizes: Sizes,
) -> Block:
    """One block of sentences, longest first, with no padding but that of its tiles."""
    lengths = np.array([len(words) for words in sentences], np.int32)
    offsets = np.cumsum(lengths, dtype=np.int32) - lengths
    owner = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    remaining = (offsets + lengths)[owner] - np.arange(len(owner))
    states = len(child_states(depth))
    first_cells = np.full((most_splits + 2, states), -1, np.int32)
    first_cells[1] = 0
    runs: list[tuple[int, np.ndarray]] = []
    filled = 0

    def append(group: int, positions: np.ndarray) -> None:
        nonlocal filled
        runs.append((group, positions))
        filled += len(positions)

    for width in range(2, lengths[0] + 1):
        positions = np.flatnonzero(remaining >= width)
        # A span lies at least len(positions) cells after its children.
        if len(positions) < sizes.tile:
            append(0, np.zeros(-filled % sizes.tile, int))
        for state in distinct_states(depth, width):
            first_cells[width, state:] = len(owner) + filled
            append(width * states + state, positions)
    append(0, np.zeros(-filled % sizes.tile if filled else sizes.tile, int))
    groups = np.concatenate([np.full(len(run), group, np.int16) for group, run in runs])
    splits = np.maximum.accumulate(groups.reshape(-1, sizes.tile).max(1) // states - 1)
    classes = SPLIT_CLASSES[: np.searchsorted(SPLIT_CLASSES, most_splits) + 1]
    arrays: dict[str, Any] = {
        "words": np.concatenate(sentences).astype(np.int32),
        "owner": owner,
        "lengths": lengths,
        "offsets": offsets,
        "numbers": numbers.astype(np.int32),
        "positions": np.concatenate([run for _, run in runs]).astype(np.int32),
        "groups": groups,
        "first_cells": first_cells,
        "class_ends": np.searchsorted(splits, classes, "right").astype(np.int32),
    }
    return Block(**arrays, sizes=sizes, depth=depth)


def _stack(blocks: list[Block], sizes: Sizes) -> Block:
    """Pad to bucketed shapes. On a CPU nearly all inputs share one, and so one compilation."""
    floors = _limits(min(sizes, CPU_SIZES))
    floors["spans"] += floors["spans"] // 4  # for part-filled tiles

    def padded(axis: str, *names: str) -> dict[str, Any]:
        size = floors[axis]
        while size < max(len(getattr(block, names[0])) for block in blocks):
            size = 2 * size or 1
        stacks = {n: np.zeros((len(blocks), size), getattr(blocks[0], n).dtype) for n in names}
        for name, stack in stacks.items():
            for row, block in zip(stack, blocks, strict=True):
                row[: len(getattr(block, name))] = getattr(block, name)
        return stacks

    fields = padded("tokens", "words", "owner") | padded("spans", "positions", "groups")
    fields |= padded("sentences", "lengths", "offsets", "numbers")
    spare_tokens = np.array([fields["words"].shape[1] - len(block.words) for block in blocks])
    first_cells = np.stack([block.first_cells for block in blocks])
    fields["first_cells"] = first_cells + (first_cells > 0) * np.int32(spare_tokens[:, None, None])
    fields["class_ends"] = np.stack([block.class_ends for block in blocks])
    return Block(**fields, sizes=sizes, depth=blocks[0].depth)
