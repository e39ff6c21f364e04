"""All that is settled before any outcome is used: sites, targets, their profiles and grids."""

from dataclasses import dataclass, field
from typing import Any

from metahunt.core.seeds import derive_seed
from metahunt.sites.aggregates import SiteProfile, SiteResult
from metahunt.sites.basis import SharedBasis
from metahunt.sites.grid import SharedGrid

MIN_SITES = 3


@dataclass(frozen=True)
class Layout:
    profiles: dict[str, SiteProfile]
    sources: list[str]
    new: list[str]  # targets without outcomes
    grid: SharedGrid
    seed: int
    most_held_out: int
    # The sources that are predicted in turn. It starts empty where they have no grids of their own.
    held_out: list[str] = field(default_factory=list)
    targets_have_own_file: bool = False
    notes: list[str] = field(default_factory=list)
    # By site and covariate: the number of missing values that were filled in.
    filled: dict[str, dict[str, int]] = field(default_factory=dict)
    # By covariate and level: its value label, or how the data spell it.
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    # The results of sites that have only a row in a published table. They need no fitting.
    published: list[SiteResult] = field(default_factory=list)
    # How well each described target's grid has its means and shares.
    matches: list[dict[str, Any]] = field(default_factory=list)
    # By hypothesis: the treated and the control values, as the data label or spell them.
    arms: dict[str, list[list[str]]] = field(default_factory=dict)

    @property
    def targets(self) -> list[str]:
        return self.new + self.held_out

    def basis(self) -> SharedBasis:
        """Remote sites cannot know how many they are, so only local ones make it smaller."""
        return SharedBasis(self.grid, len(self.sources) if self.held_out else 1)


def validation_sample(sites: list[str], most: int, seed: int) -> tuple[list[str], list[str]]:
    """The sites to hold out, and a note if they are not all."""
    chosen = sorted(sites, key=lambda site: derive_seed(seed, "held out", site))[:most]
    note = f"A random {most} of the {len(sites)} sites are held out in turn (validation_sites)."
    return sorted(chosen), [note] if len(sites) > most else []
