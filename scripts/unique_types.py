"""Fails if two headers define one type. Layers cannot see each other, so the linker would mix the two silently."""

import re
import sys
from collections import defaultdict
from pathlib import Path

headers = defaultdict(list)
for header in (Path(name) for name in sys.argv[1:] if name.endswith(".h")):
    namespaces: list[str] = []
    for line in header.read_text().splitlines():
        if opened := re.match(r"namespace (\S+) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif defined := re.match(r"(?:struct|class|enum class) (\w+)( .*)? \{", line):
            headers["::".join([*namespaces, defined[1]])].append(str(header))

clashes = [f"{name} is defined in {' and '.join(files)}" for name, files in headers.items() if len(files) > 1]
sys.exit("\n".join(clashes) or None)
