# How loose may a semantic cache be? A lower threshold serves more reworded questions from
# the cache, and starts to serve "enable two-factor login" for "disable two-factor login".
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    slots: 32
    first_token_time: 100ms
load:
  rate: 100
  passes: 2
  paraphrases: 50%                  # half of the requests use another wording, if there is one
  near_misses: 30%                  # and these ask a look-alike with another answer
cache:
  mode: warm                        # each question's first wording is cached beforehand
  probe: true                       # prime one of two look-alike questions, and ask the other
matrix:
  target.params.semantic_threshold: [1.0, 0.9, 0.8, 0.6]
repeats: 2                          # the settings take turns, so drift hits all alike
prices: {input_per_million: 3, output_per_million: 15, currency: USD}
slo:
  - false_hit_rate <= 20%
  - faithfulness >= 85%
  - hallucination_rate <= 10%
require: any                        # tuning: one setting that holds is enough
