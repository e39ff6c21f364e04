# The bundled study. Its participants are simulated, so it needs no download.
name: simulated
title: A simulated study shaped like Many Labs
seed: 1
data:
  simulate: {sites: 36, site_size: 100, hypotheses: 3}
site: site
covariates: [age, gender, politics]
site_covariates: [setting, abroad, age, politics]
randomised: true
hypotheses:
  simulated_score: {treatment: treated1, outcome: outcome1}
  simulated_choice: {treatment: treated2, outcome: outcome2}
  simulated_constant: {treatment: treated3, outcome: outcome3}
trees: {causal: 100, prediction: 50}  # half the default, for a quick first run
report: {detailed_hypotheses: 1}
