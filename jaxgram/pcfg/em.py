"""Inside-outside: expected counts, then the grammar that makes them likeliest."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxgram.pcfg import gibbs
from jaxgram.pcfg.batch import Block
from jaxgram.pcfg.chart import Weights
from jaxgram.pcfg.grammar import Counts, Grammar
from jaxgram.pcfg.inference import add_expected, block_expectations
from jaxgram.pcfg.learning import Learner, Prior, State

# Too small to show in a float32 likelihood. It keeps new text parsable, and the chart scaled.
_LEAST_COUNT = 1e-15


def expect(
    weights: Weights, block: Block, key: PRNGKeyArray | None = None
) -> tuple[Float[Array, " sentences"], Weights]:
    log_probs, expectations = block_expectations(weights, block)
    return log_probs, expectations.counts


def maximise(key: PRNGKeyArray, like: Grammar, counts: Counts, prior: Prior) -> Grammar:
    root, binary, lexical = (jnp.log(count + _LEAST_COUNT) for count in counts)
    return replace(like, root=root, binary=binary, lexical=lexical).normalised()


def init(key: PRNGKeyArray, *model: object, **options: object) -> State:
    """Takes the arguments of the sampler's `init`. The prior only shapes this first grammar."""
    state = gibbs.init(key, *model, **options)
    return state._replace(counts=jax.tree.map(lambda n: n.astype(jnp.float32), state.counts))


EM = Learner(expect, add_expected, maximise)
step = jax.jit(EM.step)
