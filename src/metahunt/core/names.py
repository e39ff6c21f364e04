"""When two spellings are one name."""

import unicodedata


def composed(name: str) -> str:
    """An accent may be stored with its letter or after it, and looks the same either way."""
    return unicodedata.normalize("NFC", name)


def folded(name: object) -> str:
    """The form in which names are compared, whatever their letter case and spacing."""
    return " ".join(composed(str(name)).split()).casefold()
