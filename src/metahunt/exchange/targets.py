"""A protocol's described targets, from whatever reference rows the coordinator has."""

from metahunt.core.errors import InputError, listing
from metahunt.participants.sources import data_file
from metahunt.participants.table import Participants, read_participants
from metahunt.participants.targets import read_reference
from metahunt.sites.described import DescribedTargets, match_targets
from metahunt.sites.descriptions import described_profiles
from metahunt.study.settings import Study


def described_targets(
    study: Study, others: list[str]
) -> tuple[DescribedTargets, Participants | None]:
    """Also returns the reference rows. `others` are the targets that have rows.

    The reference may be one site's, so it does not say what a site covariate can be.
    """
    reference = None
    if study.targets.described and study.covariates:
        reference = read_reference(study, None) or _own_rows(study, others)
    profiles = described_profiles(study, [reference] if reference else [], others)
    return match_targets(profiles, reference, study), reference


def _own_rows(study: Study, others: list[str]) -> Participants:
    study = study.changed(site_covariates=[])
    try:
        with data_file(study) as data:
            rows, _ = read_participants(data, study, outcomes=False, lone_site="reference")
    except InputError as error:
        raise InputError(
            f"The described target {listing(study.targets.described)} needs reference rows with "
            f"{listing(study.covariates)}, to reweight. Name a file of them, such as a survey, "
            f"under targets.reference. The study's own data cannot serve: {error}"
        ) from None
    sources = [site for site in rows.sites if site not in [*others, *study.targets.described]]
    return rows.at(sources)
