rerun-incomplete: true
scheduler: greedy  # the default starts a solver process at every decision
