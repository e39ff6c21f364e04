"""The remote sites of a federated study: from their summaries to a layout and results."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from metahunt.analysis.layout import Layout
from metahunt.analysis.published import PublishedSites, read_published_sites, with_published
from metahunt.core.errors import InputError, listing
from metahunt.exchange.plain_tables import read_plain_sites
from metahunt.exchange.protocol import Protocol, read_protocol
from metahunt.exchange.summary import Summary, read_summaries
from metahunt.participants.published import Coding
from metahunt.participants.site_names import refuse_twins
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.described import match_notes
from metahunt.study.settings import DataSettings


def read_received(
    protocol_file: Path,
    summaries: Sequence[Path],
    values: Sequence[Path] = (),
    sites: Sequence[Path] = (),
) -> tuple[Protocol, list[Summary]]:
    """`values` and `sites` are the plain tables of sites that work in other software."""
    protocol = read_protocol(protocol_file)
    return protocol, read_summaries(summaries, protocol) + read_plain_sites(values, sites, protocol)


def source_summaries(
    summaries: Sequence[Summary], targets: list[str], study: DataSettings
) -> tuple[list[Summary], list[str]]:
    """All but the targets' own, and a note if there were any."""
    names = [summary.site for summary in summaries]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The site {listing(twice)} appears twice. Pass each site once.")
    refuse_twins([*targets, *names], study, "The targets and the summaries")
    sources = sorted((s for s in summaries if s.site not in targets), key=lambda s: s.site)
    if not sources:
        raise InputError(
            "There are no source sites. Pass their summaries, or --values and --sites."
        )
    own = [name for name in names if name in targets]
    note = f"The summary of {listing(own)} is not used as a source. A target's needs --pilot."
    return sources, [note] if own else []


def receive(
    protocol: Protocol, summaries: Sequence[Summary], published: Sequence[Path] = ()
) -> tuple[Layout, list[SiteResult]]:
    """`published` are tables of the results of sites that sent no summary."""
    assert protocol.grid is not None
    study, new = protocol.study, sorted(profile.name for profile in protocol.targets)
    sources, notes = source_summaries(summaries, new, study)
    profiles = [*protocol.targets, *(summary.profile for summary in sources)]
    layout = Layout(
        {profile.name: profile for profile in sorted(profiles, key=lambda p: p.name)},
        [summary.site for summary in sources],
        new,
        protocol.grid,
        study.seed,
        study.validation_sites,
        targets_have_own_file=protocol.targets_have_own_file,
        notes=notes + match_notes(protocol.matches),
        labels=protocol.labels,
        matches=protocol.matches,
    )
    results = [result for summary in sources for result in summary.results]
    answered = {(result.site, result.hypothesis) for result in results}
    return with_published(layout, _published_sites(protocol, published), answered, study), results


def _published_sites(protocol: Protocol, files: Sequence[Path]) -> PublishedSites:
    study = protocol.study
    expecting = [name for name, own in study.hypotheses.items() if own.published]
    if not files:
        note = f"The published results of {listing(expecting)} were not given (--published)."
        return PublishedSites(notes=[note] if expecting else [])
    kinds = {name: name in protocol.categorical for name in study.all_covariates}
    tables = dict.fromkeys(expecting or study.hypotheses, files)
    return read_published_sites(tables, study, Coding(kinds, protocol.labels))
