"""One row for each metric. SLOs, slices, comparisons, reports and the reference follow from it."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial

from bench.metrics import cache, cost, quality, server, setup, speed, turns
from bench.metrics.metric import STATISTICS, Metric, Need, Rate, Share
from bench.scenario.schema import Scenario
from bench.text.language import N_

HIT_SIGNAL = Need("target.cache.hit")  # or a kind that has its own
_REFERENCE, _PROBE = Need("reference", "true"), Need("cache.probe", "true")

_time = partial(Metric, unit="ms", better="lower", distribution=True)
_count = partial(Metric, unit="count", interval=False)
_gain, _loss = partial(Metric, better="higher"), partial(Metric, better="lower")
_retrieval = partial(_gain, compute=quality.retrieval_measure)
_right, _wrong = partial(_gain, scored="verdict"), partial(_loss, scored="verdict")
_measure = partial(Metric, compute=quality.mean_measure)

# fmt: off
_SPEED = [
    _time("ttft_ms", N_("Time to first token"),
          N_("Start to the first generated text, reasoning included. "
             "Equal to latency without streaming."),
          speed.times("ttft_ms", N_("no reply had any text")),
          core=True, headline={".p50": N_("TTFT")}),
    _time("latency_ms", N_("Latency"),
          N_("Start to the reply's end, over requests without error. A request starts when it is "
             "due in an open loop, and when it is sent in a closed one."),
          speed.times("latency_ms"), core=True, headline={".p95": N_("P95"), ".p99": N_("P99")}),
    _gain("qps", N_("Replies a second"), N_("Replies without error, a second."),
          lambda inputs: Rate(inputs.table["ok"]), "per_s", core=True, headline={"": N_("QPS")}),
    _right("good_qps", N_("Good replies a second"),
           N_("Replies that were right and within the `good` limits, a second."),
           speed.good_qps, "per_s", core=True, headline={"": N_("good QPS")}),
    _loss("error_rate", N_("Error rate"), N_("Errors / requests."),
          lambda inputs: Share(inputs.table["start"], ~inputs.table["ok"], speed.NO_REQUEST),
          core=True, headline={"": N_("errors")}),
    _count("requests", N_("Requests"), N_("Counted requests. None is dropped or retried."),
           lambda inputs: len(inputs.table)),
    _count("errors", N_("Errors"), N_("Requests that failed, timed out or were cut off."),
           lambda inputs: len(inputs.table) - len(inputs.table.replies), better="lower"),
    Metric("offered_qps", N_("Offered load"), N_("Requests due, a second."),
           speed.offered_qps, "per_s", interval=False),
    _time("stage_ms.NAME", N_("Time in a stage"),
          N_("Time in one stage of the service, as the service reports it."), speed.stage_times),
]
_TOKENS = [
    _time("ttfo_ms", N_("Time to first answer text"),
          N_("Start to the first text of the answer itself."),
          speed.times("ttfo_ms", N_("no reply had answer text"))),
    _time("itl_ms", N_("Gap between events"), N_("Each gap between two text events of a stream."),
          lambda inputs: inputs.table.replies.gaps(), interval=False),
    _time("tpot_ms", N_("Time for each token"),
          N_("Time for each token after the first, by the service's own token count."),
          speed.times("tpot_ms", N_("it needs a stream with the service's token count"))),
    _gain("tokens_per_s", N_("Output tokens a second"),
          N_("Output tokens a second, by the service's count."),
          speed.tokens_per_s("output_tokens"), "per_s", interval=False),
    _gain("input_tokens_per_s", N_("Input tokens a second"),
          N_("Input tokens a second, by the service's count."),
          speed.tokens_per_s("input_tokens"), "per_s", interval=False),
    _count("input_tokens", N_("Input tokens"), N_("A prompt's length, by the service's count."),
           speed.times("input_tokens", N_("no reply gave its usage")), distribution=True),
    _count("output_tokens", N_("Output tokens"), N_("A reply's length, by the service's count."),
           speed.times("output_tokens", N_("no reply gave its usage")), distribution=True),
    _loss("cost_per_1k_requests", N_("Cost of 1,000 replies"),
          N_("The service's token counts at the stated prices, for 1,000 replies."),
          cost.per_1k_requests, "cost", needs=Need("prices"), interval=False),
    _loss("cost_per_1k_right", N_("Cost of 1,000 right replies"),
          N_("What the scored replies cost, for each 1,000 that were right: their tokens, and "
             "the tested replicas' time if they have a price and a period."),
          cost.per_1k_right, "cost", interval=False),
    _gain("cache_saving_per_1k", N_("Saved by the cache in 1,000 replies"),
          N_("What 1,000 replies would cost if each were a miss with no cached input, less what "
             "they did cost."),
          cost.cache_saving, "cost", needs=Need("prices"), sliced=False, interval=False),
    _gain("cached_token_rate", N_("Cached input tokens"),
          N_("Input tokens that the service read from its prompt cache / all input tokens."),
          speed.token_share("cached_tokens", "input_tokens"), interval=False),
    Metric("reasoning_token_rate", N_("Reasoning tokens"),
           N_("Output tokens that the service spent on reasoning / all output tokens."),
           speed.token_share("reasoning_tokens", "output_tokens"), interval=False),
    _count("cut_short", N_("Cut short"), N_("Replies that the token limit stopped."),
           lambda inputs: inputs.table.replies.total("cut_short"), better="lower"),
]
_CACHE = [
    Metric("repeat_rate", N_("Repeated questions"),
           N_("Requests whose text this run had already asked."),
           lambda inputs: Share(inputs.table["start"], inputs.table["repeat"], speed.NO_REQUEST)),
    _gain("cache_hit_rate", N_("Cache hit rate"), N_("Replies that the service marked as hits."),
          speed.hit_rate, needs=HIT_SIGNAL, core=True),
    _gain("cache_hit_rate.NAME", N_("Hit rate of a layer"),
          N_("Hits in one cache layer, among the replies that consulted it."),
          speed.layer_hit_rate),
    Metric("intended_hit_rate", N_("Intended hit rate"),
           N_("The hit rate that the cache mode aims at."),
           cache.intended_hit_rate, sliced=False, interval=False),
    _gain("paraphrase_hit_rate", N_("Paraphrase hits"),
          N_("Paraphrases that hit their question's cache entry / those probed."),
          cache.paraphrase_hit_rate, needs=_PROBE, sliced=False),
]
_CONVERSATIONS = [
    _count("abandoned_turns", N_("Abandoned turns"),
           N_("Turns that were not asked, because an earlier one of their conversation failed."),
           turns.abandoned_turns, better="lower"),
    _time("session_open_ms", N_("Time to open a session"),
          N_("Time to open a conversation on the service. It is no part of a turn's latency."),
          turns.session_open),
    _count("leaks", N_("Leaks"),
           N_("Replies, in any phase, that hold the code of another conversation's canary."),
           turns.leaks, better="lower", needs=Need("isolation"), sliced=False),
    _gain("memory_rate", N_("Codes remembered"),
          N_("Canaries that got their own code back / canaries."),
          turns.memory_rate, needs=Need("isolation"), sliced=False),
]
_SETUP = [
    _loss("setup_s", N_("Setup time"),
          N_("The time of the target's `setup` steps, such as an index's build. A step that is "
             "skipped counts as it last took."),
          setup.seconds, "s", needs=Need("target.setup"), sliced=False, interval=False),
    Metric("setup.NAME", N_("Setup"), N_("A number that a setup step's `measure` took."),
           setup.measured, "number", names=setup.measure_names, sliced=False, interval=False),
]
_server = partial(Metric, compute=server.statistic, unit="number", needs=Need("monitor"),
                  names=server.series_names, sliced=False, interval=False)
_SERVER = [
    _server("server.NAME.mean", N_("Server's mean"),
            N_("The mean of the server's own figure, read each second of the counted load.")),
    _server("server.NAME.max", N_("Server's peak"), N_("The highest of those readings.")),
]
_GENERATOR = [
    _time("send_lag_ms", N_("Send lag"),
          N_("Due to sent in an open loop: the generator's own lateness."), speed.send_lag),
    _loss("loop_lag_ms.p99", N_("Event-loop lag"),
          N_("How late the worst worker's event loop ran, at P99."),
          speed.worst_worker("loop_lag_p99_ms"), "ms", sliced=False, interval=False),
    _loss("generator_cpu", N_("Generator CPU"), N_("The busiest worker's share of one core."),
          speed.worst_worker("cpu"), sliced=False, interval=False),
    _count("unsent", N_("Unsent"),
           N_("Requests that the generator could not send. They are not the service's errors."),
           lambda inputs: inputs.table.unsent, better="lower", sliced=False),
]
_ANSWERS = [
    _right("accuracy", N_("Accuracy"), N_("(Right answers + true refusals without error) / all."),
           quality.accuracy, core=True, headline={"": N_("accuracy")}),
    _right("coverage", N_("Coverage"), N_("Answered / all. A failed request counts as a refusal."),
           quality.coverage, core=True, headline={"": N_("coverage")}),
    _wrong("hallucination_rate", N_("Hallucination rate"),
           N_("Answers to questions that must be refused / all answers."),
           quality.hallucination_rate, core=True, headline={"": N_("hallucination")}),
    _right("faithfulness", N_("Faithfulness"),
           N_("Right answers / answers to questions that have one."),
           quality.faithfulness, core=True, headline={"": N_("faithfulness")}),
    _wrong("false_answer_rate", N_("False answer rate"),
           N_("Answers to questions that must be refused / replies without error to such "
              "questions."),
           quality.false_answer_rate, core=True),
    _gain("groundedness", N_("Groundedness"),
          N_("The share of an answer that its retrieved text supports."),
          quality.groundedness, core=True, scored="figure"),
    _gain("conversation_accuracy", N_("Conversation accuracy"),
          N_("Conversations with every turn right / those started, less any that the load's end "
             "cut off."),
          turns.conversation_accuracy, scored="conversation"),
    _gain("tool_accuracy", N_("Tool accuracy"),
          N_("Requests that called exactly their item's `expected_tools` / those that have any "
             "stated. A failed request counts as wrong."),
          quality.tool_accuracy),
    _loss("degraded_rate", N_("Wrong under load"),
          N_("Replies that were not right under load / replies to questions that were right "
             "unloaded."),
          quality.degraded_rate, needs=_REFERENCE),
    _loss("noise_rate", N_("Wrong when asked again"),
          N_("Questions that were right in one unloaded pass and not in the next: the part of "
             "degraded_rate that load does not explain."),
          quality.noise_rate, needs=_REFERENCE, sliced=False),
    _loss("false_hit_rate", N_("False hits"),
          N_("Look-alike questions that got the cached answer of another question / those probed."),
          cache.false_hit_rate, needs=_PROBE, sliced=False),
    _loss("foreign_answer_rate", N_("Another question's answer"),
          N_("Wrong replies whose text is the answer that another question got / scored replies. "
             "Refusals and a bare yes or no do not count."),
          cache.foreign_answer_rate),
    _loss("stale_rate", N_("Stale answers"),
          N_("Old answers, right before or not / replies to changed questions, after the data "
             "changed."),
          cache.stale_rate, needs=Need("cache.update")),
    _loss("time_to_fresh_s", N_("Time until fresh"),
          N_("From the change of data to the last stale reply."),
          cache.time_to_fresh, "s", needs=Need("cache.update"), sliced=False, interval=False),
]
_RETRIEVAL = [
    _retrieval("recall@k", N_("Recall"),
               N_("The share of an item's sources that are among the first k results.")),
    _retrieval("precision@k", N_("Precision"),
               N_("The first k results that bring one of the item's sources, divided by k.")),
    _retrieval("hit@k", N_("Source found"),
               N_("The share of questions with at least one source among the first k results.")),
    _retrieval("mrr", N_("Mean reciprocal rank"),
               N_("One over the rank of the first result that is a source, or 0 when none is.")),
    _retrieval("ndcg@k", N_("nDCG"),
               N_("How near the top the sources are among the first k results, from 0 to 1.")),
    _measure("redundancy@k", N_("Redundancy"),
             N_("The share of the first k results that repeat an earlier one."), better="lower"),
    _gain("ann_recall@k", N_("ANN recall"),
          N_("The share of the k exact nearest neighbours that came back."),
          quality.ann_recall, needs=Need("ann")),
]
_WORDING = [
    _measure("key_point_coverage", N_("Key points covered"),
             N_("The share of an item's key points that the answer holds."), better="higher"),
    _measure("token_f1", N_("Token F1"),
             N_("F1 of the words or Chinese characters shared with the nearest expected answer."),
             better="higher"),
    _measure("answer_length", N_("Answer length"),
             N_("Words and Chinese characters in an answer, refusals left out."), unit="number"),
    _measure("rouge_l", N_("ROUGE-L"),
             N_("F1 of the longest common subsequence with the nearest expected answer."),
             better="higher", needs=Need("scoring.metrics", "rouge_l")),
    _measure("bleu", N_("BLEU"),
             N_("sacreBLEU's sentence BLEU against the expected answers, from 0 to 1."),
             better="higher", needs=Need("scoring.metrics", "bleu")),
    _measure("chrf", N_("chrF"),
             N_("sacreBLEU's character n-gram F-score against the expected answers, from 0 to 1."),
             better="higher", needs=Need("scoring.metrics", "chrf")),
    _measure("readability", N_("Readability"),
             N_("Flesch reading ease of answers in English; higher is easier."),
             unit="number", needs=Need("scoring.metrics", "readability")),
    _measure("sentence_length", N_("Sentence length"),
             N_("Words and Chinese characters in a sentence of an answer."),
             unit="number", needs=Need("scoring.metrics", "readability")),
]
_CUSTOM = [
    Metric("custom.NAME", N_("Custom measure"),
           N_("The mean of one of the `measures` that a scorer function returns."),
           quality.custom_measure, "number", scored="figure"),
]
# fmt: on

SPEED_GROUPS = {
    N_("Speed"): _SPEED,
    N_("Tokens and cost"): _TOKENS,
    N_("Cache"): _CACHE,
    N_("Conversations"): _CONVERSATIONS,
    N_("Setup"): _SETUP,
    N_("The server's own figures"): _SERVER,
    N_("The load generator"): _GENERATOR,
}
QUALITY_GROUPS = {
    N_("Answers"): _ANSWERS,
    N_("Retrieval"): _RETRIEVAL,
    N_("Wording"): _WORDING,
    N_("Custom measures"): _CUSTOM,
}
GROUPS = SPEED_GROUPS | QUALITY_GROUPS
METRICS = {metric.name: metric for group in GROUPS.values() for metric in group}
QUALITY = {metric.name: metric for group in QUALITY_GROUPS.values() for metric in group}
HEADLINE = {
    metric.name + ending: heading
    for metric in METRICS.values()
    for ending, heading in metric.headline.items()
}
# The core metrics, with the three percentiles that stand for a distribution.
CORE = [
    metric.name + ending
    for metric in METRICS.values()
    if metric.core
    for ending in ((".p50", ".p95", ".p99") if metric.distribution else ("",))
]

_PLAIN_SLICE = re.compile(r"(?:first|repeat|hit|miss|opening|followup)\.")
_LABELLED_SLICE = re.compile(r"(?:type|during)\.")


@lru_cache(maxsize=4096)
def define(name: str) -> Metric | None:
    """The row for a name such as `first.ttft_ms.p95` or `recall@3`."""
    return _find(split_name(name)[1])


def is_quality(name: str) -> bool:
    """Whether it says how right the replies are, which a length or a reading ease does not."""
    metric = define(name)
    return (
        metric is not None and metric.name in QUALITY and bool(metric.better or metric in _CUSTOM)
    )


def split_name(name: str) -> tuple[str, str]:
    """A metric's slice prefix (empty, or ending in a dot) and the rest."""
    if found := _PLAIN_SLICE.match(name):
        return found[0], name[found.end() :]
    if found := _LABELLED_SLICE.match(name):
        # A label may hold dots itself.
        for dot in re.finditer(r"\.", name):
            if dot.start() > found.end() and _find(name[dot.end() :]):
                return name[: dot.end()], name[dot.end() :]
    return "", name


def names_of(metric: Metric, scenario: Scenario | None, found: Iterable[str] = ()) -> list[str]:
    """The row's names in one run: one for each k, and for each NAME among those `found`."""
    if metric.names and scenario:
        return [metric.name.replace("NAME", name) for name in metric.names(scenario)]
    if ".NAME" in metric.name:
        return [name for name in found if _general(name) == metric.name]
    if not metric.name.endswith("@k"):
        return [metric.name]
    if scenario is None:
        return [name for name in found if _general(name) == metric.name]
    return [f"{metric.name[:-1]}{k}" for k in sorted(set(scenario.scoring.k))]


def _find(name: str) -> Metric | None:
    stem, _dot, statistic = name.rpartition(".")
    metric = METRICS.get(_general(stem))
    if metric and metric.distribution and statistic in STATISTICS:
        return metric
    metric = METRICS.get(_general(name))
    return metric if metric and not metric.distribution and not name.endswith("@k") else None


def _general(name: str) -> str:
    """The name as the registry has it."""
    family, _dot, rest = name.partition(".")
    for general in (f"{family}.NAME", f"{family}.NAME.{rest.partition('.')[2]}"):
        if rest and general in METRICS:
            return general
    return re.sub(r"@[1-9]\d*$", "@k", name)
