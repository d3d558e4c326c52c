"""Detects the language of a collection from a sample of its texts."""

from collections import Counter
from collections.abc import Collection, Sequence

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_CONFIDENT = 0.8
_DOMINANT = 0.85
CHARACTERS = 500


def detect(texts: Sequence[str], languages: Collection[str]) -> str | None:
    """One of `languages`, `multi` if none dominates, or None if the texts don't tell."""
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([label for label in identifier.labels if label in languages])
    texts = [text[:CHARACTERS] for text in texts]
    votes: Counter[str] = Counter(
        language
        for language, confidence in map(identifier.classify, texts)
        if confidence >= _CONFIDENT
    )
    if votes.total() * 4 >= len(texts) and votes:
        [(language, count)] = votes.most_common(1)
        return language if count >= _DOMINANT * votes.total() else "multi"
    # Titles and product names say little one by one, but more together.
    language, confidence = identifier.classify(" ".join(texts))
    return str(language) if confidence >= _CONFIDENT else None
