"""Gradients, built arguments, ties and ignored results, from the contract to the verdict and the witness."""

import json
import textwrap

import pytest

# `double` is a differentiable kernel launch. Each variant supplies the rest of the file.
HEAD = """\
import types

import torch
import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, n):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(y_ptr + i, 2 * tl.load(x_ptr + i, mask=i < n, other=0.0), mask=i < n)


def launch(x, y=None):
    y = x.new_empty(x.shape) if y is None else y
    _double[(triton.cdiv(x.numel(), 64),)](x, y, x.numel())
    return y


def double(x, backward=lambda g: launch(g.contiguous())):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: launch(x.contiguous()))
        backward = staticmethod(lambda ctx, g: backward(g))

    return Double.apply(x)


def in_place(g):
    return launch(g := g.contiguous(), g)


def linear(w):
    module = torch.nn.Linear(*w.shape[::-1], bias=False)
    module.weight = torch.nn.Parameter(w)
    return module


def last_argmax(x):
    return x.shape[1] - 1 - x.flip(1).argmax(1)
"""


def variant(lines, run, reference="2 * x", x="", parameters="x"):
    lines = [f"in x: f32[M, N] {x}", "M <= 8, N <= 8", *lines.split("; ")]
    lines += ["ref reference"] if reference else []
    contract = textwrap.indent("\n".join(lines), "#   ")
    return (
        f"{HEAD}\ndef reference({parameters}):\n    return {reference}\n\n"
        f"# kwitness: run\n{contract}\ndef run({parameters}):\n    return {run}\n"
    )


MODULE = {"lines": "in w: f32[3, N]; build m = linear(w); call run(x, m); grad x w", "parameters": "x, m"}
TOP = {"lines": "N >= 2; out i: i32[M, 2] ties", "reference": "(2 * x).topk(2).indices.int()"}
UNIT = {"lines": "build x = F.normalize(x, dim=-1); grad x", "x": "range(1, 2)"}

RIGHT = {
    "plain": variant("grad x", "double(x)"),
    "formula": variant("grad x; out y: f32[M] = sum(2 * x, -1)", "double(x).sum(-1)", None),
    "dense_upstream": variant("grad x; upstream contiguous", "double(x, launch)"),
    "small_upstream": variant("grad x; upstream range(-1, 1)", "double(x, lambda g: 2 * g.clamp(-1, 1))"),
    "upstream_overwritten": variant("grad x; upstream overwritten", "double(x, in_place)"),
    "input_overwritten": variant("grad x", "double(x.mul_(0.5))", "x", "overwritten"),
    "side_result": variant("grad x", "double(x), x.detach().sum()", "2 * x, x.sum()"),
    "ignored": variant("out t ignored; out y: f32[M, N]; out s ignored; grad x", "x.new_empty(1), double(x), object()"),
    "unit_rows": variant(run="double(x) / x.detach().norm(dim=-1, keepdim=True)", **UNIT),
    "config": variant(
        "build c = types.SimpleNamespace(n=N); call run(x, c)", "double(x) * c.n", "2 * c.n * x", parameters="x, c"
    ),
    "module": variant(run="m(double(x))", reference="2 * x @ m.weight.T", **MODULE),
    "any_argmax": variant("out i: i64[M] ties", "last_argmax(double(x))", "x.argmax(1)"),
    "any_formula": variant("out i: i64[M] ties = argmax(x, 1)", "last_argmax(double(x))", None),
    "any_top": variant(run="double(x).argsort(stable=True).flip(1)[:, :2].int()", **TOP),
}
WRONG = {
    "wrong": (variant("grad x", "double(x, lambda g: 3 * g)"), "x.grad[0, 0] is 3, should be 2"),
    "wrong_formula": (variant("grad x; out y: f32[M, N] = 2 * x", "double(x, lambda g: g)", None), "x.grad[0, 0] is 1"),
    "strided": (variant("grad x", "double(x, launch)"), ""),
    "large": (variant("grad x", "double(x, lambda g: 2 * g.clamp(-99, 99))"), "x.grad[0, 0] is"),
    "none": (variant("grad x", "double(x, lambda g: None)"), "x.grad is None"),
    "detached": (variant("grad x", "double(x).detach()"), "x.grad is None"),
    "shape": (variant("grad x", "double(x, lambda g: g.sum())"), "autograd refuses"),
    "second_result": (variant("grad x", "double(x), double(x, lambda g: g)", "2 * x, 2 * x"), "x.grad[0, 0] is 1"),
    "writes_upstream": (variant("grad x", "double(x, in_place)"), "of y.grad, which is an input"),
    "writes_built": (variant("build x = x + 1", "double(x.add_(1))"), "the launcher changes the input x"),
    "wrong_weight": (
        variant(run="x @ double(m.weight, lambda g: g).T", reference="2 * m(x)", **MODULE),
        "w.grad[",
    ),
    "first_argmax": (variant("out i: i64[M]", "last_argmax(double(x))", "x.argmax(1)"), "i[0] is 1, should be 0"),
    "not_argmax": (variant("out i: i64[M] ties", "double(x).abs().argmax(1)", "x.argmax(1)"), "whose key is"),
    "repeated_top": (
        variant(run="(double(x)[:, None] == double(x).topk(2).values[..., None]).int().argmax(2).int()", **TOP),
        "as is an earlier index of its row",
    ),
}
UNKNOWN = {
    "unused": (variant("in w: f32[N]; grad x w", "double(x)", parameters="x, w"), "never gave w a gradient"),
    "not_indices": (variant("out i: i64[M] ties", "double(x).argmax(1) + 1", "x.argmax(1) + 1"), "`ties` needs i"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("arguments")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    for name, source in (RIGHT | {name: pair[0] for name, pair in (WRONG | UNKNOWN).items()}).items():
        (folder / f"{name}.py").write_text(source)
    found = kwitness.json("check", ".", "--seed", 1, "--cases", 60, cwd=folder)[1]
    return {target.removesuffix(".py:run"): result for target, result in found.items()}


@pytest.mark.parametrize("name", RIGHT)
def test_accepted(results, name):
    assert (results[name]["verdict"], results[name]["reason"], results[name]["findings"]) == ("accept", None, [])


@pytest.mark.parametrize("name", WRONG)
def test_rejected(results, name):
    (finding,) = results[name]["findings"]
    assert WRONG[name][1] in finding["message"]
    assert finding["elements"] <= 4


@pytest.mark.parametrize("name", UNKNOWN)
def test_unknown(results, name):
    assert results[name]["verdict"] == "unknown"
    assert UNKNOWN[name][1] in results[name]["reason"]


def test_upstream_gradients_shrink_and_are_stored(results, folder):
    witness = json.loads((folder / results["second_result"]["findings"][0]["witness"]).read_text())
    assert [(g["name"], g.get("values")) for g in witness["upstream"]] == [("y0.grad", None), ("y1.grad", [1.0])]


def test_a_backward_witness_follows_the_code_and_the_contract(kwitness, results, folder):
    def replay(source):
        (folder / "strided.py").write_text(source)
        return kwitness.run("replay", "witnesses/strided.run", cwd=folder).returncode

    assert [replay(source) for source in (WRONG["strided"][0], RIGHT["plain"], RIGHT["dense_upstream"])] == [1, 0, 3]
