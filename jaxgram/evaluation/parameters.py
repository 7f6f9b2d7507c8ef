"""EVALB's parameter files."""

from dataclasses import dataclass, replace

from jaxgram.corpus.files import PathLike, read_text, source_name
from jaxgram.errors import InputError

Pairs = frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Parameters:
    """The settings of a `.prm` file, each named as its keyword is, with EVALB's defaults."""

    debug: int = 0
    max_error: int = 10
    cutoff_len: int = 40
    labeled: int = 1
    delete_label: frozenset[str] = frozenset()
    delete_label_for_length: frozenset[str] = frozenset()
    quote_label: frozenset[str] = frozenset()
    eq_label: Pairs = frozenset()
    eq_word: Pairs = frozenset()


COLLINS = Parameters(
    delete_label=frozenset({"TOP", "-NONE-", ",", ":", "``", "''", "."}),
    delete_label_for_length=frozenset({"-NONE-"}),
    eq_label=frozenset({("ADVP", "PRT")}),
)


def are_equal(first: str, second: str, pairs: Pairs) -> bool:
    return first == second or (first, second) in pairs or (second, first) in pairs


def read_parameters(path: PathLike) -> Parameters:
    parameters = Parameters()
    text = read_text(path)
    if not text.strip():
        raise InputError(source_name(path), None, "no settings")
    for number, line in enumerate(text.split("\n"), 1):
        keyword, *values = line.split() or ["#"]
        if keyword.startswith("#"):
            continue
        name = keyword.lower()
        if name not in vars(parameters):
            raise InputError(source_name(path), number, f"EVALB has no keyword {keyword[:40]!r}")
        setting = getattr(parameters, name)
        wanted = 2 if name.startswith("eq_") else 1
        # A comment may follow the values, though # is also one of Penn's tags.
        if len(values) > wanted and values[wanted].startswith("#"):
            del values[wanted:]
        if isinstance(setting, int):
            is_valid = len(values) == 1 and values[0].isdecimal() and len(values[0]) < 19
            expected, setting = "one whole number", is_valid and int(values[0])
        else:
            is_valid, expected = len(values) == wanted, ("one label", "two values")[wanted - 1]
            setting |= {tuple(values)} if wanted == 2 else set(values)
        if not is_valid:
            cause = f"{keyword} takes {expected}, not {' '.join(values)[:40]!r}"
            raise InputError(source_name(path), number, cause)
        parameters = replace(parameters, **{name: setting})
    return parameters
