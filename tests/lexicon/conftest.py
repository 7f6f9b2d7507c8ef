import jax
import pytest
from jax._src import compiler

import jaxgram as jg

TABLE_1 = {
    "TO _ NP": (1, 1, 5, 1, 3, 2),
    "TO _ NP PP": (1, 1, 2, 2, 1, 1),
    "TO ADVP _ NP": (0, 0, 0, 0, 0, 1),
    "TO ADVP _ NP PP": (0, 0, 0, 0, 0, 1),
    "NP _ NP .": (0, 2, 0, 0, 0, 0),
    "NP _ NP PP .": (1, 0, 0, 0, 0, 0),
    "NP MD _ NP": (1, 0, 0, 0, 0, 0),
    "NP MD _ NP PP-TMP": (0, 0, 0, 0, 1, 0),
    "NP MD _ PP PP": (0, 0, 0, 0, 0, 1),
    "TO _ PP": (0, 0, 0, 1, 0, 0),
    "TO _ S": (1, 0, 0, 0, 0, 0),
    "NP _ SBAR .": (0, 2, 0, 0, 0, 0),
}
VERBS = ("encourage", "question", "fund", "merge", "repay", "remove")


@pytest.fixture(scope="session")
def table_1():
    """The counts in Table 1 of Eisner (2002), as entries."""
    return jg.lexicon.read_entries(
        (verb, frame)
        for frame, counts in TABLE_1.items()
        for verb, count in zip(VERBS, counts, strict=True)
        for _ in range(count)
    )


@pytest.fixture(scope="session")
def sample_entries():
    return jg.lexicon.extract(jg.sample_corpus())


@pytest.fixture(scope="module", autouse=True)
def _compile_quickly():
    """These graphs are tiny, so optimising their programs takes far longer than running them."""
    usual = compiler.get_compile_options

    def with_simple_emitters(*arguments, env_options_overrides=None, **options):
        overrides = {"xla_cpu_use_fusion_emitters": False, **(env_options_overrides or {})}
        return usual(*arguments, env_options_overrides=overrides, **options)

    with pytest.MonkeyPatch.context() as patch:
        # This halves the time. Only XLA_FLAGS offers it in public, and that would bind every test.
        if jax.__version_info__ < (0, 11):
            patch.setattr(compiler, "get_compile_options", with_simple_emitters)
        jax.config.update("jax_disable_most_optimizations", True)
        yield
        jax.config.update("jax_disable_most_optimizations", False)
