"""What a column's name says about its role. Whole words count, so a farm is no arm."""

import re

_SITE = "site|cent(er|re)|clinic|hosp(ital)?|school|lab(oratory)?|study|trial|referrer|facility"
_PLACE = "country|region|district|village|city|town|county|state|province|cluster|practice|ward"
_NUMBERING = r"id\w?|no|nr|num|number|code|name|key|group"
_IDENTIFIER = r"id|\w*(subj|pat|part|case|record|response)\w*id|mrn|record|ssn|zip|postcode|phone"
_TREATMENT = r"treat\w*|trt\w*|tx|rx|arm|condition|assign\w*|alloc\w*|intervention|randomi[sz]\w*"
_OUTCOME = r"outcome|endpoint|result|response|y|dv|score|read(ing)?\w?|maths?\w?|science"
_DEATH = "died|dead|death|deceased|mortality|survived|alive"
_EARLIER = r"base(line)?|bl|pre|pretest|prior|prev(ious)?|before|past|history|hx|initial"
_LATER = (
    r"post\w*|after|follow\w*|fu|final|end(line)?|exit|change|diff|gain|discharge|"
    rf"m|mo|months?|w|wk|weeks?|d|days?|visit|wave|{_DEATH}"
)
_BACKGROUND = (
    r"age|sex|gender|female|male|race|ethnic\w*|black|white|hispanic|minority|birth\w*|born|"
    r"nationality|educ\w*|married|marital|children|siblings|religion|politic\w*|ses|urban|rural|"
    "height|bmi|smoker|smoking|diabetes|x"
)


def _words(name: str) -> list[str]:
    """Of ageAt_visit2: age, at, visit and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _has(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in _words(name))


def _is_only(name: str, pattern: str) -> bool:
    """Whether the name says nothing more: country_code does, but not country_of_birth."""
    whole = rf"(study|trial|recruit(ing|ment))?({pattern})({_NUMBERING})?"
    return bool(re.fullmatch(whole, "".join(_words(name))))


def names_site(name: str) -> bool:
    # A study's "id" or "group" is that of a participant.
    is_personal = re.fullmatch("(study|trial)(id|no|num|number|group)", "".join(_words(name)))
    return (_is_only(name, _SITE) and not is_personal) or name == "redcap_data_access_group"


def names_place(name: str) -> bool:
    """A place may be where the study ran, or where a participant comes from."""
    return _is_only(name, _PLACE)


def mentions_place(name: str) -> bool:
    return _has(name, f"({_SITE}|{_PLACE})({_NUMBERING})?")


def names_identifier(name: str) -> bool:
    words = _words(name)
    is_numbered = len(words) > 1 and words[-1] in ("no", "nr", "num", "number")
    return is_numbered or _has(name, _IDENTIFIER) or name.startswith("redcap_")


def names_treatment(name: str) -> bool:
    is_named = _has(name, _TREATMENT) or _words(name) in (["group"], ["study", "group"])
    other = rf"{_EARLIER}|{_OUTCOME}|received|medical|health|chronic|complet\w*|adher\w*|date"
    return is_named and not _has(name, other)


def names_outcome(name: str) -> bool:
    """A bare score is an outcome, but a risk score or a mother's death need not be."""
    filler = rf"\d+|primary|secondary|main|total|test|at|by|in|hospital|{_LATER}|{_OUTCOME}"
    if _has(name, "outcome|endpoint|dv"):
        return not _has(name, f"{_EARLIER}|date")
    is_plain = all(re.fullmatch(filler, word) for word in _words(name))
    return is_plain and _has(name, f"{_OUTCOME}|{_DEATH}")


def names_background(name: str) -> bool:
    """Whether the name says that the value was known before treatment."""
    if _has(name, _EARLIER):
        return not _has(name, rf"post\w*|after|change|diff|gain|{_DEATH}")
    words = _words(name)
    is_repeat = words[:1] != ["x"] and any(word.isdigit() and int(word) > 0 for word in words)
    return _has(name, _BACKGROUND) and not _has(name, f"{_LATER}|{_OUTCOME}") and not is_repeat


def topic(name: str) -> list[str]:
    """What pairs a treatment with its outcome: trolley_arm with trolley, treated2 with outcome2."""
    return [word for word in _words(name) if not re.fullmatch(f"{_TREATMENT}|outcome|dv|y", word)]
