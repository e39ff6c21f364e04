from metahunt.analysis.preparation import site_results
from metahunt.core.files import store, stored
from metahunt.study.batches import batch_of

layout = stored(job.input.layout)
rows = stored(job.input.participants).at(batch_of(layout.sources, job.wildcards.batch))
results = list(site_results(rows, layout, job.params.study))
for result in results:
    print(f"{result.site}, {result.task}: {result.excluded or f'fitted on {result.n} rows'}")
store(job.output.results, results)
