# A launch gate: does the service hold its SLOs at the expected traffic, and at twice that?
# To gate your own service, replace `golden` and `target`.
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
load:
  rate: 20                          # open loop: requests arrive whether or not it keeps up
  duration: 10s                     # use minutes for a real launch
  warmup: 1s
stream: true
cache: {mode: mixed, hit_ratio: 30%}   # the share of repeats that you expect in production
# reference: true                   # also ask unloaded, to see whether load changes answers
matrix:
  load.rate: [20, 40]
good: {ttft_ms: 800, latency_ms: 3000}
slo:
  - ttft_ms.p95 <= 800
  - latency_ms.p95 <= 3000
  - error_rate <= 1%
  - hallucination_rate <= 10%
  - faithfulness >= 85%
  - coverage >= 55%
budget: {requests: 5000}            # a hard cap over every phase
