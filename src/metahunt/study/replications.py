"""The settings of the bundled replications that are no study of sites."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from metahunt.study.base import DISTINCT, Location, Name, Probability, Settings
from metahunt.study.sections import existing_files

TalkSetting = Literal["I-1", "I-2", "I-3", "I-4", "I-5", "I-6", "I-7", "I-8", "I-9", "I-10"]
Media = Annotated[list[str], Field(min_length=1), DISTINCT]
Position = Annotated[int, Field(ge=1)]


class Simulation(Settings):
    is_simulated: ClassVar[bool] = True
    seed: int = Field(1, ge=0)

    def input_files(self) -> list[Path]:
        return []


class HuntSimulation(Simulation):
    """The MetaHunt simulation study."""

    analysis: Literal["metahunt_simulation"]
    name: Name
    repetitions: int = Field(100, ge=2, le=100_000)
    repetitions_per_job: int = Field(10, ge=1)
    regimes: Annotated[list[str], Field(min_length=1), DISTINCT] | None = None
    """Names from the report's tables. The default is all of them."""
    trees: int = Field(48, ge=4, le=20_000)
    """In each forest that is fitted to simulated participants."""


class Repeated(Settings):
    repetitions: int = Field(500, ge=2, le=100_000)
    """Simulated data sets per setting."""
    batch: int = Field(50, ge=1)
    """Repetitions per job. It does not change the results."""


class Intervals(Repeated):
    """Instability, coverage and length of the normality and the proposed interval."""

    covariates: int = Field(500, ge=30, le=3000)


class Resampling(Repeated):
    """The comparison with subsampling and the m-out-of-n bootstrap at p = 30."""

    resamples: int = Field(500, ge=40, le=5000)


class Survival(Repeated):
    """SurvMaximin on simulated centres."""

    centres: int = Field(15, ge=3, le=60)
    repetitions: int = Field(20, ge=0, le=10_000)
    """Networks per scenario. Above 0, it needs the `survival` extra."""
    batch: int = Field(10, ge=1)


class MaximinSimulation(Simulation):
    """The simulation studies of the maximin talk."""

    analysis: Literal["maximin_simulation"]
    name: Name = "maximin"
    settings: Annotated[list[TalkSetting], DISTINCT] = Field(
        list(get_args(TalkSetting)), min_length=1
    )
    intervals: Intervals = Intervals()
    resampling: Resampling = Resampling()
    survival: Survival = Survival()


class Download(Settings):
    url: str = Field(pattern=r"^https?://.+/\w[\w.-]*$")
    """Its last part is the file's name."""
    checksum: str = Field(pattern="^sha256:[0-9a-f]{64}$")


class YeastFiles(Settings):
    """Markers by segregants, segregants by media, and the rows of candidate markers."""

    genotypes: Download
    phenotypes: Download
    candidates: Download


class YeastFolder(Settings):
    path: Location | None = None
    """A folder that holds the three files. Without it, they are downloaded."""


class Thinning(Settings):
    keep: Annotated[list[Position], DISTINCT] = []
    """Positions among the candidates, from 1, that are kept first."""
    correlation: Probability = 0.85
    """A candidate is dropped if it is this correlated with a marker already kept."""


class Yeast(Settings):
    """The yeast study of the maximin talk."""

    is_simulated: ClassVar[bool] = False
    analysis: Literal["yeast"]
    name: Name = "yeast"
    data: YeastFolder = YeastFolder()
    files: YeastFiles
    thinning: Thinning = Thinning()
    training: Media
    """The media of the maximin fit, as the phenotype file names them."""
    test: Media
    """The media that judge whether the maximin effects generalise."""
    deltas: Annotated[list[Annotated[float, Field(ge=0)]], DISTINCT] = Field(
        [0.0, 0.2, 0.5], min_length=1
    )
    """Ridge penalties on the weights. The report leads with the first."""
    false_discovery_rate: Probability = 0.1
    plotted: list[Position] = Field(min_length=1)
    """The markers to plot, numbered from 1 among those kept."""

    def input_files(self) -> list[Path]:
        return (
            list(filter(Path.is_file, existing_files(self.data.path / "*")))
            if self.data.path
            else []
        )
