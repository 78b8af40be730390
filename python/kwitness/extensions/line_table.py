"""Which of the user's lines each address of a library is in, for engine/runner/cuda_runtime/host_lines.h."""

import re
from pathlib import Path

from kwitness.extensions import toolchain


def of(library: Path, installed: tuple[str, ...]) -> str:
    """Code under `installed` is not the user's."""
    folder = library.parent
    rows = toolchain.run(["readelf", "-W", "--debug-dump=decodedline", library], folder)
    addresses = sorted({int(address, 16) for address in re.findall(r"\s(0x[0-9a-f]+)\b", rows)} | {0})
    (folder / "addresses").write_text("\n".join(map(hex, addresses)))
    places = toolchain.run(["addr2line", "-a", "-e", library, "@addresses"], folder)
    (folder / "addresses").unlink()

    table, last = [], None
    for address, file, line in re.findall(r"^0x([0-9a-f]+)\n(.*):(\d+|\?)", places, re.M):
        is_users = file.startswith("/") and not file.startswith(installed) and line.isdigit()
        place = f"{line} {file}" if is_users else "0 "
        if place != last:
            table.append(f"{int(address, 16)} {place}\n")
        last = place
    return "".join(table)
