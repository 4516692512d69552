"""All that a run keeps on disk: records, trials, scores and the summary."""
