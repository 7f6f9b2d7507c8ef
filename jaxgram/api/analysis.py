"""Whole batches through the chart, on every core, in memory that does not grow with the batch."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxgram.corpus.sentence import Corpus
from jaxgram.pcfg import decoding
from jaxgram.pcfg.batch import MAX_LENGTH, Batch, Block, pack
from jaxgram.pcfg.chart import Weights
from jaxgram.pcfg.em import expect
from jaxgram.pcfg.grammar import Counts, Grammar
from jaxgram.pcfg.inference import add_expected, score_block
from jaxgram.pcfg.parses import Parses
from jaxgram.runs.threads import count_blocks, exactly_compiled, in_threads, jitted, map_blocks


def batch_for(grammar: Grammar, corpus: Corpus) -> Batch:
    for sentence in corpus:
        if len(sentence) > MAX_LENGTH:
            raise sentence.error(
                f"{len(sentence):,} words in a sentence; the limit is {MAX_LENGTH}"
            )
    return pack(corpus, grammar.vocabulary, depth=grammar.depth)


def log_probs(grammar: Grammar, batch: Batch) -> Float[np.ndarray, " sentences"]:
    scores = map_blocks(exactly_compiled(score_block), grammar, batch.split())
    return batch.in_input_order(np.stack(list(scores)))


def expectations(grammar: Grammar, batch: Batch) -> tuple[Counts, Float[np.ndarray, " sentences"]]:
    """The expected count of each rule, and the log probability of each sentence."""
    zeros = Counts.zeros(grammar.categories, len(grammar.vocabulary), jnp.float32)
    counts, scores = count_blocks(expect, add_expected, zeros, grammar, batch.split(), None)
    return counts, batch.in_input_order(scores)


def marginals(grammar: Grammar, batch: Batch, labelled: bool) -> list[np.ndarray]:
    """For each sentence, a table by start and end."""
    tables: dict[int, np.ndarray] = {}
    blocks = batch.split()
    results = map_blocks(exactly_compiled(decoding.labelled_marginals), grammar, blocks)
    for block, result in zip(blocks, results, strict=True):
        cells = np.asarray(result) if labelled else np.sum(np.asarray(result), 1)
        for slot, length in enumerate(block.lengths[block.lengths > 0].tolist()):
            start, end = np.triu_indices(length + 1, 1)
            table = np.zeros((length + 1, length + 1, *cells.shape[1:]), cells.dtype)
            table[start, end] = cells[
                block.cell(block.offsets[slot] + start, end - start, block.root_state)
            ]
            tables[int(block.numbers[slot])] = table
    return [tables[number] for number in range(len(tables))]


def viterbi_parses(grammar: Grammar, batch: Batch) -> Parses:
    return Parses.from_blocks(batch, map_blocks(jitted(decoding.viterbi), grammar, batch.split()))


def consensus_parses(grammars: Sequence[Grammar], batch: Batch) -> Parses:
    """The trees with the most expected brackets under all the grammars. The first labels them."""
    tables = [jitted(Grammar.by_word)(grammar) for grammar in grammars]

    def decode(block: Block) -> decoding.Decoded:
        block = jax.device_put(block)

        def marginals_under(table: Weights) -> Array:
            return exactly_compiled(decoding.labelled_marginals)(
                jitted(Weights.at_tokens)(table, block), block
            )

        labelled = marginals_under(tables[0])
        total = sum((marginals_under(table).sum(1) for table in tables[1:]), labelled.sum(1))
        return jitted(decoding.minimum_bayes_risk)(block, total / len(tables), labelled)

    return Parses.from_blocks(batch, in_threads(decode, batch.split()))
