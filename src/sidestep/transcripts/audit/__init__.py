"""Check the pairs of a call for signs of misreading, independently of the rules that parsed it."""
