"""Split text into turns, and parse its page headers, speaker labels, participant lists and metadata."""
