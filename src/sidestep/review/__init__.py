"""Manual labelling of a gold set: reviewers' task queues, the vote store, and the export."""
