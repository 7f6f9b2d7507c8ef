"""The arcs from START: a head-outward bigram, reweighted for finitely many frames.

The bigram sums to 1 over all frames, so the normaliser after reweighting is a finite sum:
Z = 1 + Σ bigram(frame) · (exp(weight) − 1), over the frames that have a weight.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxgram.corpus.vocabulary import numbered
from jaxgram.lexicon.alphabet import Bigram, bigrams
from jaxgram.lexicon.exploration import Explored
from jaxgram.lexicon.indexing import ABSENT, AnyArray, Weights, look_up, spread, take
from jaxgram.lexicon.inventory import Inventory


class Tables(NamedTuple):
    """The same for every query. `common` bigrams are those with weights for each word."""

    log_frequency: Float[AnyArray, " symbols"]
    symbol_class: Float[AnyArray, "symbols classes"]
    common: Int[AnyArray, "common 3"]
    listed_counts: Float[AnyArray, "common listed"]


class Heads(NamedTuple):
    number: Int[AnyArray, " heads"]
    features: Mapping[str, Int[AnyArray, " heads"]]

    @property
    def size(self) -> int:
        return len(self.number)


class Vertices(NamedTuple):
    """`listed` and `entry` number the weights of the frame and of the training entry, if any."""

    head: Int[AnyArray, " vertices"]
    frame: Int[AnyArray, " vertices"]
    listed: Int[AnyArray, " vertices"]
    entry: Int[AnyArray, " vertices"]


class Steps(NamedTuple):
    """A step is a bigram under one head. A use is a step in one vertex's frame."""

    head: Int[AnyArray, " steps"]
    bigram: Int[AnyArray, "steps 3"]
    common: Int[AnyArray, " steps"]
    use_step: Int[AnyArray, " uses"]
    use_vertex: Int[AnyArray, " uses"]


def _coded(inventory: Inventory, steps: dict[Bigram, int]) -> Int[np.ndarray, "bigrams 3"]:
    index = inventory.alphabet.index
    return np.array([(side, index[inner], index[outer]) for side, inner, outer in steps])


def index_tables(inventory: Inventory) -> Tables:
    counts = np.zeros((len(inventory.bigrams), len(inventory.listed_frames)))
    for frame, column in inventory.listed_frames.items():
        for bigram in bigrams(frame):
            counts[inventory.bigrams[bigram], column] += 1
    symbol_class = np.arange(len(inventory.alphabet)).clip(max=inventory.classes - 1)
    log_frequency = np.log(inventory.alphabet.frequencies)
    one_hot = np.eye(inventory.classes)[symbol_class]
    return Tables(log_frequency, one_hot, _coded(inventory, inventory.bigrams), counts)


def index_heads(inventory: Inventory, explored: Explored) -> Heads:
    features = {
        template: look_up(known, (inventory.word_feature(template, h) for h in explored.heads))
        for template, known in inventory.word_features.items()
    }
    return Heads(np.arange(len(explored.heads)), features)


def index_vertices(inventory: Inventory, explored: Explored) -> Vertices:
    head, frame, observed = explored.vertex_head, explored.vertex_frame, explored.observed
    listed = look_up(inventory.listed_frames, explored.frames)[frame]
    entry = np.full(len(head), ABSENT)
    entry[observed] = look_up(inventory.entries, map(explored.query_at, observed))
    return Vertices(head, frame, listed, entry)


def index_steps(inventory: Inventory, explored: Explored) -> Steps:
    in_frames = [
        (row, step) for row, frame in enumerate(explored.frames) for step in bigrams(frame)
    ]
    distinct = numbered(step for _, step in in_frames)
    use_vertex, member = spread(np.array([row for row, _ in in_frames]), explored.vertex_frame)
    use_bigram = look_up(distinct, (step for _, step in in_frames))[member]
    keys = explored.vertex_head[use_vertex] * len(distinct) + use_bigram
    steps, use_step = np.unique(keys, return_inverse=True)
    head, bigram = np.divmod(steps, len(distinct))
    common = look_up(inventory.bigrams, distinct)[bigram]
    return Steps(head, _coded(inventory, distinct)[bigram], common, use_step, use_vertex)


def start_shapes(inventory: Inventory) -> dict[str, tuple[int, ...]]:
    symbols = len(inventory.alphabet)
    own = "perturbation" if inventory.design.exceptions == "flow" else "entry"
    shapes = {
        "start_symbol": (2, symbols),
        "start_bigram": (2, symbols, symbols),
        "frame": (len(inventory.listed_frames),),
        own: (len(inventory.entries),),
    }
    for template, known in inventory.word_features.items():
        shapes[f"{template}_symbol"] = (len(known), 2 * inventory.classes)
        shapes[f"{template}_bigram"] = (len(known), len(inventory.bigrams))
    return shapes


def head_weights(
    weights: Weights, heads: Heads, kind: str, width: int
) -> Float[Array, "heads width"]:
    """The summed weights of each head's features, of one kind."""
    total = jnp.zeros((heads.size, width))
    for template, features in heads.features.items():
        if f"{template}_{kind}" in weights:
            total += take(weights[f"{template}_{kind}"], features)
    return total


def start_log_probs(
    weights: Weights, tables: Tables, heads: Heads, vertices: Vertices, steps: Steps
) -> Float[Array, " vertices"]:
    """log p(START → vertex), normalised over all frames."""
    log_steps, log_common = _bigram_log_probs(weights, tables, heads, steps)
    size = len(vertices.head)
    scores = jax.ops.segment_sum(take(log_steps, steps.use_step), steps.use_vertex, size)
    scores += take(weights["frame"], vertices.listed)
    normaliser = 1 + jnp.exp(log_common @ tables.listed_counts) @ jnp.expm1(weights["frame"])
    if "entry" in weights:
        own = take(weights["entry"], vertices.entry)
        normaliser = normaliser.at[vertices.head].add(jnp.exp(scores) * jnp.expm1(own), mode="drop")
        scores += own
    return scores - take(jnp.log(normaliser), vertices.head)


def _bigram_log_probs(
    weights: Weights, tables: Tables, heads: Heads, steps: Steps
) -> tuple[Float[Array, " steps"], Float[Array, "heads common"]]:
    """log p(next symbol | head, side, previous symbol), with no heads × symbols² table."""
    symbols, classes = tables.symbol_class.shape
    shared = weights["start_bigram"] + weights["start_symbol"][:, None, :]
    shared += tables.log_frequency[None, None, :]
    by_class = head_weights(weights, heads, "symbol", 2 * classes)
    by_bigram = head_weights(weights, heads, "bigram", len(tables.common))

    def column(bigram: Int[AnyArray, "bigrams 3"]) -> Int[Array, " bigrams"]:
        in_class = bigram[:, 0] * classes + jnp.minimum(bigram[:, 2], classes - 1)
        return jnp.where(bigram[:, 0] == ABSENT, ABSENT, in_class)

    side, previous, following = tables.common.T
    to_common = jax.nn.one_hot(column(tables.common), 2 * classes).T
    to_context = jax.nn.one_hot(side * symbols + previous, 2 * symbols)
    common = by_bigram + by_class @ to_common + shared[side, previous, following][None, :]
    rare = jnp.exp(shared).at[side, previous, following].set(0) @ tables.symbol_class
    totals = jnp.exp(by_class) @ jax.scipy.linalg.block_diag(rare[0].T, rare[1].T)
    log_totals = jnp.log(totals + jnp.exp(common) @ to_context)

    log_steps = take(shared, *steps.bigram.T) + take(by_class, steps.head, column(steps.bigram))
    log_steps += take(by_bigram, steps.head, steps.common)
    log_steps -= take(log_totals.reshape(-1, 2, symbols), steps.head, *steps.bigram.T[:2])
    return log_steps, common - log_totals @ to_context.T
