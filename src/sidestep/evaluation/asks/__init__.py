"""Grading asks: `parsing` reads an `asks` column, `matching` pairs asks one to one, `grading` computes the metrics."""
