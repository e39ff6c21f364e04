# From the checkout: conda env create -f environment.yml && conda activate metahunt
name: metahunt
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - immutables  # Snakemake needs it, and pip would have to compile it
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
