from metahunt.pipeline.provenance import finish_run

finish_run(job.params.request, job.input.folders, job.input.obtained)
