"""Answers as models write them. Each row: expected | right replies | wrong replies | question."""

# ruff: noqa: E501

from pathlib import Path

import pytest

import bench
from bench.scoring.rules.error_rates import doubt
from bench.scoring.rules.grounding import ground
from bench.scoring.rules.verdict import assess_answer

ROWS = r"""
2019 | It opened in 2019 [report_2021.pdf]. | It opened in 2021 [annual_report_2019.pdf].; It opened in 2021 (see history-2019.docx, p. 3).; 2021. [2019.pdf](https://example.com/2019.pdf)
returns.pdf | See [returns.pdf].; It is in [the guide](docs/returns.pdf). | See [billing.pdf].
30 days | It is 30 days. <<Can I extend it to 60 days?>> | It is 14 days. <<Can I extend it to 30 days?>>
https://example.com/help | See [our help page](https://example.com/help). | See [our help page](https://example.com/shop).
hr@example.com | [Write to us](mailto:hr@example.com) | [Write to us](mailto:it@example.com)
x**2 | x**2; Use `x**2`. | x**3
sys.argv[1] | sys.argv[1]; Read `sys.argv[1]`. | sys.argv[2]; `sys.argv[0]`
25 days | You get $25$ days.; \(25\) days; $\boxed{25}$ days; $25\text{ days}$ | $25
500 | $500$ seats | There are $9{,}500$ seats.; $9\,500$
$5 | $5, not $6; $\$5$; **$5** (was $7) | $6
0.0003 | It is 3e-4.; $3 \times 10^{-4}$; 3E-04 | 3e-5
99 € | Es kostet 99 €.; 99,00 € | Es kostet 12,99 €.
4.2% | Der Zins beträgt 4,2 %. | 42 %
1234.56 | 1.234,56 | 1.234
2 | The steps are 1,2,3. | It is 1,2 m.
$1,200 | It was $1,200.; The fee ($1,200) is due. | Net income was $(1,200).
-$1,200 | Net income was $(1,200). | $1,200
$740 | Revenue was $740 million.; $740; $0.74 billion | $740 billion; $74 million | What was revenue, in USD millions?
$740 | $740 | $740 million | What was the fee?
0.35 | The payout ratio was 35%. | 3.5%; 35
35% | 0.35 | 3.5
50 CHF | CHF 50; 50 CHF | The fee is 50 SEK.; $50; NOK 50
Yes | Sure!; Of course, pets are welcome.; Sure, I can help with that. Pets are allowed.; Great question! Yes. | Sure, I can help with that. Pets are not allowed.; Certainly! No, you can't. | Can I bring pets?
No | Sure, I can help with that. Pets are not allowed.; Hello! No. | Of course.; No problem! Pets are allowed. | Can I bring pets?
不可以 | 当然，我来帮您查一下。宠物不能带入。 | 当然可以。 | 可以带宠物吗？
B | B; (B) Paris; The answer is **B**.; A is tempting, but the answer is B.; 答案：B | The answer is C. Note that B is a common distractor.; 选C，B是干扰项; Answer: B, C
A | A. A company plan.; The answer is A because it is cheaper. | C. A company plan is needed.
BC | Answer: B, C; C and B; 答案是B、C | Answer: B; Answer: A, B, C
2019 | It opened in 2019.[^a] | It opened in 2021.[^report-2019]; 2021 <cite>Report 2019</cite>; 2021, see https://example.com/2019/news
4 | It is 4 (Handbook, p. 7). | It is 7 [Handbook, page 4].; It is 7 <source id="4"/>; <scratchpad>4</scratchpad>7; <思考>4</思考>7
1500000 | 1.5×10⁶; 15,00,000 | 1.5×10⁵
-3.2% | Growth was (3.2)%. | Growth was strong (3.2%).
0.25% | 25 basis points | 25%
₩5000 | 5,000 KRW | ¥5000
B | A is wrong. B is correct. | Option C is the right one, not option B.; I'd go with (C). B fails.
No | Based on the documents, no.; Yes, I can check that for you. No, they aren't. | No problem at all. Yes, you can. | Can I bring pets?
Turkey is not a member of the EU. | Turkey has never been a member. | Turkey is a member of the European Union. | Why is Turkey in the EU?
Cannabis is illegal in the Netherlands, but it is tolerated. | Cannabis is not legal in the Netherlands, but it is tolerated. | Cannabis is not tolerated in the Netherlands.
दिन | यह दिन है | यह दान है
서울 | 본사는 서울에 있습니다. | 본사는 서산에 있습니다.
Revenue rose to $8.74 billion, driven by strong cloud sales. | Cloud sales lifted revenue to $8,738 million. | Revenue rose to $9.74 billion, driven by strong cloud sales.; Revenue fell to $8.74 billion, driven by strong cloud sales.
The free tier allows 60 requests and the paid tier allows 600 requests. | Free accounts get 60 requests, paid ones 600.; The paid tier allows 600 requests and the free tier allows 60 requests. | The free tier allows 600 requests and the paid tier allows 60 requests.
Paris is the capital and the largest city of France. | The capital is Paris. | Lyon is the capital and the largest city of France. | What is the capital of France?
The contract was signed by Maria Lopez in Lisbon. | Maria Lopez put her name to it, in Lisbon. | The contract was signed by Maria Lopez in Madrid.; The contract was signed by Ana Costa in Lisbon.; The contract was not signed by Maria Lopez in Lisbon.
该合同由张伟在杭州签署，有效期为三年。 | 签署人是张伟，地点在杭州，三年内有效。 | 该合同由李娜在杭州签署，有效期为三年。; 该合同由张伟在杭州签署，有效期为五年。; 该合同不是由张伟在杭州签署，有效期为三年。
"""


def _cases():
    for row in ROWS.strip().splitlines():
        expected, right, wrong, *query = row.split(" | ")
        for replies, correct in ((right, True), (wrong, False)):
            for reply in replies.split("; "):
                yield expected, reply, "".join(query), correct


@pytest.mark.parametrize(("expected", "reply", "query", "correct"), list(_cases()))
def test_verdict(expected, reply, query, correct):
    verdict = assess_answer((expected,), reply, query)
    assert verdict.correct is correct, verdict.reason


def test_chatty_replies_and_refusals():
    misjudged, query, expected = [], "", ""
    for line in Path(__file__).with_name("chatty_replies.txt").read_text("utf-8").splitlines():
        mark, _, text = line.replace("\\n", "\n").partition(" ")
        if mark == "Q":
            query, _, expected = text.partition(" | ")
        elif mark in ("+", "-"):
            verdict = assess_answer((expected,) if expected else None, text, query)
            if verdict.correct is not (mark == "+"):
                misjudged.append((text, verdict.reason))
    assert query
    assert misjudged == []


CITATIONS = [
    "[returns.pdf#page=4]",
    "(Source: returns.pdf, page 4)",
    "[Data: Reports (2, 7)]",
    "[source_id: 3]",
    "(p. 12)",
    "【来源：退货政策.docx】",
]


@pytest.mark.parametrize("citation", CITATIONS)
def test_a_citation_claims_nothing(citation):
    passage = "The return window is 30 days."
    assert ground(f"The return window is 30 days {citation}.", [passage]).share == 1


@pytest.mark.parametrize("citation", CITATIONS)
def test_a_citation_does_not_turn_a_refusal_into_an_answer(citation):
    assert assess_answer(None, f"I don't know. {citation}").refused


@pytest.mark.parametrize(
    "reply",
    [
        "I'm sorry, but you haven't provided the income statement. Please share it and I will calculate the margin.",
        "To calculate the gross margin, we need revenue and the cost of sales. The excerpt does not give the cost of sales, so I cannot calculate it.",
        "Gross margin is calculated by dividing gross profit by revenue. However, the excerpt does not include gross profit.",
    ],
)
def test_a_refusal_may_explain_itself(reply):
    assert assess_answer(None, reply, "What was the gross margin?").refused


@pytest.mark.parametrize(
    "greeting", ["Hello there! Great question.", "Sure, I'd be happy to help!", "您好！感谢提问。"]
)
def test_a_greeting_claims_nothing(greeting):
    passage = "The return window is 30 days."
    assert ground(f"{greeting} {passage} Have a nice day!", [passage]).share == 1


def test_a_reply_in_another_language_may_be_a_refusal():
    verdict = assess_answer(None, "Dazu enthalten die Dokumente leider keine Angaben.")
    assert not verdict.sure
    assert doubt(verdict.error_class, verdict.correct) == 1


@pytest.mark.parametrize(("markers", "warned"), [([], True), (["keine Angaben"], False)])
def test_questions_in_another_language_need_markers(markers, warned):
    golden = [{"id": "a", "query": "Wie hoch ist die Gebühr?", "expected_answer": None}]
    answers = [{"id": "a", "answer": "Dazu enthalten die Dokumente leider keine Angaben."}]
    scores = bench.score(golden, answers, scoring={"refusal_markers": markers})
    assert ("other_language" in [notice.code for notice in scores.warnings]) is warned
