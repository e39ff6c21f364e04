# Every stage of maximin.yaml, with too few repetitions to judge coverage.
name: maximin-quick
analysis: maximin_simulation
settings: [I-1, I-7, I-10]
intervals: {covariates: 200, repetitions: 10}
resampling: {repetitions: 10, resamples: 50}
survival: {centres: 5, repetitions: 2}
