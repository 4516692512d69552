# What does approximate search buy, and what does it cost? Exact search against HNSW with
# a growing `ef`. The first run builds the index, in seconds, and keeps it on disk.
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    chunk_size: 20
    dimensions: 256
    top_k: 10
    ef_construction: 32
    first_token_time: 0             # no simulated generation, so that search sets the pace
    token_time: 0
    pad_to: 50000                   # synthetic distractors fill the corpus up to this size
load:
  concurrency: 4
  passes: 1
  warmup: 500ms
cache: bypass
ann: {truth: target}                # the true neighbours come from the service's exact mode
repeats: 3                          # the settings take turns, so that drift hits all alike
matrix:
  target.params.index: [hnsw]
  target.params.ef: [10, 32, 128, 512]
  include:
    - target.params.index: exact
slo:
  - ann_recall@10 >= 70%
  - accuracy >= 80%
require: any                        # tuning: one setting that holds is enough
