"""What each cache mode does. Other code reads these rules, and never compares a mode's name."""

from typing import Literal

from msgspec import Struct

from bench.text.language import N_


class CacheRules(Struct, frozen=True, kw_only=True):
    description: str  # as a report says it
    controlled: bool = True  # False: the cache is in an unknown state, and is left alone
    has_cache: bool = True
    primes: bool = False  # resets if it can, then asks every question once before the load
    starts_empty: bool = False  # resets once, between the warm-up and the counted load
    resets_each_pass: bool = False
    bypasses_all: bool = False
    bypasses_some: bool = False  # all but `cache.hit_ratio` of the requests


CacheMode = Literal["as-is", "none", "bypass", "cold", "fill", "warm", "mixed"]

CACHE_MODES: dict[CacheMode, CacheRules] = {
    "as-is": CacheRules(
        description=N_(
            "In cache mode `as-is`, caches are left alone, so they may answer repeated questions."
        ),
        controlled=False,
    ),
    "none": CacheRules(
        description=N_("Cache mode `none` states that the service has no cache."), has_cache=False
    ),
    "bypass": CacheRules(
        description=N_(
            "In cache mode `bypass`, caches are skipped, so each answer is made afresh."
        ),
        bypasses_all=True,
    ),
    "cold": CacheRules(
        description=N_(
            "In cache mode `cold`, caches are emptied before each pass over the questions."
        ),
        resets_each_pass=True,
    ),
    "fill": CacheRules(
        description=N_("In cache mode `fill`, caches start empty and fill as the test goes on."),
        starts_empty=True,
    ),
    "warm": CacheRules(
        description=N_("In cache mode `warm`, every question is put in the cache beforehand."),
        primes=True,
    ),
    "mixed": CacheRules(
        description=N_(
            "In cache mode `mixed`, a set share of requests find their answer in the cache."
        ),
        primes=True,
        bypasses_some=True,
    ),
}
