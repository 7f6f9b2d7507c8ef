"""The `jaxgram` command. Nothing here loads JAX, so that --help answers at once."""

import atexit
import gc
import os
import signal
import sys
from typing import Any

import platformdirs
import typer

from jaxgram.cli import grammars, lexicon, treebanks
from jaxgram.errors import JaxgramError

app = typer.Typer(
    rich_markup_mode=None,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    help="Learn grammars: PCFG induction from raw text, and smoothed lexicons from treebanks.",
)
commands: list[Any] = [
    grammars.demo,
    grammars.induce,
    grammars.select,
    grammars.parse,
    grammars.score,
    treebanks.evaluate,
    treebanks.convert,
    grammars.export,
    grammars.generate,
    grammars.report,
    treebanks.download,
]
for command in commands:
    app.command()(command)
app.add_typer(lexicon.app, name="lexicon")


def run_as_program(program: typer.Typer) -> None:
    """With compiled programs kept on disk, UTF-8 output, and one line for each fault."""
    cache = str(platformdirs.user_cache_path("jaxgram") / "compiled")
    settings = {"jax_compilation_cache_dir": cache, "jax_persistent_cache_min_compile_time_secs": 0}
    for name, value in settings.items():
        if name.upper() not in os.environ:
            os.environ[name.upper()] = str(value)
            if "jax" in sys.modules:  # It reads the environment only as it loads.
                sys.modules["jax"].config.update(name, value)
    # Searching JAX's many objects for cycles, as it loads and at exit, would cost half a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Slurm and most supervisors ask with SIGTERM, and get a last checkpoint as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        program()
    except JaxgramError as error:
        sys.exit(f"jaxgram: {error}")
    except OSError as error:
        sys.exit(
            ": ".join(map(str, filter(None, ["jaxgram", error.filename, error.strerror or error])))
        )


def main() -> None:
    run_as_program(app)
