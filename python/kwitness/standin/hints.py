"""Keeps `tl.multiple_of` on a scalar visible to the interpreter.

Triton stores a hint on the op that made the value, so it loses one on an argument or on a loop's counter.
"""

from typing import Any

from triton.language.semantic import TritonSemantic

from kwitness.standin.device import device
from kwitness.standin.patching import wrap


def install() -> None:
    @wrap(TritonSemantic, "multiple_of")
    def _(original: Any, semantic: Any, value: Any, multiples: list[int]) -> Any:
        if device.compiling_for_real or type(semantic) is not TritonSemantic or value.type.is_block():
            return original(semantic, value, multiples)
        carrier = original(semantic, semantic.splat(value, [1]), multiples)
        # No pass removes a print, and the interpreter prints nothing.
        semantic.builder.create_print("hint", False, [carrier.handle], [False])
        return value
