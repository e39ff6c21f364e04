# Used only with `--sdm conda`. metahunt.post-deploy.sh adds the library and its pinned packages.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
