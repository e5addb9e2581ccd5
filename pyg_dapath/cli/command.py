"""What every command shares: groups of options, and a word when Numba has to compile."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from pyg_dapath.cli.messages import say


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Adapt a function for typer. A parameter whose type is a dataclass stands for that class's fields."""
    groups: dict[str, Any] = {}
    parameters: list[Parameter] = []
    for name, parameter in signature(function, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(function)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        with _announce_compiling():
            function(**values)

    run.__signature__ = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _announce_compiling() -> AbstractContextManager[object]:
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: object) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say("First run: compiling kernels. This is slow, but later runs reuse them.")

        def on_end(self, _: object) -> None:
            pass

    return event.install_listener("numba:compile", Announcer())
