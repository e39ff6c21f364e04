"""One site's rows, and the two commands that turn them into files that travel."""

import json

import numpy as np
import pandas as pd
from helpers import invoke, write_study

from metahunt.core.files import content_hash

SIZE = 120
STUDY = {
    "covariates": ["age", "income", "debt", "smoker", "diagnosis"],
    "site_covariates": ["age", "debt"],
    "hypotheses": {"first": {"treatment": "arm", "outcome": "y"}},
    "targets": {"sites": ["clinic"]},
}


def people(seed=0, size=SIZE):
    rng = np.random.default_rng(seed)
    age, arm = rng.normal(50, 10, size).round(2), rng.permutation(size) % 2
    return pd.DataFrame(
        {
            "site": "clinic",
            "id": np.arange(size),
            "age": age,
            "income": rng.normal(3000, 500, size).round(2),
            "debt": (rng.uniform(500, 900, size) * (rng.random(size) < 0.3)).round(2),
            "smoker": rng.integers(2, size=size) * 1.0,
            "diagnosis": rng.choice(["asthma", "flu"], size),
            "arm": arm,
            "y": (age / 10 + arm + rng.normal(size=size)).round(3),
        }
    )


def protocol(folder, rows, *options, **settings):
    study = write_study(folder, rows, **STUDY | settings)
    invoke("grid", study, "--out", folder / "protocol.json", *options)
    return json.loads((folder / "protocol.json").read_text())


def rewrite(folder, content):
    """As a coordinator could, who edits the protocol and seals it again."""
    content = {key: value for key, value in content.items() if key != "checksum"}
    (folder / "protocol.json").write_text(json.dumps(content | {"checksum": content_hash(content)}))


def site(folder, rows, *options, fails=False):
    """What the command prints."""
    rows.to_csv(folder / "own.csv", index=False)
    files = [folder / "protocol.json", folder / "own.csv", "--out", folder / "summary.json"]
    return invoke("site", *files, *options, fails=fails)


def summary(folder, rows, *options):
    site(folder, rows, *options)
    return json.loads((folder / "summary.json").read_text())
