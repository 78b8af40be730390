"""Saved traces: what they keep, and what is said of damaged ones."""

import json
import struct
import subprocess

import pytest


def test_saved_traces_give_the_same_report_as_the_runs(cuda):
    assert cuda.json("saved/a.kwtrace", "saved/b.kwtrace") == cuda.beside_33


def test_a_sample_has_every_nth_block_and_the_last(cuda):
    report = cuda.json("w.json", "saved/b.kwtrace", "--sample", "3")
    assert [strand["program"][0] for strand in report["divergences"][0]["strands"]] == [0, 3, 4]
    assert report["notes"] == ["A has one program or block in 3"]


def test_a_short_history_keeps_the_control_flow_in_fewer_events(cuda):
    cuda.json("saved/a.kwtrace", "saved/b.kwtrace", "--history", "1", "--save", "short", "--zstd", "19")
    short, whole = cuda.json("short/a.kwtrace", "short/b.kwtrace"), cuda.beside_33
    assert short["a"]["events"] < 0.7 * whole["a"]["events"]

    def control(report):
        sites = [site for site in report["divergences"] if site["kind"] != "value"]
        return [(site["kind"], site["line"], site["affected"], site["lanes"]) for site in sites]

    assert control(short) == control(whole) != []


def zstd(*options, data):
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


def edited(packed, change):
    """`change` gets the header and the body, and may alter both."""
    line, rest = zstd("-d", data=packed).split(b"\n", 1)
    header, body = json.loads(line), bytearray(rest)
    change(header, body)
    return zstd(data=json.dumps(header).encode() + b"\n" + body)


def set_word(offset):
    """Spoils a field of the last event."""
    return lambda header, body: struct.pack_into(
        "<I", body, 24 * header["strands"] + 32 * (header["events"] - 1) + offset, 0x7FFFFFFF
    )


DAMAGE = {
    "emptied": (lambda packed: b"", "ends too soon"),
    "cut": (lambda packed: packed[:-9], "ends too soon"),
    "flipped": (lambda packed: packed[:-1] + bytes([packed[-1] ^ 1]), "checksum"),
    "other_data": (lambda packed: zstd(data=b"no line"), "is no trace"),
}
EDITS = {
    "newer": (lambda header, body: header.update(version=2), "version: is 2, and this release reads 1"),
    "vast": (lambda header, body: header.update(events=10**12), "events: is past a trace's limit"),
    "own_loop": (lambda header, body: header["ops"][0].update(loop=0), "ops[0].loop"),
    "no_grid": (lambda header, body: header["launches"][0].update(grid=[0, 1, 1]), "launches[0].grid"),
    "longer": (lambda header, body: body.append(0), "past its end"),
    **{f"field_{at}": (set_word(at), "points to nothing") for at in (0, 4, 16, 20, 24, 28)},
}


@pytest.mark.parametrize("name", [*DAMAGE, *EDITS])
def test_a_damaged_trace_is_refused_with_its_cause(cuda, name):
    packed = (cuda.folder / "saved/a.kwtrace").read_bytes()
    change, cause = (DAMAGE | EDITS)[name]
    (cuda.folder / "damaged.kwtrace").write_bytes(change(packed) if name in DAMAGE else edited(packed, change))
    report = cuda.json("damaged.kwtrace", "saved/b.kwtrace")
    reason = report["results"][0]["reason"]
    assert report["status"] == 2 and reason.startswith("damaged.kwtrace") and cause in reason


def test_traces_that_agree_but_are_cut_off_prove_nothing(cuda):
    packed = (cuda.folder / "saved/a.kwtrace").read_bytes()
    (cuda.folder / "cut.kwtrace").write_bytes(edited(packed, lambda header, body: header.update(truncated=True)))
    report = cuda.json("cut.kwtrace", "saved/a.kwtrace")
    assert (report["status"], report["verdict"]) == (3, "unknown") and "A is cut off" in report["notes"][0]


def test_text_in_a_trace_cannot_drive_the_terminal(cuda):
    def colour_everything(header, body):
        header.update(origin="\x1b[31m", message="\x1b[31m", kernels=["\x1b[31m"], input=["\x1b[31m"])
        for entry in header["ops"] + header["excerpts"] + header["storages"]:
            entry.update({key: entry[key] + "\x1b[31m" for key in ("name", "label", "detail", "text") if key in entry})

    packed = (cuda.folder / "saved/a.kwtrace").read_bytes()
    (cuda.folder / "loud.kwtrace").write_bytes(edited(packed, colour_everything))
    done = cuda.run("loud.kwtrace", "saved/b.kwtrace")
    assert done.returncode == 1 and "\\x1b[31m" in done.stdout and "\x1b" not in done.stdout
