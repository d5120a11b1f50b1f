"""Identity of companies, people and duplicate texts across sources."""
