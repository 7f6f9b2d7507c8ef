"""torch-struct and NLTK on our grammar and sentences, where they are installed.

Each must give our answers before its time counts.
"""

from importlib.util import find_spec
from typing import Any

import jax
import numpy as np

import jaxgram as jg
from benchmarks.measuring import cold_and_warm, seconds, sentences

_OUR_BATCH, _TORCH_BATCH = 1000, 4


def compare(treebanks: str, length: int) -> list[dict[str, Any]]:
    corpus = sentences(treebanks, _OUR_BATCH, range(length, length + 1))
    grammar = jg.pcfg.gibbs.init(jax.random.key(0), jg.Vocabulary.of(corpus)).grammar
    ours = {
        "inside": lambda: jg.score(grammar, corpus),
        "marginals": lambda: jg.span_marginals(grammar, corpus),
        "Viterbi": lambda: list(jg.parse(grammar, corpus)),
    }
    each = {task: cold_and_warm(work, 1)[1] / len(corpus) for task, work in ours.items()}
    theirs = _torch_struct(grammar, corpus[:_TORCH_BATCH]) if find_spec("torch_struct") else {}
    if find_spec("nltk") and length <= 5:
        theirs |= _nltk(grammar, corpus[0])
    return [
        {
            "Task": task,
            "Words": length,
            "Peer": peer,
            "Peer (ms)": 1e3 * time,
            "jaxgram (ms)": 1e3 * each[task],
            "Ratio": time / each[task],
        }
        for (peer, task), time in theirs.items()
    ]


def _torch_struct(grammar: jg.Grammar, corpus: list[Any]) -> dict[tuple[str, str], float]:
    import torch
    import torch_struct

    # It keeps preterminals apart from nonterminals, so each category is one of both.
    words = np.array([grammar.vocabulary.encode(sentence) for sentence in corpus])
    terms = torch.tensor(np.asarray(grammar.lexical).T[words])
    rules, roots = (
        torch.tensor(np.stack([table] * len(corpus)))
        for table in (np.tile(grammar.binary, (1, 2, 2)), np.asarray(grammar.root))
    )
    weights = terms, rules, roots
    expected = [row.log_prob for row in jg.score(grammar, corpus)]
    np.testing.assert_allclose(torch_struct.CKY().sum(weights).detach(), expected, rtol=1e-4)
    work = {
        "inside": lambda: torch_struct.CKY().sum(weights),
        "marginals": lambda: torch_struct.CKY().marginals(weights),
        "Viterbi": lambda: torch_struct.CKY(torch_struct.MaxSemiring).marginals(weights),
    }
    return {
        ("torch-struct", task): cold_and_warm(call, 1)[1] / len(corpus)
        for task, call in work.items()
    }


def _nltk(grammar: jg.Grammar, sentence: Any) -> dict[tuple[str, str], float]:
    import nltk

    words = [word.lower() for word in sentence]
    # NLTK tries every rule at every span, so it is spared those of other sentences' words.
    whole = grammar.to_nltk()
    rules = [rule for rule in whole.productions() if rule.is_nonlexical() or rule.rhs()[0] in words]
    parser, found = nltk.ViterbiParser(nltk.CFG(whole.start(), rules), max_time=None), []
    time = seconds(lambda: found.extend(parser.parse(words)))
    assert jg.Tree.from_nltk(found[0][0]) == jg.parse(grammar, [words])[0]
    return {("NLTK", "Viterbi"): time}
