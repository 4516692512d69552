"""What tokens cost, for the service and for a judge."""

from bench.scenario.types import NonNegative, Section


class Prices(Section):
    input_per_million: NonNegative = 0.0  #: The price of a million input tokens.
    output_per_million: NonNegative = 0.0  #: The price of a million output tokens.
    #: The price of a million input tokens that a prompt cache held. Default: as other input.
    cached_input_per_million: NonNegative | None = None
    currency: str | None = None  #: Shown beside every cost, a replica's too, such as USD or 元.

    def cost(self, input_tokens: float, output_tokens: float, cached_tokens: float = 0) -> float:
        """`cached_tokens` are a part of `input_tokens`."""
        total = input_tokens * self.input_per_million + output_tokens * self.output_per_million
        if self.cached_input_per_million is not None:
            total += cached_tokens * (self.cached_input_per_million - self.input_per_million)
        return total / 1e6
