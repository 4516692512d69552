# Latency holds while answers get worse. Retrieval has a deadline: under load it runs out of
# time, and the service answers from fewer passages, or none. A test of speed alone would pass.
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    fetch_time: 20ms                # a simulated document store: 100 passages a second
    fetch_slots: 2
    retrieval_deadline: 150ms
    slots: 64
    first_token_time: 10ms
    token_time: 1ms
load:
  rate: 15
  duration: 10s
  arrivals: constant
cache: bypass
reference: true                     # each reply is paired with the unloaded answer
matrix:
  load.rate: [15, 60, 120, 240]
slo:
  - latency_ms.p95 <= 500
  - degraded_rate <= 5%             # right when unloaded, not right under load
require: any                        # the high rates are here to fail
