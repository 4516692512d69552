"""What synthetic prompts need before the load: their length, from the service's own counts."""

from random import Random
from statistics import fmean

from bench.errors import BadSetting
from bench.golden.synthetic import MOST_MISSES, Prompts, filler, states_code
from bench.load.ask import Ask
from bench.scenario.schema import Scenario, Synthetic
from bench.store.reply import Reply

CALIBRATION_REQUESTS = 4
_OTHER_TOKENS = 40  # a first guess at all but the random words, a chat template included


class Calibration:
    """Fits tokens = fixed + words x tokens for each word, a reply at a time.

    The first prompt is short, so that it fits the model's context with any tokenizer. The
    shared prefix comes in last, since some services leave cached tokens out of their count.
    """

    def __init__(self, wanted: Synthetic, seed: int) -> None:
        self._wanted, self._seed = wanted, seed
        self._counts: list[tuple[int, int]] = []  # words sent, and tokens counted
        self._replies = self._misses = 0
        self.prompts = Prompts(max(0, wanted.input_tokens - _OTHER_TOKENS) // 4)

    def is_needless(self, ask: Ask) -> bool:
        """Once the model has missed too many codes, further ones would decide nothing."""
        return ask.phase == "fact_check" and self._misses > MOST_MISSES

    def learn(self, ask: Ask, reply: Reply) -> None:
        if ask.phase == "fact_check" and ask.question.item:
            self._misses += bool(reply.error) or not states_code(ask.question.item, reply.answer)
        if ask.phase != "calibration":
            return
        self._replies += 1
        if reply.input_tokens:
            self._counts.append((self.prompts.words, reply.input_tokens))
        per_word = self._tokens_per_word()
        words = max(0, round(self._words_needed(per_word)))
        shared = 0
        if self._replies == CALIBRATION_REQUESTS:
            shared = min(words, int(self._wanted.shared_prefix_tokens / per_word))
        self.prompts = Prompts(words - shared, filler(Random(self._seed).randbytes(shared)))

    def _tokens_per_word(self) -> float:
        if not self._counts:
            return 1.0
        (first_words, first_tokens), (words, tokens) = self._counts[0], self._counts[-1]
        if abs(words - first_words) > first_words / 10 and tokens != first_tokens:
            return max(0.5, (tokens - first_tokens) / (words - first_words))
        return max(1.0, (tokens - _OTHER_TOKENS) / max(words, 1))

    def _words_needed(self, per_word: float) -> float:
        """From the latest two counts, which are the nearest to the length that is wanted."""
        wanted = self._wanted.input_tokens
        latest = self._counts[-2:] or [(0, _OTHER_TOKENS)]
        return fmean(words + (wanted - tokens) / per_word for words, tokens in latest)


def check_synthetic(scenario: Scenario, wanted: Synthetic) -> None:
    if wanted.shared_prefix_tokens >= wanted.input_tokens:
        raise BadSetting(
            "golden.synthetic.shared_prefix_tokens", "is a part of input_tokens. Make it smaller."
        )
    load, cache, rules = scenario.load, scenario.cache, scenario.cache.rules
    needs_golden_set = {
        "load.replay": load.replay,
        "load.warmup_queries": load.warmup_queries,
        "load.popularity": load.popularity,
        "cache.mode": rules.primes or rules.resets_each_pass,
        "cache.probe": cache.probe,
        "cache.update": cache.update,
        "isolation": scenario.isolation,
        "ann": scenario.ann,
        "scoring.scorer": scenario.scoring.scorer != "rules",
    }
    for key, given in needs_golden_set.items():
        if given:
            raise BadSetting(
                key, "cannot go with golden.synthetic, whose prompts are all new. Remove it."
            )
