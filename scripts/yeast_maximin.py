from metahunt.core.files import store, stored
from metahunt.replication.maximin.yeast.associations import maximin_effects

markers, growth = stored(job.input.cross)
store(job.output.effects, maximin_effects(markers, growth[job.params.training], job.params.deltas))
