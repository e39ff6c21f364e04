"""The outputs of a MetaHunt study, pooled or federated."""
