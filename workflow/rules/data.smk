from metahunt.core.download import file_name
from metahunt.study.loading import NO_DATA

HAS_FILES = bool(
    request.received or study.data.path or all(own.data for own in study.hypotheses.values())
)
with plain_errors():
    if not (HAS_FILES or study.data.url or study.data.simulate):
        raise MetaHuntError(NO_DATA)

if not HAS_FILES and study.data.url:
    DOWNLOAD = request.stage("download_data", study.data.checksum)
    OBTAINED.append(f"{DOWNLOAD}/{file_name(study.data.url)}")

    # Fetch and verify the data. It runs locally, since compute nodes are often offline.
    rule download_data:
        output:
            data=OBTAINED[0],
        log:
            f"{DOWNLOAD}/all.log",
        localrule: True
        params:
            url=verbatim(study.data.url),
            checksum=study.data.checksum,
        run:
            script("download_data", locals())

elif not HAS_FILES:
    SIMULATED = request.stage("simulate_data", study.seed, study.data.simulate)
    OBTAINED.append(f"{SIMULATED}/simulated.csv")
    FOLDERS.append(f"{SIMULATED}/results")

    rule simulate_data:
        """Generate the bundled study's participants, and its true effects."""
        output:
            data=OBTAINED[0],
            folder=directory(FOLDERS[0]),
        log:
            f"{SIMULATED}/all.log",
        resources:
            mem_mb=scaled(1000),
            runtime=scaled(10),
        params:
            seed=study.seed,
            shape=verbatim(study.data.simulate),
        run:
            script("simulate_data", locals())


DATA = [request.data_content, [Path(path).parent.name for path in OBTAINED]]
