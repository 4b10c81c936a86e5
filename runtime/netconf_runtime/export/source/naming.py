"""Users' text in generated source: as names, in comments and in literals. Nothing else may carry it there."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence

_LONGEST = 60


def members(names: Iterable[str], spell: Callable[[Sequence[str]], str], reserved: Container[str]) -> list[str]:
    """A different identifier for each column, which `spell` makes from the lower-case words of its name."""
    found: dict[str, None] = {}
    for number, name in enumerate(names):
        plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
        words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+", plain[:_LONGEST])]
        member = spell(words if words and words[0][0].isalpha() else ["column", *(words or [str(number)])])
        member += "_" * (member in reserved)
        while member in found:
            member = f"{member.rstrip('_')}_{number}"
        found[member] = None
    return list(found)


def remark(text: str) -> str:
    """For a comment. It has nothing that ends one, or starts a trigraph, an escape, a tag or an entity."""
    shown = re.sub(r"[^A-Za-z0-9 _.,:;()\[\]%$#+=-]", lambda match: f"(U+{ord(match[0]):04X})", text[:_LONGEST])
    return shown + "..." * (len(text) > _LONGEST)


def remarks(texts: Sequence[str], most: int = 8) -> str:
    return ", ".join(f'"{remark(text)}"' for text in texts[:most]) + ", ..." * (len(texts) > most)


def c_string(text: str) -> str:
    """In UTF-8. An octal escape ends after three digits, whatever follows."""
    escaped = re.sub(rb"[^A-Za-z0-9 _.,:;()+#!/-]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'
