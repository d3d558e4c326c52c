"""Turns text into terms: folded, split into words and stemmed."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import regex
import Stemmer
from bm25s import stopwords

# fmt: off
_STEMMED = frozenset({
    "ar", "ca", "cs", "da", "de", "el", "en", "eo", "es", "et", "eu", "fa", "fi", "fr", "ga", "hi",
    "hu", "hy", "id", "it", "lt", "ne", "nl", "no", "pl", "pt", "ro", "ru", "sr", "st", "sv", "ta",
    "tr", "yi",
})
LANGUAGES = _STEMMED | {
    "af", "am", "az", "be", "bg", "bn", "bs", "cy", "gl", "gu", "he", "hr", "is", "ja", "ka", "kk",
    "km", "kn", "ko", "ku", "lo", "lv", "mk", "ml", "mn", "mr", "ms", "my", "pa", "si", "sk", "sl",
    "sq", "sw", "te", "th", "tl", "uk", "ur", "uz", "vi", "zh", "multi",
}
"""The valid values of a collection's `language`. Those that Snowball lacks are not stemmed."""
# fmt: on

_STOP_WORDS = {
    "da": stopwords.STOPWORDS_DANISH,
    "de": stopwords.STOPWORDS_GERMAN,
    "en": stopwords.STOPWORDS_EN,
    "es": stopwords.STOPWORDS_SPANISH,
    "fr": stopwords.STOPWORDS_FRENCH,
    "it": stopwords.STOPWORDS_ITALIAN,
    "nl": stopwords.STOPWORDS_DUTCH,
    "no": stopwords.STOPWORDS_NORWEGIAN,
    "pt": stopwords.STOPWORDS_PORTUGUESE,
    "ru": stopwords.STOPWORDS_RUSSIAN,
    "sv": stopwords.STOPWORDS_SWEDISH,
    "tr": stopwords.STOPWORDS_TURKISH,
}

# Accents go before stemming, so that a word typed without them gets the same stem. These
# stemmers know some common endings only by their accents, which are put back for them.
_ACCENTED_ENDINGS = {
    "pt": ("ção", "ções", "ão", "ões", "ência", "ências", "ância", "ável", "ível"),
    "fr": ("ée", "ées", "ité", "ités", "ière", "ières", "èrent"),
}

# Scripts whose words aren't set apart by spaces: each letter, with its marks, is a term.
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"&&[\p{L}\p{Nl}]]"
)
_UNSPACED_LETTER = regex.compile(_UNSPACED, regex.V1)
_WORD = regex.compile(
    rf"{_UNSPACED}\p{{M}}*|[\p{{L}}\p{{N}}][[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]*", regex.V1
)
# Accents, Hebrew and Arabic vowel points, and invisible characters inside words. Other scripts'
# marks are parts of letters, and so is the breve of the Cyrillic short i.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200d\u2060\ufe00-\ufe0f](?<!\u0438\u0306)"
)
# Normalising a run of marks takes time by its square. No real text has 30 in a row.
_ENDLESS_MARKS = regex.compile(r"[\p{M}ﾞﾟ]{30,}")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
_POSSESSIVE = re.compile(r"'(?<=\w')[sS]\b")
_ASCII_WORDS = bytes(c if chr(c).isalnum() else ord(" ") for c in range(256)).lower()


class Analyzer:
    """The text rules of one language. Safe to share between threads."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._stop_words = frozenset(map(_fold, _STOP_WORDS.get(language, ())))
        self._endings = {_fold(ending): ending for ending in _ACCENTED_ENDINGS.get(language, ())}
        self._ending = re.compile(f"(?:{'|'.join(self._endings)})$")

    def words(self, text: str) -> list[str]:
        """The words of a text, without case or accents."""
        return self.spaced(text).split()

    def spaced(self, text: str) -> str:
        """The same words, with spaces and nothing else around them."""
        if not text.isascii():
            text = _fold(text)
        if self._language == "en" and "'" in text:
            text = _POSSESSIVE.sub("", text)
        if text.isascii():  # Several times faster than the pattern, for the same words.
            return text.encode().translate(_ASCII_WORDS).decode()
        return " ".join(_WORD.findall(text))

    def stems(self, words: Sequence[str]) -> list[str]:
        """The term of each word."""
        if self._language not in _STEMMED:
            return list(words)
        # A stemmer has state, so each call makes its own, without a cache.
        stem = Stemmer.Stemmer(self._language, 0).stemWords
        if self._endings:
            words = [self._ending.sub(lambda end: self._endings[end[0]], word) for word in words]
            return [_fold(term) for term in stem(words)]
        return list(stem(words))

    def are_stop_words(self, words: Sequence[str]) -> bool:
        return self._stop_words.issuperset(words)


@cache
def analyzer_for(language: str) -> Analyzer:
    """The analyzer of one of `LANGUAGES`."""
    return Analyzer(language)


def is_unspaced(word: str) -> bool:
    """Whether this is one letter of a script that is written without spaces."""
    return not word.isascii() and _UNSPACED_LETTER.match(word) is not None


def _fold(text: str) -> str:
    text = _ENDLESS_MARKS.sub("", text)
    # A trademark sign would otherwise become the letters TM at the end of its word.
    text = unicodedata.normalize("NFKD", text.replace("™", " ")).casefold()
    text = _IGNORED.sub("", text)
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)
