"""Runs an epoch on a processor by repeating the tensor operations of one recorded step.

On batches this small, modules, autograd and the optimiser take longer than the arithmetic. A tape
holds only the arithmetic, and writes each result where the recorded step left it.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from outland.errors import TrainingError
from outland.methods.trained import Losses


def replay_on_tape(step: Callable[..., Losses], *inputs: Tensor) -> list[Losses]:
    """Calls `step` with each row of the inputs. Its Python code runs only twice."""
    rows = zip(*inputs, strict=True)
    results = [step(*next(rows))]  # sets up what must not be repeated, such as Adam's state
    if slots := [each.clone() for each in next(rows, ())]:
        with _Tape() as tape:
            losses = step(*slots)
            outputs = torch.stack(list(losses.values()))
        with torch.inference_mode():
            seen = [outputs.clone()]
            for row in rows:
                for slot, values in zip(slots, row, strict=True):
                    slot.copy_(values)
                for call in tape.calls:
                    call()
                seen.append(outputs.clone())
        results += [dict(zip(losses, each, strict=True)) for each in seen]
    return results


class _Tape(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[Callable[[], object]] = []

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op.is_view or op.namespace == "profiler" or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)  # a view follows its tensor by itself
        if _depends_on_values(op, args):
            raise TrainingError(
                f"A replayable method must take the same course at every step, but {op} depends "
                "on a tensor's values; set replayable = False."
            )
        # Aliases keep their shapes, whatever later happens to the tensors themselves.
        given, result = _aliases(args), op(*args, **kwargs)
        call = partial(op.op, *given, **kwargs)
        outputs = _aliases(result if isinstance(result, tuple | list) else [result])
        if op._schema.is_mutable:
            self.calls.append(call)
        elif (writer := _writer(op)) and all(each is not None for each in outputs):
            places = dict(zip(writer[1], outputs, strict=True))
            self.calls.append(partial(writer[0].op, *given, **kwargs, **places))
        else:
            self.calls.append(partial(_copy, call, outputs))
        return result


def _depends_on_values(op: Any, args: Any) -> bool:
    if op is torch.ops.aten.index.Tensor:
        return any(each is not None and each.dtype == torch.bool for each in args[1])
    return torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags


def _aliases(values: Any) -> Any:
    if isinstance(values, list | tuple):
        return [_aliases(each) for each in values]
    return values.detach() if isinstance(values, Tensor) else values


@cache
def _writer(op: Any) -> tuple[Any, list[str]] | None:
    """The form of an operation that writes into given tensors, and the names of those."""
    wanted = [(each.name, each.type) for each in op._schema.arguments]
    for name in op.overloadpacket.overloads():
        other = getattr(op.overloadpacket, name)
        arguments = other._schema.arguments
        places = [each.name for each in arguments if each.is_out]
        inputs = [(each.name, each.type) for each in arguments if not each.is_out]
        if places and inputs == wanted and torch.Tag.generated not in other.tags:
            return other, places
    return None


def _copy(call: Callable[[], Any], outputs: list[Tensor | None]) -> None:
    result = call()
    for place, value in zip(
        outputs, [result] if isinstance(result, Tensor) else result, strict=True
    ):
        if place is not None:
            place.copy_(value)
