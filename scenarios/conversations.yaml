# Does each user get the answer to their own conversation? The second configuration caches answers
# under the last message alone, so "And its battery?" gets whichever answer was cached first, and
# one user is told another's code. This run is meant to fail.
golden: ../golden/conversations.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
load:
  concurrency: 4
  passes: 5
cache: fill
isolation: {share: 20%}
matrix:
  target.params.cache_by: [conversation, last_message]
slo:
  - followup.accuracy >= 90%
