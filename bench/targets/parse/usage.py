"""Brings the token counts of different services to one meaning."""

from bench.store.reply import Reply


def settle_usage(reply: Reply, total: int | None) -> None:
    """Afterwards the input count includes cached tokens, and the output count reasoning."""
    prompt, output = reply.input_tokens, reply.output_tokens
    cached, reasoning = reply.cached_tokens or 0, reply.reasoning_tokens or 0
    if prompt is not None and cached > prompt:
        prompt += cached
    if output is not None and reasoning > output:
        output += reasoning
    # What the total holds beyond the two counts was left out of one of them.
    if total and prompt and output is not None and (rest := total - prompt - output) > 0:
        if rest == cached:
            prompt += rest
        else:
            output += rest
            reply.reasoning_tokens = reasoning or rest
    # Gateways send zeros when they have no count. Only a cache answers with no tokens.
    from_cache = reply.cache_hit or any((reply.cache_layers or {}).values())
    if reply.answer and not (from_cache or reply.refused):
        prompt, output = prompt or None, output or None
    reply.input_tokens, reply.output_tokens = prompt, output
