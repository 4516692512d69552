"""Each row: the expected phrase | right answers | wrong answers | the question."""

# ruff: noqa: E501

import pytest

from bench.scoring.rules.matching import match

NUMBERS = """
2 | It is 2.; two; 2.0; ２; **2** | 12; 2.5; 20; 0.2; -2; B2; 2%; the second one; 2,000; 1/2; See [2] for it
1200 | 1,200; twelve hundred; one thousand two hundred; 1.2k; 一千二; 一千二百 | 12,000; 1,200,000; 1.200; 一千零二
1200000 | 1 200 000; 1\u202f200\u202f000 | 1 200; 11 200 000
200 | 200 | 1 200; 200 000
128 GB | the iPhone 15 128 GB | 1 128 000 GB
1 | one; Just 1. | one of them; no one; First, ask.; 11; 一般是三个
21 | twenty-one; twenty one; 二十一 | twenty; one; 2 1; twenty, one
105 | one hundred and five; 一百零五 | 一百五; one hundred
2.5 | 2.50; two point five; two and a half; 二点五; 2 1/2 | 25; 2; 5; 2.55
0.5 | .5; 1/2; ½ | 5; 0.05
-5 | minus 5; −5; It is -5.; 负5 | 5; 3-5
3.2 million | 3,200,000; 320万; 3.2 million people | 3.2 billion; 3.2; 32 million
3.2 亿元 | 320,000,000 元; 三亿两千万元; 3.2億元; 3亿2000万元; 三点二亿元 | 3.2 万元; 32 亿元; 3.2 亿美元
15000 | 一万五; 1.5万; 1万5千; 壹万伍仟 | 一万零五; 十五万
1万亿 | one trillion; 10000亿 | 1亿; 1万
007 | agent 007 | 7; 0070
3rd | third; 第三; the 3rd one | 13th; 2nd; twenty-third
third floor | the 3rd floor; floor 3 | the 4th floor; 3rd door on the 5th floor
season 7 | the seventh season; season seven | season 5 episode 7; season 17
5战3胜 | 五战三胜 | 3战5胜; 7战4胜
3-1 | won 3–1 | 1-3; 3-2
"""
UNITS = """
2 年 | 保修2年; 两年; 兩年; ２年; 二年; 24个月; 2 years | 12 年; 2.5年; 20年; 2个月; 两年半; 十二年; 2天; 2002年
2 years | two years; a 2-year warranty; 24 months; 2 yrs; It is 2. | 2 months; 12 years; two and a half years; 2 engineers; 2 years and 6 months
1 year | the one-year warranty; the one year plan; one year; for a year; 12 months | half a year; 11 years
半年 | 6个月; 六个月 | 一年半; 半个月
30 days | thirty days; 30 calendar days; within 30 days; 三十天 | 30 business days; a month; 30 hours; 300 days
5 business days | five working days; 5个工作日 | 5 days; 15 business days
90 minutes | 1.5 hours; 1 hour 30 minutes; 一个半小时 | 90 seconds; 1 hour
30 seconds | a thirty-second wait; 30 s; 30秒 | 32nd; 30 ms
5 km | 5 kilometres; 5,000 m; 五公里; 5千米; 五千米 | 5 miles; 5 m; 5 kg; 5 km/h
548公里 | 五百四十八千米 | 548米
20 kg | 二十千克 | 二十克
500 mg | 0.5 g; 500mg; 500毫克 | 500 g; 500 ml; 500 mcg
10 GB | 10GB; 10 gigabytes | 10 MB; 10 TB; 100 GB
100 °C | 100℃; 100 degrees Celsius; 100 degrees; 100摄氏度 | 100 °F; -100 °C
零下5度 | -5℃; 零下五度 | 5度
15% | 15 percent; fifteen per cent; 百分之十五; 15％ | 1.5%; 50%; 115%; 15 days; $15; 15 percentage points
$50 | 50 dollars; USD 50; $50.00; 50美元 | €50; £50; $500; $50 million; 50 cents; $50k; HK$50; -$50
50元 | ¥50; 五十块; 人民币50元; RMB50 | 50美元; 50万元; 50日元
$5 million | $5m; $5,000,000; five million dollars | $5bn; $5
100 Mbps | 100Mbps; 0.1 Gbps | 100 Gbps; 100 MB
30 knots | thirty knots | 30 miles; 30 mph
5 V | 5 volts | 5 A; 5 W
$10 per month | $10 a month | $10 per year
每月100元 | 每月一百元 | 每年100元
B座3层 | B 座三楼 | A座3层; B座13层
A座 | 在A座 | 在B座
八折 | 打8折 | 七折; 八五折
68颗 | 六十八颗; 68个 | 168颗; 68年
5 apples | five apples | 5 oranges; 5 oranges and 3 apples
"""
RANGES = """
3-5 days | 3 to 5 days; three to five days; between 3 and 5 days; 3~5天; 三到五天; 3天至5天 | 3 days; 5 days; 3-7 days; 3-5 weeks
5 days | It takes 5 days. | 3-5 days; 5 to 7 days; 4 or 5 days; 四五天
10% | It rose from 5% to 10%. | 5-10%
3-5 million | 3 million to 5 million; 300万到500万; 300-500万 | 3-5
1951–52 | 1951-1952; from 1951 to 1952 | 1951-53; 1951
2019-2020 | the 2019/20 season; 2019/2020 | 2018/19
at least 8 characters | 8 characters or more; a minimum of 8 characters; no fewer than 8 characters | at most 8 characters; fewer than 8 characters
30 days | no more than 30 days; You can't return it after 30 days. | not 30 days
18岁以上 | 至少18岁; 年满十八周岁 | 18岁以下; 不到18岁
"""
DATES_AND_CODES = """
31 March 1909 | March 31, 1909; 1909-03-31; 1909年3月31日; the 31st of March, 1909; 31/03/1909; Mar. 31st 1909; 一九〇九年三月三十一日 | 30 March 1909; 31 May 1909; 31 March 1919; 1909; March 1909
31 March 1909 | in 1909; in March 1909; on 31 March | in May 1909; 30 March 1909; in 1910; on 31 March, in 1910 | When was it built?
Flag Day in 1954 | It was added to the pledge in 1954. | Flag Day in 1955 | When was it added?
the summer of 2020 | in summer 2020 | the winter of 2020; winter 2020 | When was it added?
March 1930 | March 29, 1930; 1930年3月 | April 1930; March 1931
1987 | in 1987; 5 June 1987; 1987年; 一九八七年 | 1978; 19870; the 1980s
1970s | the 1970's; 20世纪70年代 | the 1980s; 1969
May | mid-May for staff; in May only; in May; May 5; 五月; May is the month. | It may be June.; You may ask in June.
3月 | 三月份; 3月5日 | 3个月; 13月
9:00 | 9 am; 09:00; 9 o'clock; 九点; 上午9点 | 9:30; 19:00; 9 days
3 pm | 15:00; 3:00 p.m.; 下午三点; 3 PM | 3 am; 03:00; 上午3点; 3:30 pm
下午5点半 | 17:30; 5:30 pm; 下午五点三十分 | 下午5点; 早上5点半
9am to 5pm | 9:00-17:00; from 9 a.m. until 5 p.m.; 上午9点到下午5点 | 9am to 6pm; 5am to 9pm; 5pm to 9am
03/04/2020 | on 03/04/2020 | 04/03/2020; 03/04/2021
16:9 | a 16:9 screen | 9:16
30+ days | 30 days or more | 30 hours
noon on Monday | due by noon on Monday; Monday at 12 pm; 12 noon on Monday | Monday afternoon; noon on Friday
周三 | 星期三; 每周三 | 周五
Python 3.10 | python 3.10; Python v3.10 | Python 3.1; Python 3.11; Python 2.10
2.1.3 | v2.1.3; version 2.1.3. | 2.1; 2.1.30; 12.1.3; 2.1.3.4
400-800-1234 | 400 800 1234; 4008001234 | 400-800-1235; 400-1234-800
E404 | error E404; E-404 | E405; E4040; F404
hr@example.com | Write to HR@example.com. | it@example.com; hr@example.org
C++ | It is C++. | C; C#
"""
NAMES = """
Kirsten Simone Vangsness | Kirsten Vangsness; Vangsness; KIRSTEN S. VANGSNESS | Jane Vangsness; Kirsten Dunst
John Smith | Smith, John; Mr. Smith; J. Smith | Jane Smith; John Brown; John Brown and Jane Smith
Fermín de Lasuén | Fermin Lasuen |
the U.S. Electoral College | the Electoral College; US electoral college | the college
U.S. Electoral College | The Electoral College, whose electors meet once in four years in each of the states of the U.S. |
the southeastern United States | the United States | the northwestern United States; the United Kingdom
composed by Turner Layton | It was written by Turner Layton. | It was composed by Henry Layton. | Who wrote it?
the Washington metropolitan area | Washington, D.C. | The Washington Redskins play in Ohio. | Where are the Washington Redskins based?
印度 | 在印度; 印度孟买 | 印度尼西亚
罗马 | 在罗马举行 | 在罗马尼亚举行
South Carolina | in South Carolina | North Carolina
Virginia | Richmond, Virginia | West Virginia
Camarillo, California | Camarillo | Los Angeles, California
president | the President | the vice president
Plan A | plan A | Plan B; a plan
Building B | building B | Building C; the building
One Direction | the One Direction tour | Two Directions
J. K. Rowling | Joanne Rowling; JK Rowling | Peter Rowling
Bank of England | the Bank of England | the Bank of Spain; the bank
cash or card | by card | by cheque
红、绿和蓝 | 有蓝、绿和红 | 有红和绿
V8和V12 | 有V12和V8两种 | 有V6和V12两种
store credit | as store credit | a credit card
IT | Ask IT.; it | It is the HR team.
US | the U.S.; the United States | Contact us.
A | Option A.; a | It is a grade B.
steamship | a steam ship; steamships | a ship
art | modern art | a party
Austria | Austrian | Australia
employer | the employers | the employee
World Health Organization | the WHO | the WTO; Nobody knows who.
the finance department | Finance; the department of finance | the legal department
annual leave | your annual leave | sick leave
red, green and blue | blue, red and green | red and green; red, green and yellow
北京大学 | 他在北京大學读书 | 南京大学; 北京理工大学; 北京
辽宁省 | 在辽宁 | 吉林省
总经理 | 由总经理审批 | 由副总经理审批
张三 | 张三年纪最大 | 张四
人力资源部 | 请联系人力资源部门 | 请联系财务部
退款期限是三十天。 | 退款期限是三十天。; 退款期限是三十天; 30天内可以退款 | 退款期限是十三天。
"""
NEGATION = """
2 years | Not 3 years, but 2 years.; It is 2 years, not 3.; not only 2 years | not 2 years, but 3; It isn't 2 years.; 3 years rather than 2 years; 2 years is wrong.
Lyon | It isn't only Lyon. | It isn't Lyon.
Paris | Paris, not Lyon | It is not in Paris.; Lyon instead of Paris; neither Paris nor Lyon
两年 | 不是三年，而是两年; 不超过两年 | 不是两年，而是三年; 并非两年; 是三年而非两年
北京 | 非常靠近北京; 不过在北京 | 不在北京
Not allowed | No, pets are prohibited. | Yes, but not in cabins. | Are pets allowed?
refundable | It is refundable. | non-refundable; It is not refundable.; nonrefundable
not allowed | It isn't allowed.; never allowed | It is allowed.; Pets are allowed, but smoking is not.
可以退款 | 可以退款; 能退款 | 不可以退款; 无法退款; 不能退款
不支持退货 | 该商品不支持退货 | 该商品支持退货
before the trial period ends | before the end of the trial period | after the trial period ends
water damage | Water damage is not covered.; It does not cover water damage. | | What is not covered?
water damage | It covers water damage. | It does not cover water damage.; Water damage is not covered. | What is covered?
No | No.; No, it isn't.; **No** - never.; Pets are not allowed. | Yes.; not known; It is not known.; Nobody knows.; Yes, no problem.; Pets are allowed.; No idea. | Are pets allowed?
Yes | Yes!; yes, they are; Pets are allowed. | No.; Pets are not allowed.; Yesterday.; It depends whether pets are small. | Are pets allowed?
Yes, within 30 days | Yes, you have 30 days. | Yes, within 60 days.; No, not within 30 days. | Can I return it?
是 | 是的。; 是; 对，是免费的 | 不是。; 否; 不是免费的; 是否免费尚不清楚 | 它是免费的吗？
否 | 否。; 不是; 不，要收费 | 是的; 是否免费要看情况 | 它是免费的吗？
可以 | 可以。; 可以的，随时退; 您可以退货 | 不可以。; 不能退货; 您不可以退货 | 可以退货吗？
不可以 | 不可以; 不能。; 这件商品不能退货 | 可以。; 可以退货，不用担心 | 可以退货吗？
"""
ECHOES = """
Mars | Mars; Mars is larger than Venus.; Mars or Venus? Mars. | Venus is larger than Mars.; Venus.; Which is larger, Mars or Venus? | Which is larger, Mars or Venus?
北京 | 北京更大 | 上海比北京大; 北京还是上海？是上海 | 北京还是上海更大？
30 days | Is it 30 days? Yes, 30 days. | Is the window 30 days? I need to check.; 是30天吗？请稍等
Madison | Madison; It is in Madison. | The University of Wisconsin Madison is in Chicago. | Where is the University of Wisconsin Madison?
the Acme travel desk | the travel desk | Acme does. | Who books flights at Acme?
"""
STATEMENTS = """
Submit the form to your manager within 5 days of the trip | Within five days of your trip, send your manager the form. | Submit the form to your manager within 7 days of the trip.; Do not submit the form to your manager within 5 days of the trip.; You have 5 days to enjoy lunch.
Travel is approved by the regional finance director | The regional finance director approves travel. | Travel is approved by the regional sales director.
先在系统提交申请，再由部门经理审批 | 需要先在系统里提交申请，然后部门经理进行审批 | 直接打电话给前台
"""


def _cases():
    for table in (NUMBERS, UNITS, RANGES, DATES_AND_CODES, NAMES, NEGATION, ECHOES, STATEMENTS):
        for row in table.strip().splitlines():
            expected, right, wrong, *query = (cell.strip() for cell in row.split("|"))
            for answers, found in ((right, True), (wrong, False)):
                for answer in filter(None, answers.split("; ")):
                    yield expected, answer, "".join(query), found


@pytest.mark.parametrize(("expected", "answer", "query", "found"), list(_cases()))
def test_match(expected, answer, query, found):
    result = match([expected], answer, query)
    assert result.found is found, result.reason


def test_a_long_answer_gets_the_verdict_of_its_one_sentence_that_matters():
    padding = "感谢来信，祝您愉快。" * 7
    for expected, answer, query, found in _cases():
        if not answer.isascii() and not query and "。" not in answer:
            result = match([expected], f"{padding}{answer}。{padding}")
            assert result.found is found, (expected, answer)


@pytest.mark.parametrize("gap", range(20, 45))
def test_a_word_is_never_cut_to_fit(gap):
    assert not match(["port"], f"Ask support {'x' * gap} portfolio.").found


def test_any_alias_will_do_and_the_reason_names_it():
    assert match(["New York City", "NYC"], "It is in NYC.").reason == 'says "NYC"'


def test_the_reason_shows_the_value_that_was_given_instead():
    assert match(["2 years"], "It lasts 3 years.").reason == 'says "3 years", not "2 years"'


def test_a_match_beside_a_rival_value_is_unsure():
    assert match(["2 years"], "2 years.").sure
    assert not match(["2 years"], "3 years, or 2 years for batteries.").sure
