from metahunt.core.files import store, stored
from metahunt.replication.readings.default import scores_with_default
from metahunt.replication.readings.scoring import featured, ranked, talks_figures

readings = job.params.readings
shown = featured(ranked(stored(job.input.scores), talks_figures(readings)))
files = dict(zip(readings.fits, job.input.evidence, strict=True))
scores = scores_with_default(
    readings, shown, stored(job.input.estimates), lambda *fits: stored(files[fits])
)
store(job.output.scores, scores)
