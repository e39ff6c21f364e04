from metahunt.core.files import read_frames, write_frame
from metahunt.core.jobs import job
from metahunt.replication.maximin.yeast.associations import maximin_effects

with job(snakemake):
    study = snakemake.params.study
    markers, growth = read_frames([snakemake.input.markers]), read_frames([snakemake.input.growth])
    effects, weights = maximin_effects(markers, growth[study.training], study.deltas)
    write_frame(snakemake.output.effects, effects)
    write_frame(snakemake.output.weights, weights)
