from metahunt.core.files import read_frames, write_frame
from metahunt.core.jobs import job
from metahunt.replication.maximin.yeast.associations import medium_effects

with job(snakemake):
    markers, growth = read_frames([snakemake.input.markers]), read_frames([snakemake.input.growth])
    write_frame(snakemake.output[0], medium_effects(markers, growth))
