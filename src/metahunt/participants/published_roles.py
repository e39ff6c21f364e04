"""Tell from its columns that a file holds published results, and draft their keys."""

import re

from metahunt.participants import column_names as named
from metahunt.participants.roles import Variable
from metahunt.participants.site_names import MAX_SITES
from metahunt.study.reported import ESTIMATES, forms_within

_RATIOS = {"odds_ratio": "or|oddsratio", "ratio": "rr|hr|irr|(risk|hazard|rate)?ratio|relativerisk"}
_RATIO = "|".join(_RATIOS.values())
_EFFECT = (
    rf"yi|te|es|est|estimate|effect(size|estimate)?|ate|beta|coef(ficient)?|s?md|rd|(mean|risk)?diff"
    rf"(erence)?|(cohens?)?d|(hedges)?g|(log|ln)?({_RATIO})"
)
_LIMIT = "(ci|conf)?(95)?({0})(95)?(ci|limit|bound)?(95)?"
_MEASURES = {
    "events": "events?|cases|deaths|pos|responders",
    "non_events": "nonevents?|noncases|others|neg",
    "n": "n|total|size",
    "mean": "mean|m",
    "sd": "sd",
}
_ARMS = {
    "treated": "treated|treatment|treat|trt|t|e|exp|experimental|intervention|1",
    "control": "control|ctrl|ctl|c|placebo|0|2",
}
# These are metafor's.
_CELLS = {
    "treated_events": "a",
    "treated_non_events": "b",
    "control_events": "c",
    "control_non_events": "d",
}
_PATTERNS = {
    "estimate": _EFFECT,
    "se": rf"sei|(se|stderr|stderror|standarderror)({_EFFECT})?|({_EFFECT})se",
    "variance": "vi|v|var|variance",
    "lower": _LIMIT.format("lower|low|lb|lo|lcl|lci|ll"),
    "upper": _LIMIT.format("upper|high|ub|hi|ucl|uci|ul"),
    "n": "ni?|size|samplesize|participants|total",
    "events": "events?|cases|xi",
    "mean": "mean|mi",
    "sd": "sdi?",
} | {
    f"{arm}_{key}": f"({group})({measure})|({measure})({group})i?"
    for arm, group in _ARMS.items()
    for key, measure in _MEASURES.items()
}
_PATTERNS |= {key: f"{_PATTERNS[key]}|{cell}i" for key, cell in _CELLS.items()}
_TRAITS = r"(pub(lication)?)?year|(abs?)?lat(itude)?|longitude|dose|setting|design|alloc\w*|gdp\w*"


def published_keys(variables: dict[str, Variable]) -> dict[str, str]:
    """Each key's column; or nothing, if the file does not look like one row for each site."""
    found = {}
    for key, pattern in _PATTERNS.items():
        fits = [
            name
            for name, own in variables.items()
            if own.numbers is not None and re.fullmatch(pattern, _squeezed(name))
        ]
        if fits:
            # A standard error goes with the logarithm, where the ratio is there too.
            found[key] = max(fits, key=lambda name: _squeezed(name).startswith(("log", "ln")))
    forms = forms_within(found)
    has_groups = any(
        named.names_site(name) and own.count <= len(own.codes) / 2
        for name, own in variables.items()
    )
    if not forms or has_groups or variables[found[forms[0][0]]].count > MAX_SITES:
        return {}
    sizes = ["n"] if forms[0] in ESTIMATES and "n" in found else []
    return {key: found[key] for key in [*forms[0], *sizes]}


def published_scale(keys: dict[str, str]) -> dict[str, object]:
    """The keys for a column that is named as a ratio. Its logarithm is taken as it stands."""
    name = _squeezed(keys.get("estimate", ""))
    scales = [scale for scale, pattern in _RATIOS.items() if re.fullmatch(pattern, name)]
    return {"scale": scales[0], "log": False} if scales else {}


def site_candidates(variables: dict[str, Variable]) -> list[str]:
    """The columns that could name each row, likeliest first."""
    labels = [
        name
        for name, own in variables.items()
        if own.is_discrete and not is_result(name)
        if own.count == (own.codes >= 0).sum() or named.names_site(name)
    ]
    return sorted(labels, key=lambda n: (not named.names_site(n), variables[n].numbers is not None))


def is_result(name: str) -> bool:
    others = "weights?|p|pval(ue)?|z|zval"
    return any(re.fullmatch(own, _squeezed(name)) for own in (*_PATTERNS.values(), others))


def is_trait(name: str) -> bool:
    """Whether the name says that the value was known before the results."""
    return bool(re.fullmatch(_TRAITS, _squeezed(name))) or named.names_background(name)


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
