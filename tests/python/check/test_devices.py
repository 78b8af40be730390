"""What depends on the caller's stream and GPU, or on what a launcher keeps from one call to the next."""

import json

import pytest

HEADER = """\
import torch
import triton
import triton.language as tl

DEVICE = torch.device("cuda:0")
SIDE, MAIN = torch.cuda.Stream(), torch.cuda.current_stream()
graphs = {}
TWO = torch.nn.PReLU(init=2).requires_grad_(False)  # It starts on the host, and only the reference moves it.


@triton.jit
def _scale(x_ptr, y_ptr, n, factor):
    i = tl.arange(0, 64)
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n) * factor, mask=i < n)


def scale(x, factor=2.0, out=None):
    out = torch.empty_like(x) if out is None else out
    _scale[(1,)](x, out, x.numel(), factor)
    return out


def reference(x):
    return x * torch.ones(x.shape, dtype=x.dtype) * TWO.to(x.device).weight[0]


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        with torch.cuda.device(x.device):
            return scale(x)

    @staticmethod
    def backward(ctx, upstream):
        return scale(upstream.contiguous())


def beside(x, main):
    SIDE.wait_stream(main)
    with torch.cuda.stream(SIDE):
        y = scale(x)
    main.wait_stream(SIDE)
    return y


def graph_for(x):
    if (key := (x.shape, x.dtype, x.device)) not in graphs:
        held, graph = torch.empty_like(x), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = scale(held + held, 1.0)
        graphs[key] = graph, held, y
    return graphs[key]
"""
LAUNCHER = """

# kwitness: {name}
#   in x: T[N] contiguous range(-4, 4)
#   T in f16 f32
#   N <= 64
#   ref reference
#   {line}
def {name}(x):
    {body}
"""
GUARD = "with torch.cuda.device(x.device):\n    "

RIGHT = {
    "no_guard": "assert x.device == DEVICE\nreturn scale(x, out=torch.empty_like(x, device='cuda'))",
    "guarded": GUARD + "return scale(x, out=torch.empty_like(x, device='cuda'))",
    "guards_a_fixed_gpu": "with torch.cuda.device(0):\n    return scale(x, out=x.new_empty(len(x), device=DEVICE))",
    "backward_needs_no_guard": "return Double.apply(x)",
    "follows_the_caller": "return beside(x, torch.cuda.current_stream())",
    "kept_graph": "graph, held, y = graph_for(x)\nheld.copy_(x)\ngraph.replay()\nreturn y.clone()",
    "built_with_no_device": "assert x.is_cuda\nreturn scale(x)",
}
LINES = {"backward_needs_no_guard": "grad x", "built_with_no_device": "build x = torch.ones(N, dtype=T).mul_(x)"}

# name: (body, the platform's key that it needs, words of the finding)
WRONG = {
    "one_launch_unguarded": (GUARD + "y = scale(x, 1.0)\nreturn scale(y)", "second_gpu", "the launch is on GPU 0"),
    "allocates_before_the_guard": (
        "y = torch.empty_like(x, device='cuda')\n" + GUARD + "return scale(x, out=y)",
        "second_gpu",
        "y_ptr is on GPU 0",
    ),
    "keeps_the_stream_of_its_import": (
        "return beside(x, MAIN)",
        "side_stream",
        "of x, which the caller on another stream",
    ),
    "launches_on_the_default_stream": (
        "y = torch.empty_like(x)\n"
        "_scale.warmup(x, y, 2, 2.0, grid=(1,))[1, 1, 1](x, y, len(x), 2.0, stream=0)\n"
        "return y",
        "side_stream",
        "of x, which the caller on another stream",
    ),
    "reads_the_host_by_address": (
        "y, host = torch.empty_like(x), x.cpu()\n"
        "_scale.warmup(x, y, 2, 2.0, grid=(1,))[1, 1, 1](host.data_ptr(), y, len(x), 2.0)\n"
        "return y",
        None,
        "",
    ),
}


@pytest.fixture(scope="module")
def checked(kwitness, tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    bodies = RIGHT | {name: body for name, (body, _, _) in WRONG.items()}
    launchers = (
        LAUNCHER.format(name=name, line=LINES.get(name, "1 <= N"), body=body.replace("\n", "\n    "))
        for name, body in bodies.items()
    )
    (folder / "launchers.py").write_text(HEADER + "".join(launchers))
    _, results = kwitness.json("check", "launchers.py", "--seed", 1, "--cases", 50, cwd=folder)
    return folder, {name: results[f"launchers.py:{name}"] for name in bodies}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_launcher_is_accepted(checked, name):
    result = checked[1][name]
    assert result["verdict"] == "accept", result


@pytest.mark.parametrize("name", WRONG)
def test_a_witness_keeps_only_the_choice_that_it_needs(checked, name):
    folder, result = checked[0], checked[1][name]
    _, needed, words = WRONG[name]
    assert result["verdict"] == "reject", result
    finding = result["findings"][0]
    assert words in finding["message"]
    platform = json.loads((folder / finding["witness"]).read_text())["platform"]
    assert {"side_stream", "second_gpu"} & platform.keys() == {needed} - {None}
