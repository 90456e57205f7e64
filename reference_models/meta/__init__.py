"""What works with any model: one fit, one for each label, held-out scores, tuning, ensembles."""
