import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import yaml

from metahunt import InputError
from metahunt.core.files import file_hash
from metahunt.replication.maximin.yeast.cross import read_cross
from metahunt.study.loading import find_study, load_study

CHECKOUT = Path(__file__).parents[3]
REAL = CHECKOUT.parent / "shared" / "data" / "yeast"
MEDIA = ["Salt", "Sugar", "x5-Acid", "Cold", "Heat"]


@pytest.fixture
def cross(tmp_path):
    """Marker 1 acts in every medium and marker 3 in one. The last copies the one before it."""
    generator, folder = np.random.default_rng(0), tmp_path / "cross"
    folder.mkdir()
    segregants = [f"A{number}" for number in range(200)]
    alleles = generator.integers(2, size=(41, 200))
    alleles[-1] = alleles[-2]
    growth = pd.DataFrame(generator.standard_normal((200, 5)), segregants, MEDIA)
    growth = growth.add(2 * alleles[0], axis=0)
    growth["Salt"] += 2 * alleles[2]
    growth.iloc[:9, 1] = np.nan
    growth[::-1].to_csv(folder / "phenotypes", sep="\t")
    genotypes = pd.DataFrame(np.where(alleles, "R", "B"), columns=segregants)
    genotypes.rename(index="m{}".format).to_csv(folder / "genotypes", sep="\t")
    np.savetxt(folder / "candidates", np.arange(1, 42), "%d")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        files = {
            path.name: {"url": f"{address}/{path.name}", "checksum": f"sha256:{file_hash(path)}"}
            for path in folder.iterdir()
        }
        study = {"analysis": "yeast", "files": files, "plotted": [1, 3], "deltas": [0]}
        study |= {"training": MEDIA[:3], "test": MEDIA[3:]}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
        yield folder, tmp_path / "study.yaml"
        server.shutdown()


def test_a_run_downloads_the_cross_and_finds_the_stable_marker(cross, tmp_path, monkeypatch):
    monkeypatch.setenv("METAHUNT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    out = tmp_path / "out"
    command = [Path(sys.executable).with_name("metahunt"), "run", cross[1], "--out", out]
    subprocess.run([*command, "--cores", "1"], check=True)
    stable = pd.read_csv(out / "tables" / "stable_markers.csv").query("Errors == 'correlated'")
    assert stable[["Name", "Test media"]].to_numpy().tolist() == [["m0", 2]]
    assert "Of 40 genetic markers, 1 " in (out / "report.html").read_text()
    assert file_hash(cross[0] / "genotypes") in (out / "provenance.json").read_text()


def test_wrong_files_and_media_are_named(cross):
    folder, study = cross[0], load_study(cross[1])
    with pytest.raises(InputError, match="Did you mean 'Cold'"):
        read_cross(folder, study.changed(test=["Colt"]))
    with pytest.raises(InputError, match="both a training and a test"):
        read_cross(folder, study.changed(test=["Salt"]))
    (folder / "candidates").write_text("1\n2\n")
    with pytest.raises(InputError, match="candidates does not match its checksum"):
        read_cross(folder, study)
    (folder / "candidates").unlink()
    with pytest.raises(InputError, match="a folder that holds candidates"):
        read_cross(folder, study)


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the real cross")
def test_thinning_keeps_the_talks_513_markers():
    markers, growth = read_cross(REAL, load_study(find_study("yeast")))
    assert list(markers) == pd.read_csv(REAL / "markers_513.csv").marker.tolist()
    assert growth.shape == (1008, 11)
