# How long does a cache serve the old answer after a document changes? Three seconds in, the
# expenses policy is replaced; from then on its questions expect their `updated_answer`.
golden: ../golden/handbook.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.corpus.jsonl
  params:
    slots: 32
load:
  rate: 150                         # each question comes round about once a second
  arrivals: constant
  duration: 8s
cache:
  mode: fill                        # starts empty
  update:
    at: 3s
    call:
      url: /documents
      body:
        documents:
          - id: expenses
            title: Expenses
            text: >-
              The daily meal allowance is $55. Expense claims must be filed within 60 days.
              Claims are reimbursed in 5 working days. Mileage is paid at 48 cents a kilometre.
              A receipt is required for any purchase over $35.
matrix:
  target.params.ttl: [1s, 4s, 60s]
repeats: 2                          # the settings take turns; the demo restarts for each
slo:
  - stale_rate <= 70%
require: any
