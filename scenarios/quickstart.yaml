# A first look: the built-in demo service under light and heavy load, with and without
# its caches, streamed and not. Its answers are real; their pace is simulated.
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    slots: 16                       # answers generated at once; the rest queue
load:
  passes: 1                         # every question once
  think_time: 20ms                  # each user's pause after a reply
matrix:                             # one configuration for each combination
  load.concurrency: [8, 32]
  cache.mode: [bypass, warm]        # no caches; or every answer already cached
  stream: [false, true]
good: {latency_ms: 1000}            # a right answer within this counts towards good QPS
slo:                                # speed and quality together: any one alone can be gamed
  - ttft_ms.p95 <= 5000
  - hallucination_rate <= 15%
  - faithfulness >= 80%
  - coverage >= 55%
