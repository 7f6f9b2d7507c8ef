"""The pure layer of PCFG induction: no I/O, no printing and no global state."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
