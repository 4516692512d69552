"""Units by name. Two compare equal only where the conversion is exact: a month is not 30 days."""

from decimal import Decimal

from bench.text.numerals import CLASSIFIERS

# What is measured -> each size in the smallest unit -> its names. English plurals are implied.
_TABLE: dict[str, dict[str, str]] = {
    "time": {
        "0.001": "ms,millisecond,毫秒",
        "1": "s,sec,second,秒,秒钟",
        "60": "min,minute,分钟",
        "3600": "h,hr,hour,小时,个小时,钟头,个钟头",
        "86400": "day,calendar day,天,日,自然日,个自然日",
        "604800": "wk,week,周,星期,个星期,礼拜,个礼拜",
    },
    "months": {"1": "month,个月", "12": "yr,year,年,周年,岁,周岁", "120": "decade"},
    "working days": {"1": "business day,working day,workday,work day,weekday,工作日,个工作日"},
    "length": {
        "0.000001": "nm,nanometer,nanometre,纳米",
        "1": "mm,millimeter,millimetre,毫米",
        "10": "cm,centimeter,centimetre,厘米,公分",
        "1000": "m,meter,metre,米,公尺",
        "1000000": "km,kilometer,kilometre,公里,千米",
        "25.4": "inch,inches,英寸",
        "304.8": "ft,foot,feet,英尺",
        "914.4": "yd,yard",
        "1609344": "mi,mile,英里",
    },
    "area": {
        "1": "m2,sq m,square meter,square metre,平方米,平米",
        "10000": "hectare,公顷",
        "1000000": "km2,sq km,square kilometer,square kilometre,平方公里,平方千米",
        "0.09290304": "sq ft,square foot,square feet,平方英尺",
        "4046.8564224": "acre,英亩",
        "2589988.110336": "sq mi,square mile,平方英里",
    },
    "speed": {
        "1": "km/h,kph,kmh,kilometers per hour,kilometres per hour,公里/小时,公里每小时",
        "1.609344": "mph,miles per hour",
        "3.6": "m/s,meters per second,metres per second,米/秒,米每秒",
    },
    "mass": {
        "0.001": "mcg,μg,microgram,微克",
        "1": "mg,milligram,毫克",
        "1000": "g,gram,克",
        "500000": "斤",
        "1000000": "kg,kilo,kilogram,公斤,千克",
        "1000000000": "ton,tonne,吨",
        "28349.523125": "oz,ounce,盎司",
    },
    "volume": {"1": "ml,milliliter,millilitre,毫升", "1000": "l,liter,litre,升,公升"},
    "gallons": {"1": "gal,gallon,加仑"},
    "power": {"1": "w,watt,瓦", "1000": "kw,kilowatt,千瓦", "1000000": "mw,megawatt,兆瓦"},
    "frequency": {"1": "hz,hertz,赫兹", "1000": "khz", "1000000": "mhz", "1000000000": "ghz"},
    "volts": {"1": "v,volt,伏,伏特"},
    "amperes": {"0.001": "ma,毫安", "1": "amp,ampere,安培"},
    "charge": {"1": "mah,毫安时", "1000": "ah"},
    "energy": {"1": "wh,瓦时", "1000": "kwh,千瓦时"},
    "bit rate": {"1": "kbps", "1000": "mbps,mbit/s", "1000000": "gbps,gbit/s"},
    "storey": {"1": "层,楼"},
    # A kilobyte is 1,000 bytes to some and 1,024 to others.
    "kilobytes": {"1": "kb,kib,kilobyte"},
    "megabytes": {"1": "mb,mib,megabyte"},
    "gigabytes": {"1": "gb,gib,gigabyte"},
    "terabytes": {"1": "tb,tib,terabyte"},
    "celsius": {"1": "°c,° c,celsius,degrees celsius,degrees c,degrees centigrade,摄氏度"},
    "fahrenheit": {"1": "°f,° f,fahrenheit,degrees fahrenheit,degrees f,华氏度"},
    "degrees": {"1": "°,degree,度"},
    "percent": {"1": "%,percent,per cent,pct", "0.1": "‰", "0.01": "basis point", "10": "成"},
    "points": {"1": "percentage point,个百分点,百分点"},
    "dollars": {"1": "$,us$,usd,dollar,us dollar,美元,美金", "0.01": "cent,美分"},
    "hk dollars": {"1": "hk$,hkd,hong kong dollar,港元,港币"},
    "euros": {"1": "€,eur,euro,欧元"},
    "sterling": {"1": "£,gbp,pounds sterling,英镑"},
    "pounds": {"1": "pound"},
    "lb": {"1": "lb,磅"},
    "yuan": {"1": "rmb,cny,yuan,元,块,块钱,元人民币,人民币"},
    "yen": {"1": "jpy,yen,日元"},
    "¥": {"1": "¥"},
    "rupees": {"1": "₹,inr,rupee,卢比"},
    "count": {"1": ",".join(CLASSIFIERS)},
}
# Currencies that are known by their code alone.
DOLLAR_CODES = ("cad", "aud", "nzd", "sgd", "twd", "mxn")
_CODES = (*DOLLAR_CODES, "chf", "sek", "nok", "dkk", "pln", "czk", "huf", "krw", "brl", "zar",
          "aed", "sar", "thb", "myr", "idr", "vnd", "ils")  # fmt: skip
_TABLE |= {code: {"1": code} for code in _CODES}
_TABLE |= {"brl": {"1": "brl,r$"}, "krw": {"1": "krw,₩,韩元"}}

UNITS = {
    name + plural: (measure, Decimal(size))
    for measure, sizes in _TABLE.items()
    for size, names in sizes.items()
    for name in names.split(",")
    for plural in (("", "s") if name.isascii() and len(name) > 1 and name != "gbp" else ("",))
}
CURRENCY_SIGNS = r"us\$|hk\$|r\$|[$€£¥₹₩]|usd|eur|gbp|rmb|cny|jpy|hkd|inr|人民币|" + "|".join(
    _CODES
)

# A name that may stand for either of two measures.
_LOOSE = {"degrees": ("celsius", "fahrenheit"), "¥": ("yuan", "yen"), "pounds": ("sterling", "lb")}


def same_measure(one: str, other: str) -> bool:
    return one == other or other in _LOOSE.get(one, ()) or one in _LOOSE.get(other, ())
