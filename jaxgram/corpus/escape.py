"""The one reversible escape for tokens in trees, text and grammars.

Parentheses become Penn's `-LRB-` and `-RRB-`, a space `-SP-`, and any other character that a
format cannot hold its code point, as in `-U00A0-`. A hyphen that would start an escape by accident
is itself escaped.
"""

import re
from collections.abc import Callable

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff"
_NAMES = {character: f"U{ord(character):04X}" for character in _SPACES + '-"'}
_NAMES |= {"(": "LRB", ")": "RRB", " ": "SP"}
_CHARACTERS = {name: character for character, name in _NAMES.items()}
_ANY_NAME = "|".join(_CHARACTERS)
_ESCAPE = re.compile(f"-({_ANY_NAME})-")


def _escaper(characters: str, *, reversible: bool = True) -> Callable[[str], str]:
    accidental = f"|-(?=(?:{_ANY_NAME})[-{characters}])" if reversible else ""
    pattern = re.compile(f"[{characters}]{accidental}")
    return lambda token: pattern.sub(lambda match: f"-{_NAMES[match[0]]}-", token)


escape_for_text = _escaper(_SPACES)
escape_for_tree = _escaper(_SPACES + "()")
escape_for_double_quotes = _escaper(_SPACES + '"')
# Penn's tag -LRB- is a label in its own right, so labels are never unescaped.
escape_label = _escaper(_SPACES + "()", reversible=False)


def unescape(token: str) -> str:
    return _ESCAPE.sub(lambda match: _CHARACTERS[match[1]], token) if "-" in token else token
