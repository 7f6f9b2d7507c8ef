"""The sweep and all that is measured in sweeps, through Python."""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

import jaxgram as jg
from benchmarks.measuring import cold_and_warm, gigabytes, seconds, sentences
from jaxgram.api import analysis
from jaxgram.pcfg import gibbs
from jaxgram.pcfg.depth import distinct_states
from jaxgram.runs import sweeps
from jaxgram.runs.cost import inside_operations, matmul_rate


class Chains:
    """As many chains of the paper's model as the device runs at once."""

    def __init__(self, corpus: list[Any], categories: int = 30, depth: int | None = None) -> None:
        vocabulary = jg.Vocabulary.of(corpus)
        self.batch = jg.pack(corpus, vocabulary, depth=depth)
        self._sweeps = sweeps.sweeps_for(gibbs.GIBBS, self.batch)
        self.count = self._sweeps.chains_at_once
        self._keys = (jax.random.key(number) for number in range(2**31))
        self.states = [gibbs.init(key, vocabulary, categories) for key in self._next_keys()]

    def _next_keys(self) -> list[jax.Array]:
        return [next(self._keys) for _ in range(self.count)]

    def sweep(self) -> None:
        results = jax.block_until_ready(self._sweeps(self._next_keys(), self.states))
        self.states = [state for state, _ in results]


def sweep(
    treebanks: str,
    count: int | None,
    lengths: range,
    categories: int = 30,
    depth: int | None = None,
) -> list[dict[str, Any]]:
    corpus = sentences(treebanks, count, lengths)
    chains = Chains(corpus, categories, depth)
    cold, warm = cold_and_warm(chains.sweep, 10)
    peak = gigabytes()
    # A slow moment on a shared host would flatter the sweep, so the product gets many tries.
    rate = matmul_rate(repeats=60)
    # Under a bound, a span has a cell for each of its states.
    operations = (
        inside_operations(corpus, categories)
        if depth is None
        else sum(
            2 * categories**2 * (n - w + 1) * (w - 1 + categories) * len(distinct_states(depth, w))
            for n in map(len, corpus)
            for w in range(2, n + 1)
        )
    )
    row = {
        "Treebanks": treebanks,
        "Sentences": len(corpus),
        "Words": f"{min(map(len, corpus))}–{max(map(len, corpus))}",
        "C": categories,
        "Depth": depth or "",
        "GFLOP": operations / 1e9,
        "Sweep (s)": warm / chains.count,
        "Matmul (GFLOP/s)": rate / 1e9,
        "Efficiency (%)": 100 * operations * chains.count / warm / rate,
        "Compiling (s)": cold - warm,
        "Peak (GB)": peak,
    }
    return [row]


def sharded(treebanks: str, count: int, lengths: range, devices: int) -> list[dict[str, Any]]:
    """The program that several devices run, here on simulated ones."""
    jax.config.update("jax_num_cpu_devices", devices)
    return sweep(treebanks, count, lengths)


def features(treebanks: str, count: int) -> list[dict[str, Any]]:
    corpus = jg.read_corpus(sentences(treebanks, count, range(41)))
    chains = Chains(list(corpus))
    chains.sweep()
    grammar, batch = chains.states[0].grammar, chains.batch
    gradient = jax.jit(jax.grad(lambda grammar, batch: jg.log_prob(grammar, batch).sum()))
    pair = jax.tree.map(lambda weights: jnp.stack([weights] * 2), grammar)
    mapped = jax.jit(jax.vmap(jg.log_prob, (0, None)))
    key, state = jax.random.key(0), chains.states[0]
    work: dict[str, Callable[[], object]] = {
        "score": lambda: jg.score(grammar, corpus),
        "expected_counts": lambda: jax.block_until_ready(jg.expected_counts(grammar, corpus)),
        "span_marginals": lambda: jg.span_marginals(grammar, corpus),
        "Viterbi, as arrays": lambda: analysis.viterbi_parses(grammar, batch),
        "parse, viterbi": lambda: list(jg.parse(grammar, corpus)),
        "parse, mbr": lambda: list(jg.parse(grammar, corpus, decode="mbr")),
        "predictors": lambda: jg.predictors(grammar, corpus),
        "jit(log_prob)": lambda: jax.block_until_ready(jg.log_prob(grammar, batch)),
        "vmap(log_prob), two grammars": lambda: jax.block_until_ready(mapped(pair, batch)),
        "gibbs.step": lambda: jax.block_until_ready(gibbs.step(key, state, batch)),
        "jit(grad(log_prob))": lambda: jax.block_until_ready(gradient(grammar, batch)),
    }

    def row(name: str, call: Callable[[], object]) -> dict[str, Any]:
        cold = seconds(call)
        # In turns, so that both see the host in the same moods.
        turns = [(seconds(call), seconds(chains.sweep) / chains.count) for _ in range(6)]
        warm, unit = map(min, zip(*turns, strict=True))
        times = {"First (s)": cold, "Warm (s)": warm, "Sweeps": warm / unit}
        return {"Call": name, **times, "Peak (GB)": gigabytes()}

    return [row(name, call) for name, call in work.items()]


def overhead(treebanks: str, count: int, duration: float = 45) -> list[dict[str, Any]]:
    """The share of a saved run, with progress, that passes between its sweeps."""
    corpus = sentences(treebanks, count, range(41))
    iterations = round(duration / cold_and_warm(Chains(corpus).sweep, 1)[1])
    spans: list[tuple[float, float]] = []
    kind = type(sweeps.sweeps_for(gibbs.GIBBS, jg.pack([[0]])))
    untimed = kind.__call__

    def timed(*arguments: Any) -> Any:
        start, result = time.perf_counter(), jax.block_until_ready(untimed(*arguments))
        spans.append((start, time.perf_counter()))
        return result

    kind.__call__ = timed
    with tempfile.TemporaryDirectory() as folder:
        jg.induce(corpus, out=f"{folder}/warm", iterations=1, progress=False)
        spans.clear()
        whole = seconds(lambda: jg.induce(corpus, out=f"{folder}/run", iterations=iterations))
    between = spans[-1][1] - spans[0][0] - sum(end - start for start, end in spans)
    ends = whole - (spans[-1][1] - spans[0][0])
    row = {"Sweeps": iterations, "Run (s)": whole, "Before and after the sweeps (s)": ends}
    return [row | {"Between sweeps (%)": 100 * between / whole}]
