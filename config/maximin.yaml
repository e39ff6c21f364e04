# The simulations of the maximin talk. docs/maximin-replication.md has the results.
name: maximin
analysis: maximin_simulation
intervals: {covariates: 500, repetitions: 500, batch: 50}
resampling: {repetitions: 500, resamples: 500, batch: 100}
# This part needs the `survival` extra. `repetitions: 0` leaves it out.
survival: {centres: 15, repetitions: 20, batch: 10}
