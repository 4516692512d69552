# yaml-language-server: $$schema=$schema
# `goldbench probe` shows one exchange with the target. `goldbench run` measures it.

# Questions with their expected answers: JSONL, JSON, CSV, XLSX or YAML. A question with no
# answer is one that the service must refuse; about a third should be.
$golden

$target

$stream
$language

load:
  concurrency: 4                    # users, each waiting for its reply; or `rate: 20` a second
  passes: 1                         # every question once; or `duration: 60s`

# matrix:                           # one configuration for each combination
#   load.concurrency: [1, 8, 32]

# scoring:
#   refusal_markers: [NO_ANSWER]    # the service's own refusal text, beside the built-in rules

# Speed and quality together, since any one alone can be gamed. Set your own limits.
slo:
  - latency_ms.p95 <= 5000
  - hallucination_rate <= 15%       # answers to questions that should be refused, of all answers
  - faithfulness >= 80%             # right answers, of those to questions that have one
  - coverage >= 50%                 # questions answered, of all

budget: {requests: $budget}           # a hard cap on what one run sends
