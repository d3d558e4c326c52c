"""The rules for users' text: its normal form, blankness and case folding."""

import itertools
import re
import unicodedata

# Unicode's White_Space. `str.isspace` also counts four control characters.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
_LONG_RUN = re.compile(r"[^\x00-\u02ff]{128,}")


def nfc(text: str) -> str:
    if unicodedata.is_normalized("NFC", text):
        return text
    # CPython orders combining marks by insertion sort, which is quadratic in a long run of them.
    return unicodedata.normalize("NFC", _LONG_RUN.sub(_decompose, text))


def _decompose(run: re.Match[str]) -> str:
    characters = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = itertools.groupby(characters, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def is_blank(text: str) -> bool:
    return not text.lstrip(WHITE_SPACE)


def fold(text: str) -> str:
    """`text` without case, in any script. Accents stay."""
    return nfc(text.casefold())
