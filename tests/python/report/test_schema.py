"""Each command's real --json against docs/schema.json. The `kwitness` fixture holds the other tests' to it too."""

import json
import re

import jsonschema
import pytest

SEARCH = ["--cases", "20", "--seed", "1"]
# The arguments, and a key that only the command's own work gives.
COMMANDS = {
    "check": (["SOURCE", *SEARCH, "--corpus", "checked"], "marks"),
    "replay": (["WITNESSES"], "marks"),
    "fuzz": (["SOURCE", *SEARCH, "--corpus", "fuzzed"], "campaign"),
    "diagnose": (["WITNESS"], "tried"),
    "diff": (["WITNESS", "--set", "mode=0"], "history"),
    "report": (["WITNESSES", "-o", "schema.md"], "files"),
    "bench": (["SOURCE", *SEARCH], "bench"),
    "init": (["plain.cu:twice", "--reference", "2 * x"], "files"),
    "conform": (["SOURCE", *SEARCH], "disagreements"),
    "corpus": (["list", "WITNESSES"], "entries"),
}


@pytest.fixture(scope="module")
def published(kwitness):
    return json.loads((kwitness.root / "docs" / "schema.json").read_text())


def test_the_schema_is_valid_and_names_every_command(project, published):
    jsonschema.Draft202012Validator.check_schema(published)
    listed = re.search("there are (.*)", project.run("nothing").stderr)[1].split(", ")
    # The tests of `run` and `prove` hold each of their outputs to the schema.
    assert set(listed) == {*COMMANDS, "run", "prove"} <= set(published["$defs"])


@pytest.mark.parametrize("command", COMMANDS)
def test_output_and_bad_usage_fit_the_schema(kwitness, project, published, command):
    (project.root / "plain.cu").write_text("void twice(const float* x, float* y, int n) {}\n")
    witness = project.witnesses / "mismatch-1.json"
    paths = {"SOURCE": project.folder / "scale.cu", "WITNESSES": project.witnesses, "WITNESS": witness}
    arguments, key = COMMANDS[command]
    done = project.run(command, *[paths.get(word, word) for word in arguments], "--json")
    assert f'"{key}":' in done.stdout, done.stdout + done.stderr
    jsonschema.validate(kwitness.parse(command, done.stdout), published)

    done = project.run(command, "--no-such-option", "--json")
    assert done.returncode == 2 and kwitness.parse(command, done.stdout)["results"][0]["verdict"] == "error"


@pytest.mark.parametrize(
    "old, new", [('"kind": "race"', '"kind": "racy"'), ('"line": 7', '"line": "7"'), ('"fix":', '"fix": null, "new":')]
)
def test_the_schema_refuses_what_kwitness_never_prints(kwitness, project, old, new):
    text = project.run("replay", project.witnesses / "race-3.json", "--json").stdout
    assert old in text
    with pytest.raises(jsonschema.ValidationError):
        kwitness.parse("replay", text.replace(old, new))
