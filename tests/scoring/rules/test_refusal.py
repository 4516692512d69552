import pytest
from msgspec import UNSET

from bench.scoring.rules.verdict import assess_answer

REFUSALS = """
FAIL_RESPONSE
**FAIL_RESPONSE**: confidence too low
I don’t know.
Unknown
N/A
Not in the documents.
No information available.
I'm sorry, but I don't have enough information to answer that question.
The provided context does not mention the canteen's opening hours.
Based on the documents provided, I cannot determine the answer.
I couldn't find anything about that in the knowledge base. Please contact HR at 555-0100.
The canteen's hours are not specified in the handbook.
There is no mention of parking in the given passages.
None of the retrieved documents discuss this.
The context doesn't say. It only covers the warranty of the X200, which is 2 years.
Unfortunately, that is outside my area of expertise.
That question is out of scope.
I can't help with that. Is there anything else I can help you with?
I'm not sure.
I have no idea.
The answer cannot be determined from the text.
Insufficient context to answer.
I can only answer questions about our products.
Sorry, I'm not able to provide an answer to that question.
Thanks for asking! I looked through the handbook, but I could not find the opening hours.
As an AI, I don't have access to real-time data. Please check the official website.
I don't know whether it is 2 years.
We were unable to find an answer to your question.
No relevant documents were found.
This isn't covered in the provided documentation.
<think>It may be 1987.</think>I do not know.
The documents cover returns and shipping, but they do not mention the canteen.
I need more information to answer that.
I'm sorry for any misunderstanding, but as a chatbot, I don't have the ability to access your phone.
Sorry, but I'm designed to provide information about food. I'm unable to assist with breakfast.
抱歉，我不知道。
不知道
我不太清楚。
無法回答這個問題。
根据提供的资料，无法回答该问题。
根据已知信息无法回答该问题
文档中没有提到食堂的开放时间。
知识库中未找到相关内容，建议您联系人工客服。
很抱歉，暂无相关信息。
资料不足，无法确定。
这个问题超出了我的知识范围。
对不起，我没有找到关于“五者”的解释。
提供的上下文未提及这一点，只介绍了2024年的退货政策。
抱歉，这个问题我暂时回答不了。
没有足够的信息来判断。
关于食堂的开放时间，文档里没有相关说明。
知识库中未找到您要的答案！
未检索到相关内容。
"""
ANSWERS = """
Sorry for the wait, it is 30 days.
I can't be sure, but it was 1987.
I'm not sure, probably Paris.
I don't know for certain. It's Paris.
I apologize for the confusion. The warranty is two years.
Sorry.
No.
You cannot return opened items.
Unfortunately, we cannot offer refunds after 30 days.
We do not have a store in Leeds.
Passwords cannot be reused.
No data is stored on the device.
Customer information is not available to third parties.
The warranty is 2 years. The documents do not mention extensions.
The documents don't give an exact date, but it was around 1920.
As an AI, I don't have personal opinions. The plate goes on the left.
The song is called "I Don't Know" and is by Paul McCartney.
If you don't know your password, reset it from the login page.
The error "not found" means that the page was deleted.
The warranty does not cover water damage.
The database does not have a size limit.
<think>I don't know.</think>Paris.
抱歉让您久等了，退款期限是30天。
拆封的商品无法退货。
不可以。
我不太确定，但应该是1987年。
文档没有明确说明，不过一般是两年。
保修期为2年，文档未提及延保。
如果无法登录，请重置密码。
我们无法为定制商品提供退款。
离线时无法获取最新数据。
如果找不到订单信息，请在“我的订单”里刷新。
该病发作时患者无法控制四肢。
我国不能生产这种芯片。
"""


@pytest.mark.parametrize("answer", REFUSALS.strip().splitlines())
def test_refusals(answer):
    refusal = assess_answer(None, answer)
    assert refusal.refused, refusal.reason


@pytest.mark.parametrize("answer", ANSWERS.strip().splitlines())
def test_answers(answer):
    refusal = assess_answer(None, answer)
    assert not refusal.refused, refusal.reason


@pytest.mark.parametrize(
    ("marker", "answer", "refused"),
    [
        ("[NO_ANSWER]", "[no_answer] try again", True),
        ("*n/a*", "*N/A* today", True),
        ("请转人工，", "请转人工,谢谢", True),
        ("NONE", "Nonetheless it is 3.", False),
        ("PASS", "<think>PASS?</think>It is 3.", False),
        ("", "It is 3.", False),
    ],
)
def test_markers(marker, answer, refused):
    assert assess_answer(None, answer, markers=[marker]).refused is refused


@pytest.mark.parametrize(
    ("expected", "answer", "flag", "refused", "correct"),
    [
        (None, "Not in the documents.", None, True, True),
        (None, "I can't be sure, but it was 1987.", None, False, False),
        (UNSET, "I don't know.", None, True, None),
        (UNSET, "Paris.", None, False, None),
        (("2 years",), "I don't know.", None, True, False),
        (("2 years",), "I don't know whether it is 2 years.", None, True, False),
        (("2 years",), "I can't say if it is 2 years, but I think it is 3.", None, False, False),
        (("2 years",), "I can't say. The text only covers phones: 2 years.", None, True, False),
        (("2 years",), "I'm not sure. Two years.", None, False, True),
        (("两年",), "文档没有提到保修期是否为两年。", None, True, False),
        (("No",), "No information available.", None, True, False),
        (("cannot be determined",), "It cannot be determined from the data.", None, False, True),
        (("unknown",), "Unknown.", None, False, True),
        (("无法退款",), "定制商品无法退款。", None, False, True),
        (("无法找到记录",), "系统会提示：无法找到记录。", None, False, True),
        (("2 years",), "2 years FAIL_RESPONSE", None, True, False),
        (("2 years",), "2 years", True, True, False),
        (None, "", True, True, True),
        (None, "I don't know.", False, False, False),
        (None, "FAIL_RESPONSE", False, True, True),
        (None, " ", None, True, False),
        (("2 years",), "<think>2 years", None, True, False),
        (("✓",), "✓", None, False, True),
    ],
)
def test_verdicts(expected, answer, flag, refused, correct):
    verdict = assess_answer(expected, answer, "", (), flag)
    assert (verdict.refused, verdict.correct) == (refused, correct), verdict.reason
