"""Independent jobs, here or on Slurm."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from jaxgram.corpus.files import PathLike
from jaxgram.errors import JaxgramError

T = TypeVar("T")

Slurm = Mapping[str, Any] | str
"""Options of `sbatch` by their long names, as a mapping or as `partition=gpu time=2:00:00`."""

_DEFAULTS = {"job-name": "jaxgram", "time": "24:00:00"}


def run_jobs(
    function: Callable[[T], object], items: Sequence[T], slurm: Slurm, logs: PathLike
) -> None:
    """Call the function on each item in one Slurm job array, and wait for all of them."""
    options = _DEFAULTS | {name.replace("_", "-"): v for name, v in _as_mapping(slurm).items()}
    try:
        import submitit
    except ImportError:
        raise JaxgramError("--slurm needs submitit: install jaxgram's extra [cluster]") from None
    try:
        executor = submitit.SlurmExecutor(Path(logs).resolve())
        # A job is one process, and some versions of srun would give it just one of its cores.
        executor.update_parameters(additional_parameters=options, use_srun=False)
        jobs = executor.map_array(function, items)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        raise JaxgramError(f"Slurm did not take the jobs: {cause}") from None
    if failed := [job for job in jobs if job.exception()]:
        cause = f"{len(failed)} of {len(jobs)} jobs failed; see {failed[0].paths.stderr}"
        raise JaxgramError(f"{cause}. The same command carries on from the last checkpoints")


def _as_mapping(slurm: Slurm) -> Mapping[str, Any]:
    if not isinstance(slurm, str):
        return slurm
    pairs = [option.lstrip("-").partition("=") for option in slurm.split()]
    return {name: value or True for name, _, value in pairs}
