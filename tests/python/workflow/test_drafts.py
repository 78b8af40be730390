"""What a draft says about a Python launcher. The launchers here launch nothing, since only their calls matter."""

import sys
import textwrap

import pytest
from kwitness.init.expressions import Refusal
from kwitness.init.launcher import draft_for


@pytest.fixture
def draft(tmp_path, monkeypatch, session):
    """The draft's lines without their remarks. It has to parse."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))

    def make(source, entry="run", reference="", observed=False):
        file = tmp_path / "ops.py"
        file.write_text("import torch\n" + textwrap.dedent(source))
        script = [str(file)] if observed else []
        lines, *_ = draft_for(str(file), "", entry, str(tmp_path / "ref.py"), reference, "90", *script)
        (tmp_path / "ops.kw").write_text(f"kwitness: ops.py:{entry}\n{lines}")
        assert session._ask("contracts", tmp_path / "ops.kw") == [entry, "1"], lines
        return [text for line in lines.splitlines() if (text := line.partition("#")[0].strip())]

    return make


def test_a_signature_is_read_with_its_body(draft):
    source = """
        def run_ref(a, b, bias, *, fast, mode): ...

        def run(a, b, bias=None, *, fast: bool, mode="mean"):
            m, k = a.shape
            assert b.ndim == 2 and a.shape[1] == b.shape[0] and a.is_contiguous()
            assert k % 16 == 0
    """
    assert draft(source) == [
        "in a: T[M, K] contiguous",
        "in b: T[K, N]",
        "in bias: T[N] optional",
        "in fast: bool",
        'in mode = "mean"',
        "T in f16 bf16 f32",
        "K % 16 == 0",
        "ref run_ref",
        "call run(a, b, bias, fast=fast, mode=mode)",
    ]


def test_an_autograd_function_is_followed_into_its_callees(draft):
    source = """
        def forward(values, w):
            batch, length, width = values.shape

        class Norm(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, weight, eps):
                return forward(x, weight)
    """
    assert draft(source, "Norm.apply")[:3] == [
        "in x: T[BATCH, LENGTH, WIDTH]",
        "in weight: T[WIDTH]",
        "in eps: float range(1e-06, 0.001)",
    ]


def test_a_reference_expression_settles_what_may_vary(draft):
    source = """
        def run(x, weight=None, bias=None, causal=False):
            if x.is_cuda:
                x = x.transpose(1, 2)
                b, h, m, n = x.shape
    """
    lines = draft(source, reference="x * weight")
    assert lines[:4] == ["in x: T[M, N]", "in weight: T[N]", "in bias = None", "in causal = False"]


def test_observed_calls_are_generalised(draft):
    source = """
        def run(x, table, starts, ids, total, width, gain, bias=None, unused=3, dtype=None):
            total += 1

        if __name__ == "__main__":
            for rows, width, starts, dtype in [(7, 4, [0, 2, 7], torch.half), (9, 6, [0, 3, 3, 9], torch.float)]:
                x, table = torch.ones(rows, width, dtype=dtype), torch.ones(20, 2 * width, dtype=dtype)
                ids, bias = torch.tensor([-1] + [19] * (rows - 1)), x[0] if rows == 9 else None
                run(x, table, torch.tensor(starts), ids, torch.ones(1), width, rows / 2, bias, dtype=torch.half)
            raise SystemExit(1)
    """
    assert draft(source, observed=True) == [
        "in x: T[M, N]",
        "in table: T[L, 2 * N]",
        "in starts: i64[B + 1] offsets(M)",
        "in ids: i64[M] range(0, L - 1) allow(-1)",
        "inout total: f32[1]",
        "in width = N",
        "in gain: float range(3.5, 4.5)",
        "in bias: T[N] optional",
        "T in f16 f32",
        "ref ref.py:reference",
        "call run(x, table, starts, ids, total, width, gain, bias, dtype=torch.float16)",
    ]


def test_a_default_stays_text(draft):
    lines = draft("""def run(x, name='a"\\n  N <= 1', flag=True): ...""")
    assert lines[-1] == """call run(x, 'a"\\n  N <= 1', flag)"""


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("def runs(x): ...", {}, "did you mean 'runs'"),
        ("1 / 0", {}, "ops.py:2: it does not load: ZeroDivisionError"),
        ("import triton\n@triton.jit\ndef run(x): pass", {}, "is a kernel"),
        ("def run(*args): ...", {}, "no named parameters"),
        ("def run(x): ...", {"observed": True}, "did not call the launcher"),
        ("def run(x): ...", {"reference": "torch.abs(y)"}, "cannot use 'y'"),
    ],
)
def test_refusals(draft, source, options, cause):
    with pytest.raises(Refusal, match=cause):
        draft(source, **options)
