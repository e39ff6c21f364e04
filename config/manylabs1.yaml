# Many Labs 1 (Klein et al. 2014; data under CC0), as analysed by Shi, Imai and Zhang.
# docs/replication.md explains each choice.
name: manylabs1
title: MetaHunt on Many Labs 1
seed: 1
data:
  url: https://raw.githubusercontent.com/ManyLabsOpenScience/ManyLabs1/7a1334c053201ccdd2054417f74aa3d62776dd03/Data/CleanedDataset.sav
  checksum: git-blob:139763c80de446582f9f1443f8e4ac4475dd7e6e
  missing: [".", "-"]
site: referrer
covariates: [female, age, white, politicalid, flagsupplement1]
site_covariates: [lab_or_online, us_or_international, age, female, politicalid]
covariate_shift: true
randomised: true
limits:
  score_small_sites: true  # qccuny2 has 8 usable rows for iat: no source, but still a target

columns:
  female:
    from: sex
    groups: {1: f, 0: m}
    otherwise: null
  white:  # four sites used local labels
    from: race
    groups:
      1: [6, brazilwhite, Nederlands, Nederlandse, nl, Belgisch Nederlands, italiaans nederlands,
          Duits, Russian]
    otherwise: 0
  opposes_speeches:  # "no" to allowing them, or "yes" to forbidding them
    from: allowedforbidden
    multiply: -1
    add: 1
    where: {allowedforbiddenGroup: 0}
  chose_gamble: {from: gainlossDV, add: -1}

hypotheses:
  allowedforbidden: {treatment: allowedforbiddenGroup, treated: 0, control: 1, outcome: opposes_speeches}
  anchoring1: {treatment: anch1group, outcome: Ranch1}
  anchoring2: {treatment: anch2group, outcome: Ranch2}
  anchoring3: {treatment: anch3group, outcome: Ranch3}
  anchoring4: {treatment: anch4group, outcome: Ranch4}
  contact: {treatment: ContactGroup, outcome: Imagineddv}
  flag: {treatment: flagGroup, outcome: flagdv}
  gainloss: {treatment: gainlossgroup, treated: 0, control: 1, outcome: chose_gamble}
  gambfal: {treatment: gambfalgroup, outcome: gambfalDV}
  iat:  # women against men: not randomised, and gender cannot modify it
    treatment: partgender
    treated: 2
    control: 3
    outcome: d_art
    randomised: false
    benchmark: difference
    not_for_effect: [female]
  money: {treatment: MoneyGroup, outcome: Sysjust}
  quote: {treatment: quoteGroup, outcome: quote}
  reciprocity: {treatment: reciprocitygroup, treated: 0, control: 1, outcome: reciprocityus}
  scales: {treatment: scalesgroup, outcome: scales}
  sunk: {treatment: sunkgroup, treated: 0, control: 1, outcome: sunkDV}

report:
  published:  # the talk's [std_mse, coverage, relative_length]
    causal:
      metahunt_published: [0.962, 0.976, 0.780]
      dr: [1.305, 0.700, 0.405]
      ebal: [2.532, 0.855, 0.965]
      diff_means: [1.117, 0.645, 0.316]
      pooled_ml: [0.977, 0.958, 0.714]
    prediction:
      metahunt_published: [0.817, 0.988, 0.969]
      minimax_regret: [1.266, 0.982, 0.964]
      pooled_ml: [0.871, 0.974, 0.806]
