usage:
  mandatory-flags:
    desc: Install the metahunt package first, since the rules import it.
    flags: --configfile config/config.yaml
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
