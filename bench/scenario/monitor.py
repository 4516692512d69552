"""The `monitor` section: which of the server's own figures to read, and where."""

from bench.scenario.types import Section

# For each name, what vLLM, llama.cpp and the demo call it. A server has one of them at most.
DEFAULT_SERIES = {
    "queue": ("vllm:num_requests_waiting", "llamacpp:requests_deferred", "demo_requests_waiting"),
    "running": (
        "vllm:num_requests_running",
        "llamacpp:requests_processing",
        "demo_requests_running",
    ),
    "tokens_per_s": (
        "vllm:generation_tokens_total",
        "llamacpp:tokens_predicted_total",
        "demo_output_tokens_total",
    ),
    "kv_cache": ("vllm:kv_cache_usage_perc",),
    "preemptions_per_s": ("vllm:num_preemptions_total",),
}


class Monitor(Section):
    #: Where Prometheus text is served: absolute, or a path on the target's host. May be a list.
    url: tuple[str, ...] = ("/metrics",)
    #: For each `server.NAME`, a metric and its labels. Default: those of vLLM and llama.cpp.
    series: dict[str, str] = {}
    headers: dict[str, str] = {}  #: Headers to send. The target's go only to its own host.

    @property
    def selectors(self) -> dict[str, tuple[str, ...]]:
        return {name: (selector,) for name, selector in self.series.items()} or DEFAULT_SERIES
