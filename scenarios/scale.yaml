# QPS and P99 as the corpus grows to a million vectors, for exact search and for HNSW.
# The first run builds the indexes, which takes a few minutes on two cores, and keeps about
# 750 MB in ~/.cache/goldbench/demo.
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
    ef: 256
load:
  concurrency: 4
  passes: 1
  warmup: 1s
cache: bypass
repeats: 2                          # the settings take turns, so that drift hits all alike
matrix:
  target.params.pad_to: [10000, 100000, 1000000]
  target.params.index: [exact, hnsw]
