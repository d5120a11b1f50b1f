"""The cross-encoder scorer: the bundled model, and models trained like it."""
