"""Any WebSocket service. `body` is the message that is sent, and selectors read the frames."""

from bench.errors import BadSetting
from bench.scenario.schema import Configuration
from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.http import checks
from bench.targets.http.target import HttpTarget
from bench.targets.kinds import openai
from bench.targets.parse.spec import ReplySpec
from bench.targets.service import Service


class WebSocketTarget(HttpTarget):
    """Its requests, hooks and session calls are those of HTTP. Only the transport differs."""

    def __init__(self, configuration: Configuration) -> None:
        from bench.targets.websocket.sessions import WebSocketSessions  # aiohttp is slow to load

        super().__init__(configuration)
        self._sockets = WebSocketSessions(self._origin, self._builder, self._spec, self.sessions)
        self.sessions, self.transport_for = self._sockets, self._sockets.connection

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        scenario = configuration.scenario
        checks.check_request(scenario)
        spec = ReplySpec(scenario.target)
        checks.check_selectors(scenario, spec)
        if spec.reads_events and spec.plain_text and "stream" not in configuration.settings:
            return {scenario.stream}  # frames are timed one by one, whatever `stream` says
        if scenario.stream and not spec.reads_events:
            raise BadSetting(
                "stream", "the target describes no stream. Add target.events, or set stream: false."
            )
        return checks.stream_modes(configuration)

    async def close(self) -> None:
        await self._sockets.close_all()
        await super().close()


SERVICE = Service(
    defaults=TargetSettings(
        kind="websocket",
        method="POST",  # so that a mapping is sent as the message, and not in the URL
        reply=ReplySelectors(error="error"),
        events=EventSelectors(error="data.error"),
    ),
    generic=True,
    framed=True,
    stop_reasons=openai.STOP_REASONS,
    unused_keys=("method", "stream_path", "traceparent"),
    client=WebSocketTarget,
)
