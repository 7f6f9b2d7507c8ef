"""The transformation model as pure functions of weights and a graph of index arrays."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxgram.lexicon import start
from jaxgram.lexicon.arcs import EditIndex, edit_log_probs, edit_shapes, index_edits
from jaxgram.lexicon.edits import EDITS
from jaxgram.lexicon.exploration import Explored
from jaxgram.lexicon.indexing import AnyArray, Weights, padded, take
from jaxgram.lexicon.inventory import Inventory
from jaxgram.lexicon.relaxation import Network, relax

_FIRST_HALT_PROBABILITY = 0.9
_FIRST_WEIGHT_OF_OTHER_EDITS = -3.0
_FEWEST_HEADS, _FEWEST_ROWS = 64, 2**15


class Graph(NamedTuple):
    """The explored vertices and arcs, with their features, as a pytree."""

    tables: start.Tables
    heads: start.Heads
    vertices: start.Vertices
    steps: start.Steps
    edits: EditIndex | None
    queries: Int[AnyArray, " queries"]


class Walk(NamedTuple):
    """Log probabilities of the arcs from START, between vertices, and to HALT.

    `perturbation` is the log of what multiplies the flow through each vertex, if anything does.
    """

    log_start: Float[Array, " vertices"]
    log_arc: Float[Array, " arcs"]
    source: Int[AnyArray, " arcs"]
    target: Int[AnyArray, " arcs"]
    log_halt: Float[Array, " vertices"]
    perturbation: Float[Array, " vertices"] | None

    @property
    def network(self) -> Network:
        log_start, log_arc, source, target, _, gain = self
        if gain is not None:
            log_start, log_arc = log_start + gain, log_arc + take(gain, target)
        return Network(log_start, log_arc, source, target)


class Scores(NamedTuple):
    log_probs: Float[Array, " queries"]
    converged: Bool[Array, ""]


class Data(NamedTuple):
    """How often each query of a graph was observed, and the prior variance of each group."""

    graph: Graph
    counts: Float[Array, " queries"]
    variances: dict[str, Float[Array, ""]]


def build_graph(inventory: Inventory, explored: Explored, *, pad: bool = False) -> Graph:
    """`pad` gives one of a few shapes, which saves compiling when queries come one by one."""
    tables, heads = start.index_tables(inventory), start.index_heads(inventory, explored)
    rest = (
        start.index_vertices(inventory, explored),
        start.index_steps(inventory, explored),
        index_edits(inventory, explored) if inventory.edits else None,
        explored.queries,
    )
    if pad:
        heads = jax.tree.map(lambda array: padded(array, _FEWEST_HEADS), heads)
        rest = jax.tree.map(lambda array: padded(array, _FEWEST_ROWS), rest)
    return jax.device_put(Graph(tables, heads, *rest))


def weight_shapes(inventory: Inventory) -> dict[str, tuple[int, ...]]:
    return start.start_shapes(inventory) | (edit_shapes(inventory) if inventory.edits else {})


def initial_weights(inventory: Inventory) -> Weights:
    """START as counts suggest, and a bias for HALT that a typical frame takes nine times in ten."""
    weights = {name: np.zeros(shape) for name, shape in weight_shapes(inventory).items()}
    alphabet = inventory.alphabet
    for side, previous in {bigram[:2] for bigram in alphabet.bigram_counts}:
        row = [alphabet.rough_log_prob((side, previous, symbol)) for symbol in alphabet.symbols]
        log_ratios = row - np.log(alphabet.frequencies)
        weights["start_bigram"][side, alphabet.index[previous]] = log_ratios.clip(-4, 4)
    if inventory.edits:
        # Few arcs but Insert's are explored. Were the rest likely at first, the mass that they
        # lose would drive HALT to 1, where no edit has any gradient left.
        plain, _ = inventory.edit_features
        for edit in EDITS[1:]:
            if edit.__name__ in plain:
                weights["edit_context"][plain[edit.__name__]] = _FIRST_WEIGHT_OF_OTHER_EDITS
        length = np.mean([len(frame) for _, frame in inventory.entries])
        any_symbol = 1 - alphabet.frequencies[0]
        others = (length - 1) * (2 + any_symbol) * math.exp(_FIRST_WEIGHT_OF_OTHER_EDITS)
        odds = _FIRST_HALT_PROBABILITY / (1 - _FIRST_HALT_PROBABILITY)
        weights["halt"] = np.array(math.log(odds * ((length + 1) * any_symbol + others)))
    return jax.device_put(weights)


def walk(weights: Weights, graph: Graph) -> Walk:
    tables, heads, vertices, steps, edits, _ = graph
    with jax.default_matmul_precision("highest"):
        log_start = start.start_log_probs(weights, tables, heads, vertices, steps)
        if edits is None:
            log_arc, log_halt = jnp.zeros(0), jnp.zeros_like(log_start)
            source: AnyArray = jnp.zeros(0, int)
            target = source
        else:
            log_arc, log_halt = edit_log_probs(weights, tables, heads, vertices, edits)
            source, target = edits.arcs.source, edits.arcs.target
    gain = take(weights["perturbation"], vertices.entry) if "perturbation" in weights else None
    return Walk(log_start, log_arc, source, target, log_halt, gain)


def halting_scores(walk: Walk, graph: Graph) -> Scores:
    """The probability that the walk halts at each query."""
    log_flow, converged, _ = relax(walk.network)
    log_probs = log_flow + walk.log_halt
    if walk.perturbation is not None:
        # All flow halts in the end, so the total is 1 plus what the perturbations added.
        head = graph.vertices.head
        added = -jnp.exp(log_flow) * jnp.expm1(-walk.perturbation)
        log_probs -= take(jnp.log1p(jax.ops.segment_sum(added, head, graph.heads.size)), head)
    return Scores(take(log_probs, graph.queries), converged)


@jax.jit
def score(weights: Weights, graph: Graph) -> Scores:
    """log p(frame | head word, category) for each query, and whether the flow converged."""
    return halting_scores(walk(weights, graph), graph)


def log_prior(weights: Weights, variances: dict[str, Float[Array, ""]]) -> Float[Array, ""]:
    """Gaussian, up to a constant. Weights with no variance, such as HALT's bias, are free."""
    terms = [jnp.sum(weights[name] ** 2) / variance for name, variance in variances.items()]
    return -0.5 * jnp.sum(jnp.array(terms))


def log_posterior(theta: Weights, data: Data) -> Float[Array, ""]:
    """log p(θ) + log p(D | θ) (Eisner 2002, eq. 1), or −inf if a perturbed flow diverges."""
    log_probs, converged = score(theta, data.graph)
    value = log_prior(theta, data.variances) + jnp.sum(data.counts * log_probs)
    return jnp.where(converged, value, -jnp.inf)
