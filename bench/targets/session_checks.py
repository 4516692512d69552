"""What can be found wrong with `target.session` before anything is sent."""

from collections.abc import Iterator

from bench.errors import BadSetting
from bench.scenario.target import SessionSettings, SessionStep, TargetSettings
from bench.targets.parse.keep import Keep
from bench.targets.request import QUESTION_NAMES, RequestBuilder, split_url
from bench.targets.service import service_of
from bench.targets.templates import PLACEHOLDER, names_in

# `session` may be kept: the service's own id then takes the place of ours.
_TAKEN = set(QUESTION_NAMES) - {"session"}


def session_steps(session: SessionSettings | None) -> Iterator[tuple[str, SessionStep]]:
    if session and session.open:
        yield "target.session.open", session.open
    if session and session.close:
        yield "target.session.close", session.close


def names_in_steps(session: SessionSettings | None) -> set[str]:
    return {name for _, step in session_steps(session) for name in _names(step)}


def check_session(given: TargetSettings, builder: RequestBuilder) -> None:
    if (session := builder.target.session) is None:
        return
    for key, step in session_steps(session):
        _check_form(given, key, step)
        if set(names_in(split_url(step.url or "")[0])) - builder.settings.keys():
            raise BadSetting(f"{key}.url", "its host must be the same for every conversation.")
    opened = session.open.keep if session.open else {}
    for keep in (Keep(session.open), Keep(session)):
        key = keep.key
        for name in keep.selectors:
            if not PLACEHOLDER.fullmatch("{{" + name + "}}"):
                raise BadSetting(key, f"{name!r} cannot be a template's name. Use a plain word.")
            if name in _TAKEN or (name == "token" and given.auth):
                raise BadSetting(f"{key}.{name}", "is a template's name already. Choose another.")
    if session.open and (early := _names(session.open) & set(builder.kept_names)):
        raise BadSetting(
            "target.session.open", f"uses {{{{{min(early)}}}}}, which is kept only after it."
        )
    template = builder.template(False)
    in_path = set(names_in(split_url(template.url)[1])) - {"session"}
    if late := in_path.intersection(session.keep or ()) - opened.keys():
        raise BadSetting(
            "target.url",
            f"needs {{{{{min(late)}}}}} for the first turn, but it is kept only from a reply. "
            "Keep it in target.session.open.",
        )


def _names(step: SessionStep) -> set[str]:
    return set(names_in([step.url, step.headers, step.body]))


def _check_form(target: TargetSettings, key: str, step: SessionStep) -> None:
    service = service_of(target.kind)
    if step.callable and "callable" not in service.own_keys:
        raise BadSetting(f"{key}.callable", f"does not apply to kind: {target.kind}. Give `url`.")
    if "callable" in service.own_keys:
        if step.url or step.headers or not step.callable:
            raise BadSetting(key, "give `callable`, a function as module:name, and no HTTP call.")
    elif service.client and not service.framed:
        raise BadSetting(key, f"does not apply to kind: {target.kind}. Remove it.")
    elif not step.url and not (service.framed and key.endswith("open")):
        raise BadSetting(f"{key}.url", "is needed: which route does this?")
