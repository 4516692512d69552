# The highest rate that holds every SLO, and the replicas that a peak then needs.
# Run it with: goldbench capacity scenarios/capacity.yaml
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    slots: 8                        # at about 63 ms an answer, near 125 requests a second
load:
  rate: 40                          # where the search starts
  duration: 3s                      # of one trial; use a minute or more on a real service
  arrivals: constant
cache: bypass                       # or it would be the cache's capacity
capacity:
  max_rate: 400                     # never exceeded
  peak_qps: 500
  price_period: month               # of --replica-price
prices: {currency: USD}
slo:
  - latency_ms.p95 <= 500
  - hallucination_rate <= 10%
  - faithfulness >= 85%
