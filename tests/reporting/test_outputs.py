"""Awkward names stay text in every output, and the page works in a browser."""

import shutil

import pytest
from helpers import SMALL, analysed, read_output, shell, small_data, write_study
from matplotlib.figure import Figure

from metahunt import MetaHunt
from metahunt.replication.hunt.regimes import GRID, Regime, simulate
from metahunt.reporting import model_plots

HYPOTHESIS = r"[../a|b] 50% $x_{1}$ \input <i>&é"
SITES = {"simulated_01": "<script>document.title='x'</script>", "simulated_02": "=1+1"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    hypotheses = {HYPOTHESIS: SMALL["hypotheses"]["first"]}
    findings = analysed(
        write_study(folder, small_data().replace(SITES), hypotheses=hypotheses, tasks=["causal"])
    )
    return findings.save(folder / "out").parent


def test_names_stay_text(out):
    assert "'=1+1" in set(read_output(out / "estimates.csv")["site"])
    assert (
        r"\[../a\|b\] 50% \$x\_{1}\$ \\input \<i\>\&é"
        in (out / "tables" / "causal_by_hypothesis.md").read_text()
    )
    figures = list((out / "figures").rglob("*.p*"))
    assert {path.parent.name for path in figures} == {"causal"}
    for name in ("predicted_vs_benchmark", "k_curves", "forest_", "subgroups_", "bases_"):
        assert {path.suffix for path in figures if path.name.startswith(name)} == {".png", ".pdf"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile(out, tmp_path):
    tables = "".join(path.read_text() for path in sorted((out / "tables").glob("*.tex")))
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    )
    shell("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex", cwd=tmp_path)
    assert (tmp_path / "all.pdf").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_in_a_browser(out, width):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = (
            browser.new_page(viewport={"width": width, "height": 800}, offline=True),
            [],
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto((out / "report.html").as_uri())
        assert page.title() == "small"
        assert page.inner_text(".answer").startswith("At a new site like these")
        assert HYPOTHESIS in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        shown = page.evaluate("[...document.images].filter(i => i.naturalWidth).length")
        assert shown == len(list(out.rglob("*.png")))
        assert page.locator("script, i").count() == 0
        assert [url for url in requests if not url.startswith(("data:", "file:"))] == []


def test_plots_show_the_model():
    sources, _ = simulate(Regime(sites=25), 1, seed=0)
    model = MetaHunt(3).fit(sources.covariates, sources.observed)
    first, second, third = Figure().subplots(3)
    assert len(model_plots.plot_bases(model, GRID, first).lines) == 25 + 3
    assert len(model_plots.plot_weights(model, second).patches) == 3
    line = model_plots.plot_prediction(model, sources.covariates[:1], GRID, third).lines[0]
    assert line.get_ydata() == pytest.approx(model.predict(sources.covariates[:1])[0])
