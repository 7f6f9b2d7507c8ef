"""Inside-outside: expected counts, then the grammar that makes them likeliest."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxgram.corpus.vocabulary import Vocabulary
from jaxgram.pcfg import gibbs
from jaxgram.pcfg.batch import Block
from jaxgram.pcfg.chart import Weights
from jaxgram.pcfg.grammar import Counts, Grammar
from jaxgram.pcfg.inference import add_expected, expect_block
from jaxgram.pcfg.learning import Learner, Prior, State, estimate
from jaxgram.pcfg.semiring import Semiring

# Too small to show in a float32 likelihood. It keeps new text parsable, and the chart scaled.
_LEAST_COUNT = 1e-15


def expect(
    semiring: Semiring, weights: Weights, block: Block, key: PRNGKeyArray | None = None
) -> tuple[tuple[Float[Array, " sentences"], Weights], Bool[Array, ""]]:
    (log_probs, expectations), is_exact = expect_block(semiring, weights, block)
    return (log_probs, expectations.counts), is_exact


def maximise(key: PRNGKeyArray, like: Grammar, counts: Counts, prior: Prior) -> Grammar:
    return estimate(like, counts, lambda own: Counts(*(jnp.log(n + _LEAST_COUNT) for n in own)))


def init(
    key: PRNGKeyArray, vocabulary: Vocabulary, categories: int = 30, prior: Prior = Prior()
) -> State:
    """A grammar drawn from the prior, which has no further say."""
    state = gibbs.init(key, vocabulary, categories, prior)
    return state._replace(counts=jax.tree.map(lambda n: n.astype(jnp.float32), state.counts))


EM = Learner(expect, add_expected, maximise)
step = jax.jit(EM.step)
