# Latency holds while answers get worse. Retrieval has a deadline: under load it runs out of
# time, and the service answers from fewer passages, or none. A test of speed alone would pass.
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    top_k: 2
    fetch_time: 10ms                # a simulated document store: 100 passages a second
    fetch_slots: 1
    retrieval_deadline: 100ms
    first_token_time: 2ms
    token_time: 0
load:
  rate: 30
  duration: 5s
  arrivals: constant
cache: bypass
reference: true                     # each reply is paired with the unloaded answer
matrix:
  load.rate: [30, 120, 240]
slo:
  - latency_ms.p95 <= 500
  - degraded_rate <= 5%             # right when unloaded, not right under load
require: any                        # the high rates are here to fail
