"""Log-linear edit arcs and HALT, normalised over all the arcs that leave a vertex.

An arc's score is its context's weights, plus the word's and the whole frame's weights for its
channel. The channels are Insert by side and class of symbol, then each other edit, then HALT. So a
vertex's normaliser is one dot product over channels, however many arcs go unexplored.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxgram.corpus.vocabulary import numbered
from jaxgram.lexicon.alphabet import halves
from jaxgram.lexicon.exploration import Arcs, Explored
from jaxgram.lexicon.indexing import ABSENT, AnyArray, Weights, look_up, take
from jaxgram.lexicon.inventory import Context, Inventory
from jaxgram.lexicon.start import Heads, Tables, Vertices, head_weights

_MOST_LOCAL_FEATURES = 16
_VIEWS_OF_A_SIDE = 3


class Contexts(NamedTuple):
    """The open contexts, where an edit brings in any symbol, are also listed on their own."""

    features: Int[AnyArray, "contexts templates"]
    open: Int[AnyArray, " contexts"]
    open_context: Int[AnyArray, " open"]
    open_features: Int[AnyArray, "open templates"]
    open_kind: Int[AnyArray, " open"]
    open_identity: Int[AnyArray, " open"]


class Sites(NamedTuple):
    """Where edits apply in each frame. Gaps are the sites of Insert; slots number the sums."""

    frame_features: Float[AnyArray, "frames features"]
    gap_open: Int[AnyArray, " gaps"]
    gap_slot: Int[AnyArray, " gaps"]
    other_context: Int[AnyArray, " others"]
    other_slot: Int[AnyArray, " others"]


class ScoredLinks(NamedTuple):
    context: Int[AnyArray, " links"]
    open: Int[AnyArray, " links"]
    symbol: Int[AnyArray, " links"]
    frame: Int[AnyArray, " links"]
    channel: Int[AnyArray, " links"]


class HeadArcs(NamedTuple):
    source: Int[AnyArray, " arcs"]
    target: Int[AnyArray, " arcs"]
    link: Int[AnyArray, " arcs"]
    head: Int[AnyArray, " arcs"]
    channel: Int[AnyArray, " arcs"]


class EditIndex(NamedTuple):
    """`into_observed` is there when an entry's weight scales every arc into it."""

    contexts: Contexts
    sites: Sites
    links: ScoredLinks
    arcs: HeadArcs
    into_observed: HeadArcs | None


def index_edits(inventory: Inventory, explored: Explored) -> EditIndex:
    frames, links, classes = explored.frames, explored.links, inventory.classes
    of_site = [inventory.context(frames[at], edit, rewrite) for at, edit, rewrite in explored.sites]
    distinct = numbered(of_site)
    contexts = _index_contexts(inventory, distinct)
    context = look_up(distinct, of_site)
    frame = np.array([site.frame for site in explored.sites])
    edit, side = np.array([(c.edit, c.side) for c in distinct])[context].T
    is_gap = edit == 0
    sites = Sites(
        _frame_features(inventory, explored),
        contexts.open[context[is_gap]],
        (2 * frame + side)[is_gap],
        context[~is_gap],
        ((len(inventory.edits) - 1) * frame + edit - 1)[~is_gap],
    )
    inserted = side[links.site] * classes + links.symbol.clip(max=classes - 1)
    channel = np.where(is_gap[links.site], inserted, 2 * classes + edit[links.site] - 1)
    at = context[links.site]
    scored = ScoredLinks(at, contexts.open[at], links.symbol, links.source, channel)

    def with_heads(arcs: Arcs) -> HeadArcs:
        head = explored.vertex_head[arcs.source]
        return HeadArcs(arcs.source, arcs.target, arcs.link, head, channel[arcs.link])

    scales_arcs = inventory.design.exceptions == "arcs"
    into_observed = with_heads(explored.arcs_into_observed) if scales_arcs else None
    return EditIndex(contexts, sites, scored, with_heads(explored.arcs), into_observed)


def _index_contexts(inventory: Inventory, contexts: dict[Context, int]) -> Contexts:
    width = _MOST_LOCAL_FEATURES + len(inventory.extensions.arc_features)
    opened = numbered(context for context in contexts if context.is_open)

    def features(known: dict[str, int], rows: dict[Context, int]) -> np.ndarray:
        table = np.full((len(rows), width), ABSENT)
        for context, row in rows.items():
            found = look_up(known, inventory.feature_names(context))
            table[row, : len(found)] = found
        return table

    plain, conjoined = inventory.edit_features
    return Contexts(
        features(plain, contexts),
        look_up(opened, contexts),
        look_up(contexts, opened),
        features(conjoined, opened),
        np.array([2 * context.edit + context.side for context in opened]),
        np.array([context.identity for context in opened]),
    )


def _frame_features(inventory: Inventory, explored: Explored) -> Float[np.ndarray, "frames _"]:
    """For each side: which symbols it has, which is nearest the head, and which is outermost."""
    rows, last = len(explored.frames), inventory.classes - 1
    if not inventory.design.edits_see_frame:
        return np.zeros((rows, 0), np.float32)
    features = np.zeros((rows, 2, _VIEWS_OF_A_SIDE, inventory.classes), np.float32)
    for row, frame in enumerate(explored.frames):
        for side, half in enumerate(halves(frame)):
            classes = [min(inventory.alphabet.index[symbol], last) for symbol in half] or [0]
            for present in classes:
                features[row, side, 0, present] = 1
            features[row, side, 1, classes[0]] = features[row, side, 2, classes[-1]] = 1
    return features.reshape(rows, -1)


def edit_shapes(inventory: Inventory) -> dict[str, tuple[int, ...]]:
    plain, conjoined = inventory.edit_features
    shapes = {
        "halt": (),
        "edit_context": (len(plain),),
        "edit_class": (len(conjoined), inventory.classes),
        "edit_symbol": (2 * len(inventory.edits), len(inventory.alphabet)),
    }
    if inventory.design.edits_see_frame:
        shapes["frame_edit"] = (2 * _VIEWS_OF_A_SIDE * inventory.classes, inventory.channels)
    extra = [template.__name__ for template in inventory.extensions.word_features]
    for template, known in inventory.word_features.items():
        if inventory.design.edits_see_word or template in (*extra, "category"):
            shapes[f"{template}_edit"] = (len(known), inventory.channels)
    return shapes


def edit_log_probs(
    weights: Weights, tables: Tables, heads: Heads, vertices: Vertices, index: EditIndex
) -> tuple[Float[Array, " arcs"], Float[Array, " vertices"]]:
    """The log probability of each explored edit arc, and of HALT from each vertex."""
    links = index.links
    closed, opened = _context_scores(weights, tables, index.contexts)
    masses = _channel_masses(weights, tables, index, closed, opened)
    by_frame = jnp.zeros_like(masses)
    if "frame_edit" in weights:
        by_frame = jnp.matmul(index.sites.frame_features, weights["frame_edit"])
    by_head = head_weights(weights, heads, "edit", masses.shape[1])
    normaliser = _dot_at(vertices, masses * jnp.exp(by_frame), jnp.exp(by_head))

    is_open = links.open != ABSENT
    of_link = jnp.where(
        is_open, take(opened, links.open, links.symbol), take(closed, links.context)
    )
    of_link += take(by_frame, links.frame, links.channel)

    def scores(arcs: HeadArcs) -> Float[Array, " arcs"]:
        return take(of_link, arcs.link) + take(by_head, arcs.head, arcs.channel)

    of_arc = scores(index.arcs)
    if (into := index.into_observed) is not None:
        own = take(weights["entry"], vertices.entry)
        gained = jnp.exp(scores(into)) * jnp.expm1(take(own, into.target))
        normaliser = normaliser.at[into.source].add(gained, mode="drop")
        of_arc += take(own, index.arcs.target)
    log_normaliser = jnp.log(normaliser)
    halt = take(by_frame[:, -1], vertices.frame) + take(by_head[:, -1], vertices.head)
    return of_arc - take(log_normaliser, index.arcs.source), weights["halt"] + halt - log_normaliser


def _dot_at(
    vertices: Vertices,
    of_frame: Float[Array, "frames channels"],
    of_head: Float[Array, "heads channels"],
) -> Float[Array, " vertices"]:
    """A channel at a time, which is twice as fast as filling a vertices × channels table."""

    @jax.checkpoint
    def add(total: Array, channel: tuple[Array, Array]) -> tuple[Array, None]:
        return total + take(channel[0], vertices.frame) * take(channel[1], vertices.head), None

    return jax.lax.scan(add, jnp.zeros(len(vertices.head)), (of_frame.T, of_head.T))[0]


def _context_scores(
    weights: Weights, tables: Tables, contexts: Contexts
) -> tuple[Float[Array, " contexts"], Float[Array, "open symbols"]]:
    closed = take(weights["edit_context"], contexts.features).sum(axis=1)
    opened = take(weights["edit_class"], contexts.open_features).sum(axis=1) @ tables.symbol_class.T
    opened += take(weights["edit_symbol"], contexts.open_kind) + tables.log_frequency[None, :]
    return closed, opened + take(closed, contexts.open_context)[:, None]


def _channel_masses(
    weights: Weights,
    tables: Tables,
    index: EditIndex,
    closed: Float[Array, " contexts"],
    opened: Float[Array, "open symbols"],
) -> Float[Array, "frames channels"]:
    """The summed exp(score) of every arc that leaves each frame, by channel."""
    contexts, sites = index.contexts, index.sites
    frames, other_edits = len(sites.frame_features), len(weights["edit_symbol"]) // 2 - 1
    symbol = jnp.arange(opened.shape[1])[None, :]
    has_arc = (symbol != 0) & (symbol != contexts.open_identity[:, None])
    by_class = jnp.where(has_arc, jnp.exp(opened), 0) @ tables.symbol_class
    is_open = contexts.open != ABSENT
    totals = jnp.where(is_open, take(by_class.sum(axis=1), contexts.open), jnp.exp(closed))
    inserts = jax.ops.segment_sum(take(by_class, sites.gap_open), sites.gap_slot, 2 * frames)
    others = jax.ops.segment_sum(
        take(totals, sites.other_context), sites.other_slot, other_edits * frames
    )
    halt = jnp.full((frames, 1), jnp.exp(weights["halt"]))
    return jnp.hstack([inserts.reshape(frames, -1), others.reshape(frames, -1), halt])
