"""Multi-model consensus: two annotators label each pair, and judges resolve disputes. See `annotate.annotate_pairs`."""
