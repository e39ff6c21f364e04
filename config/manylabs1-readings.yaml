# The choices that the MetaHunt talk leaves open, scored against its Many Labs tables.
# docs/replication.md explains each one.
analysis: readings
name: manylabs1-readings
study: manylabs1
race: {grouped: white, levels: race}
other_fits:
  - {race: levels}
  - {race: levels, trees: 2000}  # the costliest part of the run
left_out: [iat]  # the talk's coverages suggest 14 hypotheses, and this one is no experiment
