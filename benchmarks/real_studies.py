"""The default's held-out scores on real studies, as the table in docs/methods.md.

python benchmarks/real_studies.py [--trees N] STUDY.yaml ...
"""

import argparse
import contextlib
from pathlib import Path

import yaml

from metahunt import analyse

HEADER = [
    "Study",
    "Sites",
    "Std. MSE, effects",
    "Covers",
    "Std. MSE, means",
    "Covers",
    "Within-site R², %",
]


def cells(path: Path, trees: int | None) -> list[str]:
    """One study's row. Its R² is that of the means."""
    settings = yaml.safe_load(path.read_bytes()) | {"methods": []}
    if trees:
        settings["trees"] = {"causal": trees, "prediction": trees}
    with contextlib.chdir(path.parent):  # a study's paths start from its own folder
        results = analyse(**settings)
    row = [settings.get("title", path.stem), str(len(results.layout.sources))]
    for task in ("causal", "prediction"):
        if task in results.tasks:
            scores = results.scores(task).set_index("method").loc["metahunt"]
            row += [f"{scores['std_mse']:.3f}", f"{scores['coverage']:.2f}"]
        else:
            row += ["", ""]
    functions = results.function_scores.query("method == 'metahunt' and task == 'prediction'")
    return [*row, "".join(f"{r2:.2f}" for r2 in functions["r2"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", type=Path)
    parser.add_argument("--trees", type=int, help="in each forest, instead of the study's own")
    arguments = parser.parse_args()
    print("|", " | ".join(HEADER), "|")
    print("|" + "---|" * len(HEADER))
    for path in arguments.studies:
        print("|", " | ".join(cells(path, arguments.trees)), "|", flush=True)


if __name__ == "__main__":
    main()
