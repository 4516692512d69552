# How loose may a semantic cache be? A lower threshold serves more reworded questions from
# the cache, and starts to serve "enable two-factor login" for "disable two-factor login".
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    slots: 1                        # misses queue, so each one avoided counts
    first_token_time: 15ms
    token_time: 1ms
load:
  concurrency: 16
  passes: 2
  paraphrases: 50%                  # half of the requests use another wording, if there is one
cache:
  mode: warm                        # each question's first wording is cached beforehand
  probe: true                       # prime one of two look-alike questions, and ask the other
matrix:
  target.params.semantic_threshold: [1.0, 0.9, 0.8, 0.6]
slo:
  - false_hit_rate <= 20%
  - faithfulness >= 85%
  - hallucination_rate <= 10%
require: any                        # tuning: one setting that holds is enough
