"""Reader for Capital IQ transcripts as WRDS exports them: one row per turn, for every version of every event."""
