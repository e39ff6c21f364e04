"""Maximin effects: the linear model that explains most variance at the least favourable site.

The stages are `summaries` (at each site), then `target`, `gamma`, `resampling` and `effects`
(at the coordinator). `model` joins them.
"""
