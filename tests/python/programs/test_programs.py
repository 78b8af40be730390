"""`kwitness run` on compiled programs, and the driver API."""

import linecache
import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

HERE = Path(__file__).parent
# torch brings these.
WHEELS = Path(find_spec("nvidia").submodule_search_locations[0], "cu13")
SHARED = f"-cudart=none -Xlinker={WHEELS}/lib/libcudart.so.13,-rpath={WHEELS}/lib"
BUILDS = {
    "plain": "nvcc program.cu",
    "lines": f"nvcc program.cu -lineinfo -g -arch=sm_90 --compress-mode=speed -default-stream=per-thread {SHARED}",
    "fixed": "nvcc program.cu -DFIXED",
    "stripped": "strip plain",
    "library.so": "nvcc library.cu -lineinfo -shared -Xcompiler=-fPIC",
    "machine_code.so": "nvcc library.cu -gencode=arch=compute_90,code=sm_90 -shared -Xcompiler=-fPIC",
    "linked": "nvcc -rdc=true library.cu linked.cu -lineinfo",
    "driver_api": f"g++ -x c++ driver_api.cu -x none -I{WHEELS}/include {WHEELS}/lib/libnvrtc.so.13"
    f" -Wl,-rpath={WHEELS}/lib -pthread {HERE.parents[2]}/python/kwitness/libkwitness_driver.so",
}


class Programs:
    def __init__(self, folder, kwitness):
        self.folder, self._kwitness = folder, kwitness
        for source in [*HERE.glob("*.cu"), *HERE.glob("*.cc")]:
            shutil.copy(source, folder)

    def build(self, name):
        if not (self.folder / name).exists():
            subprocess.run([*BUILDS[name].split(), "-o", name], cwd=self.folder, check=True)
        return f"./{name}"

    def command(self, *words):
        variables = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        line = [self._kwitness.path, *map(str, words)]
        return subprocess.run(line, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=600)

    def run(self, name, *arguments):
        """The exit status, each result by the last part of its target, and what the program printed."""
        done = self.command("run", "--json", self.build(name), *arguments)
        results = self._kwitness.parse("run", done.stdout)["results"]
        return done.returncode, {result["target"].rpartition(":")[2]: result for result in results}, done.stderr

    def finding(self, name, *arguments):
        status, results, _ = self.run(name, *arguments)
        [finding] = [finding for result in results.values() for finding in result["findings"]]
        assert status == 1
        return finding | {"text": linecache.getline(str(self.folder / finding["file"]), finding["line"] or 0).strip()}


@pytest.fixture(scope="module")
def programs(tmp_path_factory, kwitness):
    return Programs(tmp_path_factory.mktemp("programs"), kwitness)


@pytest.mark.parametrize("build", ["plain", "lines"])
def test_a_correct_program_runs_as_on_a_gpu(programs, build):
    status, results, printed = programs.run(build, "correct")
    assert (status, set(results)) == (0, {"iota", "count", "say", "follow"}), results
    assert not any(result["warnings"] for result in results.values())
    assert printed.splitlines() == [
        "sm_90, 132 SMs, 232448 bytes",
        "launched",
        "0  1.50 text 1099511627776 x%",
        "1  1.50 text 1099511627776 x%",
        "24 13",
    ]


@pytest.mark.parametrize(
    ("what", "kind"),
    [("overrun", "out_of_bounds"), ("aliased", "race"), ("unwritten", "uninitialized"), ("table", "out_of_bounds")],
)
def test_a_kernels_fault_is_found_at_its_line_and_replays(programs, what, kind):
    finding = programs.finding("lines", what)
    assert (finding["kind"], finding["file"]) == (kind, "program.cu")
    assert finding["text"].endswith(f"<- {what}")
    assert programs.command("replay", finding["witness"]).returncode == 1


@pytest.mark.parametrize(("what", "kind"), [("early", "race"), ("twice", "launch_error"), ("streams", "race")])
def test_a_fault_of_the_hosts_is_found_at_its_line(programs, what, kind):
    finding = programs.finding("lines", what)
    assert finding["kind"] == kind
    assert finding["text"].endswith(f"<- {what}")
    assert programs.finding("plain", what)["kind"] == kind


def test_a_launch_that_a_gpu_refuses_is_its_kernels_finding(programs):
    _, results, _ = programs.run("plain", "block")
    assert [finding["kind"] for finding in results["iota"]["findings"]] == ["launch_error"]


def test_poison_that_the_host_never_gets_is_a_warning(programs):
    status, results, _ = programs.run("plain", "unread")
    assert (status, [warning["kind"] for warning in results["accumulate"]["warnings"]]) == (0, ["uninitialized"])


def test_a_witness_has_one_block_and_runs_todays_program(programs):
    shutil.copy(programs.folder / programs.build("plain"), programs.folder / "today")
    finding = programs.finding("today", "overrun")
    assert finding["text"].startswith("st.global")
    witness = finding["witness"]
    assert "block 15 only" in programs.command("replay", witness).stdout
    assert programs.command("diagnose", witness).returncode == 1
    assert programs.command("report", witness, "-o", "bug.html").returncode == 0
    assert programs.command("diff", witness, programs.build("fixed")).returncode == 1
    shutil.copy(programs.folder / "fixed", programs.folder / "today")
    assert programs.command("replay", witness).returncode == 0


def test_diff_compares_whole_programs(programs):
    plain, fixed = programs.build("plain"), programs.build("fixed")
    assert programs.command("diff", plain, fixed).returncode == 0
    different = programs.command("diff", plain, fixed, "--", "overrun")
    assert (different.returncode, "overrun" in different.stdout) == (1, True)


@pytest.mark.parametrize("library", ["library.so", None])
def test_kernels_run_in_a_library_and_across_files(programs, library):
    words = ["plain", "library", programs.build(library)] if library else ["linked"]
    assert programs.run(*words, 32)[0] == 0
    finding = programs.finding(*words, 33)
    assert finding["text"].endswith("<- library")
    assert programs.command("replay", finding["witness"]).returncode == 1


def test_a_program_that_a_script_starts_is_watched(programs):
    assert programs.command("run", "sh", "-c", f"{programs.build('plain')} overrun; true").returncode == 1


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        (["plain", "texture"], 3, "cudaDestroyTextureObject"),
        (["stripped", "correct"], 3, "-cudart shared"),
        (["plain", "library", "./machine_code.so", 32], 3, "holds no PTX"),
        (["plain", "idle"], 3, "launched no kernel"),
        (["plain", "fails"], 2, "status 5"),
    ],
)
def test_what_cannot_be_judged_says_why(programs, words, status, reason):
    programs.build("plain"), programs.build("machine_code.so")
    found, results, _ = programs.run(*words)
    assert found == status
    assert any(reason in (result["reason"] or "") for result in results.values()), results


def test_the_driver_api_answers_as_a_real_driver_did(programs):
    status, _, printed = programs.run("driver_api")
    assert (status, printed) == (0, (HERE / "driver_answers.txt").read_text())


def test_a_kernel_from_nvrtc_is_traced_to_its_string(programs):
    assert programs.run("driver_api", 8)[0] == 0
    finding = programs.finding("driver_api", 9)
    assert (finding["file"], finding["text"].endswith("<- nvrtc")) == ("driver_api.cu", True)
    assert programs.command("replay", finding["witness"]).returncode == 1
    with open(programs.folder / "driver_api.cu", "a") as source:
        source.write("\n")
    assert programs.command("replay", finding["witness"]).returncode == 3


def test_a_launcher_with_a_contract_may_use_nvrtc_and_the_driver_api(programs, kwitness):
    if not (Path(shutil.which("nvcc")).resolve().parents[1] / "include/nvrtc.h").exists():
        pytest.skip("the toolkit has no NVRTC")
    _, results = kwitness.json("check", "launcher.cu", "--cases", 30, cwd=programs.folder)
    assert results["launcher.cu:good"]["verdict"] == "accept"
    [finding] = results["launcher.cu:bad"]["findings"]
    assert linecache.getline(str(programs.folder / finding["file"]), finding["line"]).endswith("<- twice\n")
