"""A probe is a few PTX statements, in which `$f32` stands for an input of that type and `=f32` for a result.

`T` is the first statement's last type, and `D` its first. `(a,b)` makes one probe for each alternative.
"""

import hashlib
import itertools
import re
from typing import NamedTuple

import numpy as np

from tests.python.ptx.operands import FLOATS, THREADS, WARP, bits_of, is_nan, operand, parts_of

HEADER = ".version 8.4\n.target sm_90\n.address_size 64\n"
TYPE = r"(?:pred|[sub]\d+|t?f\d+|bf16|e\dm\d)(?:x\d)?"
PLACEHOLDER = re.compile(rf"([$=])({TYPE}|T|D)\b")

# A block is one warp. Each of its operands takes up 32 words of 64 bits.
KERNEL = """.visible .entry {name}(.param .u64 in, .param .u64 out) {{
.reg .b64 %in, %out, %at; .reg .b32 %lane, %block, %word, %row, %mine; .reg .b8 %byte;
.shared .align 32 .b8 tile[2048];
mov.u32 %lane, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %mine, tile; mad.lo.u32 %mine, %lane, 64, %mine;
ld.param.u64 %in, [in]; mad.lo.u32 %word, %block, {input_words}, %lane; mad.wide.u32 %in, %word, 8, %in;
ld.param.u64 %out, [out]; mad.lo.u32 %word, %block, {result_words}, %lane; mad.wide.u32 %out, %word, 8, %out;
{body}
ret;
}}
"""


class Tolerance(NamedTuple):
    """For an approximate result."""

    ulps: float


class Probe(NamedTuple):
    title: str
    name: str
    code: str
    input_types: list[str]
    result_types: list[str]
    tolerance: Tolerance | None = None
    is_tame: bool = False

    def inputs(self):
        return np.stack([operand(name, i, self.is_tame) for i, name in enumerate(self.input_types)])

    def input_bytes(self):
        return self.inputs().reshape(-1, THREADS // WARP, WARP).swapaxes(0, 1).tobytes()

    def result_size(self):
        return 8 * THREADS * len(self.result_types)

    def results(self, memory):
        """Each result's elements as (type, bits), with every NaN alike: PTX leaves their bits open."""
        words = np.frombuffer(memory, "<u8").reshape(THREADS // WARP, -1, WARP).swapaxes(0, 1).reshape(-1, THREADS)
        results = []
        for name, word in zip(self.result_types, words, strict=True):
            element, count = parts_of(name)
            ones = (1 << bits_of(element)) - 1
            for part in range(count):
                bits = word >> bits_of(element) * part & ones
                results.append((element, np.where(is_nan(element, bits), ones, bits) if element in FLOATS else bits))
        return results


def spellings(pattern):
    pieces = re.split(r"\((.*?)\)", pattern)
    choices = [piece.split(",") if i % 2 else [piece] for i, piece in enumerate(pieces)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def kernel_name(text):
    return "probe_" + hashlib.sha256(text.encode()).hexdigest()[:12]


def probe_of(text, title=None, **options):
    types = [word for word in text.split()[0].split(".") if re.fullmatch(TYPE, word)]
    inputs, results, before, after = [], [], [], []

    def declare(match):
        is_input, name = match[1] == "$", types[-1] if match[2] == "T" else types[0] if match[2] == "D" else match[2]
        known = inputs if is_input else results
        register, bits = f"%{'x' if is_input else 'y'}{len(known)}", max(bits_of(name), 16)
        place = f"[%{'in' if is_input else 'out'}+{8 * WARP * len(known)}]"
        known.append(name)
        before.append(f".reg .{'pred' if name == 'pred' else f'b{bits}'} {register};")
        if name != "pred" and is_input:
            before.append(f"ld.b{bits} {register}, {place};")
        elif name != "pred":
            after.append(f"st.b{bits} {place}, {register};")
        elif is_input:
            before.append(f"ld.b32 %word, {place}; setp.ne.b32 {register}, %word, 0;")
        else:
            after.append(f"selp.b32 %word, 1, 0, {register}; st.b32 {place}, %word;")
        return register

    statements = PLACEHOLDER.sub(declare, text) + ";"
    body = "\n".join([" ".join(before), statements, " ".join(after)])
    name = kernel_name(text)
    code = KERNEL.format(name=name, input_words=WARP * len(inputs), result_words=WARP * len(results), body=body)
    return Probe(title or text, name, code, inputs, results, **options)
