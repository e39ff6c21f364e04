# MetaHunt against a known truth, and the talk's illustrations.
analysis: metahunt_simulation
name: simulation
seed: 1
repetitions: 40
repetitions_per_job: 10
