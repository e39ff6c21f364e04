# Every stage of maximin.yaml, with too few repetitions to judge coverage.
name: maximin-quick
analysis: maximin_simulation
settings: [I-1, I-7, I-10]
intervals: {covariates: 200, repetitions: 5}
resampling: {repetitions: 5, resamples: 40}
survival: {centres: 3, repetitions: 2}
