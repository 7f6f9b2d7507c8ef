"""Transformation models of a syntactic lexicon (Eisner 2002), and the baselines for them."""

import importlib
from typing import Any

import lazy_loader

_load, _, _own_names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [*_own_names, "fit", "restore_lexicon"]


def __getattr__(name: str) -> Any:
    # The verbs that touch disk and terminal live a layer up, where lazy_loader cannot point.
    if name in ("fit", "restore_lexicon"):
        return getattr(importlib.import_module("jaxgram.api.lexicon"), name)
    return _load(name)


def __dir__() -> list[str]:
    return __all__
