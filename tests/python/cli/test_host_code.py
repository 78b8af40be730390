"""Launchers that reach their kernel through the parts of torch that expect a GPU."""

import json

import pytest

OPERATORS = """
def body(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    return run(x)


decorated = torch.library.custom_op("tests::decorated", body, mutates_args=(), device_types="cuda")
library = torch.library.Library("tests", "FRAGMENT")
library.define("registered(Tensor x) -> Tensor")
library.impl("registered", body, "CUDA")
library.impl("registered", torch.zeros_like, "CPU")
compiled = torch.compile(dynamic=True)(torch.compiler.disable(run))


def guarded(x):
    with torch.accelerator.device_index(torch.accelerator.current_device_index()):
        torch.cuda.current_stream().record_event().query()
        return run(x)
"""

LAUNCHER = """
# kwitness: call_{name}
#   in x: f32[N] contiguous
#   ref reference
def call_{name}(x):
    return {callee}(x)
"""

CALLEES = ("decorated", "torch.ops.tests.registered", "compiled", "guarded")


@pytest.mark.parametrize(("value", "verdict"), [("2 * x", "accept"), ("3 * x", "reject")])
def test_the_kernel_behind_each_wrapper_is_judged(kwitness, write_kernel, tmp_path, value, verdict):
    path = tmp_path / "wrapped.py"
    write_kernel(path, value=value)
    launchers = [LAUNCHER.format(name=callee.rpartition(".")[2], callee=callee) for callee in CALLEES]
    path.write_text("import torch\n" + path.read_text() + OPERATORS + "".join(launchers))
    done = kwitness.run("check", path.name, "--seed", "1", "--cases", "40", "--json", cwd=tmp_path)
    results = json.loads(done.stdout)["results"]
    assert [result["verdict"] for result in results] == [verdict] * (1 + len(CALLEES))
    assert all(finding["kind"] == "mismatch" for result in results for finding in result["findings"])


@pytest.mark.parametrize(("keyword", "verdict"), [("if", "accept"), ("while", "unknown")])
def test_running_out_of_memory_is_passed_over_unless_a_loop_may_be_the_cause(
    kwitness, write_kernel, tmp_path, keyword, verdict
):
    write_kernel(tmp_path / "k.py", prologue=f"{keyword} len(x) > 90: bytearray(1 << 32)")
    _, results = kwitness.json("check", "k.py", "--seed", 1, "--cases", 300, cwd=tmp_path)
    result = results["k.py:run"]
    assert result["verdict"] == verdict
    assert (
        result["tally"]["too_costly"] > 0 if verdict == "accept" else "out of memory in this loop" in result["reason"]
    )


OWN_TUNER = """
class Tuner(triton.runtime.Autotuner):
    def run(self, *args, **kwargs):
        self.nargs = dict(zip(self.arg_names, args))
        if () not in self.cache:
            time = lambda config: self._bench(*args, config=config, **kwargs)
            self.cache[()] = min(self.prune_configs(kwargs), key=time)
        self.best_config = self.cache[()]
        return self.fn.run(*args, **kwargs, **self.best_config.all_kwargs())


_double = Tuner(_double.fn, _double.arg_names, _double.configs, [], None, None)
"""


@pytest.mark.parametrize(("value", "verdict"), [("2 * x", "accept"), ("2 * x + (BLOCK == 32)", "reject")])
def test_each_config_of_a_library_s_own_tuner_can_win(kwitness, write_kernel, tmp_path, value, verdict):
    path = tmp_path / "k.py"
    write_kernel(path, value=value, blocks=[2, 4, 8, 16, 32])
    path.write_text(path.read_text() + OWN_TUNER)
    _, results = kwitness.json("check", "k.py", "--seed", 1, "--cases", 100, cwd=tmp_path)
    assert results["k.py:run"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("demand", "advice"), [("x.is_contiguous()", ".contiguous()"), ("x.storage_offset() == 0", ".clone(")]
)
def test_a_refused_layout_is_given_the_copy_that_would_help(kwitness, write_kernel, tmp_path, demand, advice):
    path = tmp_path / "k.py"
    write_kernel(path, prologue=f"assert {demand}; x = x.contiguous()")
    path.write_text(path.read_text().replace("f32[N] contiguous", "f32[N]"))
    assert f"try: call {advice}" in kwitness.run("check", "k.py", "--seed", 1, "--cases", 300, cwd=tmp_path).stdout
