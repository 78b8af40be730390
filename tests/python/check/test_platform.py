"""What a real GPU leaves open: the SM count, and what an autotuner chooses and remembers."""

import json

import pytest

SOURCE = """\
import functools

import torch
import triton
import triton.language as tl


def ask():
    return torch.cuda.get_device_properties(0).multi_processor_count


{module}


def blocks(*sizes, **options):
    return [triton.Config(dict(BLOCK=size), **options) for size in sizes]


def covering(configs, arguments, **keywords):
    return [config for config in configs if config.kwargs["BLOCK"] >= arguments["n"]]


{tuner}
@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    {prologue}
    for block in range(tl.program_id(0), {blocks}, {step}):
        i = block * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + i, mask=i < n, other=0.0)
        {store}


def reference(x):
    return 2 * x


# kwitness: run
#   in x: f32[N] contiguous
#   N <= {most}
#   ref reference
def run(x):
    n, y = len(x), torch.{output}_like(x)
    _double[{grid}](x, y, n{block})
    return y
"""

UNTUNED = {
    "module": "",
    "tuner": "",
    "prologue": "pass",
    "blocks": "tl.cdiv(n, BLOCK)",
    "step": "tl.num_programs(0)",
    "store": "tl.store(y_ptr + i, 2 * x, mask=i < n)",
    "most": 500,
    "output": "empty",
    "grid": "(4,)",
    "block": ", BLOCK=8",
}

# Each defines sms().
COUNTS = {
    "asked": "sms = ask",
    "imported": "SMS = ask()\nsms = lambda: SMS",
    "cached": "sms = functools.lru_cache(ask)",
    "remembered": "known = []\n\ndef sms():\n    if not known:\n        known.append(ask())\n    return known[0]",
}
PERSISTENT = {
    f"{way}_{name}": UNTUNED | {"module": module, "grid": "(sms(),)", "step": step}
    for way, module in COUNTS.items()
    for name, step in (("right", "tl.num_programs(0)"), ("wrong", "132"))
}
# The count that the module kept has to be the one that it is told later.
PERSISTENT["imported_right"]["grid"] = "(min(sms(), 8) * (sms() == ask()),)"

TUNED = UNTUNED | {"tuner": "@triton.autotune(blocks(32, 16, 8), key=['n'])", "block": ""}
ONE_BLOCK_EACH = {"blocks": "tl.program_id(0) + 1", "step": "1"}
ADDS = {"store": "tl.atomic_add(y_ptr + i, 2 * x, mask=i < n)", "output": "zeros"}
RESETS = {"tuner": "@triton.autotune(blocks(32, 16), key=['n'], reset_to_zero=['y_ptr'])"}
ONE_BLOCK = TUNED | ONE_BLOCK_EACH | {"grid": "(1,)", "most": 128}
PRUNED = "@triton.autotune(blocks(8, 32, 128), key={}, prune_configs_by=dict(early_config_prune=covering))"
ASSERTED = {
    "prologue": "tl.static_assert(BLOCK >= 32)",
    "store": "tl.store(y_ptr + i, 2 * x * (BLOCK >= 32), mask=i < n)",
}
# A product that the result hardly depends on. At BLOCK=256 an operand can take 256 KiB of shared memory.
HEAVY = {
    "tuner": "@triton.autotune(blocks(256, 16), key=[])",
    "prologue": "a = tl.load(x_ptr + (tl.arange(0, BLOCK)[:, None] + tl.arange(0, DEPTH)) % (n + 1) // 2)\n"
    "    z = tl.max(tl.dot(a, tl.trans(a + 1))) < -1e30",
    "store": "tl.store(y_ptr + i, 2 * x + z + (BLOCK > 16), mask=i < n)",
    "grid": "(1,)",
    "most": 4,
}

TUNERS = {
    "grid_right": TUNED | ONE_BLOCK_EACH | {"grid": "lambda meta: (triton.cdiv(n, meta['BLOCK']),)"},
    "grid_wrong": TUNED | ONE_BLOCK_EACH | {"grid": "(triton.cdiv(n, 32),)"},
    "reset_right": TUNED | ADDS | RESETS,
    "reset_wrong": TUNED | ADDS,
    "relied_on_wrong": TUNED | ADDS | RESETS | {"output": "ones"},
    "key_right": ONE_BLOCK | {"tuner": PRUNED.format(["n"])},
    "key_wrong": ONE_BLOCK | {"tuner": PRUNED.format([])},
    "asserted_right": TUNED | ASSERTED,
    "threads_right": TUNED | {"tuner": "@triton.autotune(blocks(8, num_warps=64) + blocks(16), key=[])"},
    "oversized_right": TUNED | HEAVY | {"module": "DEPTH = tl.constexpr(256)"},
    "fitting_wrong": TUNED | HEAVY | {"module": "DEPTH = tl.constexpr(16)"},
}
# It fails under one config and passes under another, but at other sizes it fails under them all.
NOT_THE_TUNERS = {"edge": TUNED | {"blocks": "1"}}

VARIANTS = PERSISTENT | TUNERS | NOT_THE_TUNERS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("platform")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    for name, parts in VARIANTS.items():
        (folder / f"{name}.py").write_text(SOURCE.format(**parts))
    _, results = kwitness.json("check", ".", "--seed", 1, "--cases", 150, cwd=folder)
    return {name: results[f"{name}.py:run"] for name in VARIANTS}


def witness_of(folder, result):
    return json.loads((folder / result["findings"][0]["witness"]).read_text())


@pytest.mark.parametrize("name", [name for name in VARIANTS if name.endswith("right")])
def test_a_correct_twin_is_accepted(results, name):
    assert (results[name]["verdict"], results[name]["reason"]) == ("accept", None)


@pytest.mark.parametrize("way", COUNTS)
def test_a_kernel_that_suits_one_sm_count_is_found_however_the_count_is_kept(results, folder, way):
    witness = witness_of(folder, results[f"{way}_wrong"])
    assert (witness["platform"]["sm_count"], witness["dims"]) == (1, {"N": 9})


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("grid_wrong", "suits only some configs, such as BLOCK=32"),
        ("reset_wrong", "in reset_to_zero"),
        ("relied_on_wrong", "zero the tensor in the launcher"),
        ("key_wrong", "autotuner's key"),
        ("fitting_wrong", "suits only some configs"),
    ],
)
def test_the_tuner_is_blamed(results, name, advice):
    (finding,) = results[name]["findings"]
    assert finding["bug_class"] == "autotune"
    assert advice in finding["fix"]


def test_the_tuner_is_not_blamed_for_what_every_config_gets_wrong(results):
    assert results["edge"]["findings"][0]["bug_class"] != "autotune"


def test_a_witness_holds_the_earlier_call_and_passes_once_the_key_is_fixed(kwitness, results, folder):
    witness = witness_of(folder, results["key_wrong"])
    assert (witness["earlier_call"]["dims"], witness["dims"]) == ({"N": 1}, {"N": 9})
    stored = [results[name]["findings"][0]["witness"] for name in ("key_wrong", "imported_wrong")]
    _, replayed = kwitness.json("replay", *stored, cwd=folder)
    assert [result["verdict"] for result in replayed.values()] == ["reject", "reject"]
    (folder / "key_wrong.py").write_text(SOURCE.format(**VARIANTS["key_right"]))
    assert kwitness.run("replay", stored[0], cwd=folder).returncode == 0
