"""Maximin needs every term at every site. This decides whether a term or a site gives way."""

from collections import Counter
from collections.abc import Mapping, Sequence

from metahunt.core.errors import listing

# The effects are to hold at every site, so no more than this share of them may be lost to terms.
_MOST_SITES_LOST = 0.1


def common_terms(
    by_site: Mapping[str, Sequence[str]], treatment: str | None
) -> tuple[list[str], list[str]]:
    """The terms to keep, and a sentence on each that is given up, the scarcest first."""
    longest_first = sorted(by_site.values(), key=len, reverse=True)
    terms = list(dict.fromkeys(term for own in longest_first for term in own))
    lacking = {site: set(terms) - set(own) for site, own in by_site.items()}
    notes = []
    while sum(map(bool, lacking.values())) > _MOST_SITES_LOST * len(by_site) and len(terms) > 1:
        counts = Counter(term for missing in lacking.values() for term in missing)
        scarcest = max((term for term in terms if term != treatment), key=counts.__getitem__)
        terms.remove(scarcest)
        lacking = {site: missing - {scarcest} for site, missing in lacking.items()}
        notes.append(f"{listing([scarcest])} ({counts[scarcest]} of {len(by_site)} sites)")
    return terms, notes
