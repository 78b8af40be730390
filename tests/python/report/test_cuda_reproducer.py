"""With no GPU here, a .cu reproducer runs on the stand-in runtime, as the launcher of a contract of its own."""

import json

import pytest

# Each bug of the kernel in turn. The reproducer's verdicts go to stderr.
HARNESS = """\
#include "repro.cu"

// kwitness: verdicts
//   out done: i32[1] = 1
//   call verdicts(done)
void verdicts(int* done) {
  for (const int chosen : {0, 1, 4, 5, 6}) {
    bug = chosen;
    repro::blocks.clear();
    const repro::Verdict verdict = repro::Judge(repro_witness);
    fprintf(stderr, "bug %d: %d %s\\n", bug, verdict.status, verdict.message.c_str());
  }
  const int one = 1;
  cudaMemcpy(done, &one, sizeof one, cudaMemcpyHostToDevice);
}
"""


def test_it_passes_on_the_fix_and_fails_on_each_bug(project):
    assert "1*1000" in project.report(project.witnesses / "mismatch-1.json", "repro.cu")
    (project.root / "harness.cu").write_text(HARNESS)
    done = project.run("check", "harness.cu", "--cases", "1", "--seed", "1", RIGHT="1")
    verdicts = dict(line.split(": ", 1) for line in done.stderr.splitlines() if line.startswith("bug "))
    assert verdicts == {
        "bug 0": "0 the call is right on this GPU",
        "bug 1": "1 y[70] is 3, should be 2 (1.99999738 to 2.00000262); 1 of 1000 elements are wrong",
        "bug 4": "1 memory past the end of y was written",
        "bug 5": "1 y[999] is -nan, should be 2 (1.99999738 to 2.00000262); 1 of 1000 elements are wrong",
        "bug 6": "1 the input x[0] was changed",
    }, done.stdout + done.stderr


@pytest.mark.parametrize(
    "kind, mode, why", [("race", 3, "a GPU can run a race"), ("uninitialized", 2, "on a GPU, poison may not reach")]
)
def test_what_a_gpu_can_hide_never_passes(project, kind, mode, why):
    done = project.run("report", project.add_witness("hidden.json", kind, mode), "-o", "hidden.cu")
    assert f"it never passes, as {why}" in done.stdout
    assert f'/*blind=*/"{why}' in (project.root / "hidden.cu").read_text()


def test_what_cannot_be_a_reproducer_is_refused(project):
    source, witness = project.folder / "scale.cu", project.witnesses / "mismatch-1.json"
    before = source.read_bytes()
    for path, output, cause in [
        (witness, source, "it exists and is not a reproducer"),
        (witness, "no.py", "its launcher is in CUDA C++, so -o should name a .cu file"),
        (witness, "no.txt", "-o should end in .html, .md, .py or .cu"),
        (project.witnesses, "no.cu", "a reproducer is for one witness, and there are 3"),
        ("nowhere", "no.html", "there is no such file or folder"),
    ]:
        done = project.run("report", path, "-o", output, "--json")
        assert done.returncode == 2 and cause in json.loads(done.stdout)["results"][-1]["reason"]
    assert source.read_bytes() == before and not list(project.root.glob("no.*"))
