"""Operations on a set of scored or labelled pairs: balanced splits and summaries."""
