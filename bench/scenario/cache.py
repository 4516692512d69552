"""What each cache mode does. Other code reads these rules, and never compares a mode's name."""

from typing import Literal

from msgspec import Struct


class CacheRules(Struct, frozen=True, kw_only=True):
    controlled: bool = True  # False: the cache is in an unknown state, and is left alone
    has_cache: bool = True
    primes: bool = False  # resets if it can, then asks every question once before the load
    starts_empty: bool = False  # resets once, between the warm-up and the counted load
    resets_each_pass: bool = False
    bypasses_all: bool = False
    bypasses_some: bool = False  # all but `cache.hit_ratio` of the requests


CacheMode = Literal["as-is", "none", "bypass", "cold", "fill", "warm", "mixed"]

CACHE_MODES: dict[CacheMode, CacheRules] = {
    "as-is": CacheRules(controlled=False),
    "none": CacheRules(has_cache=False),
    "bypass": CacheRules(bypasses_all=True),
    "cold": CacheRules(resets_each_pass=True),
    "fill": CacheRules(starts_empty=True),
    "warm": CacheRules(primes=True),
    "mixed": CacheRules(primes=True, bypasses_some=True),
}
