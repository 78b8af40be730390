"""What to build: an extension's sources, and those of its flags that still apply."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Each takes the next word as its value, unless it has an `=`.
_ARCHITECTURE = {"-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code"}
_NOT_OURS = {"-t", "--threads", "-Werror", "--Werror", "--optimize", "-rdc", "--relocatable-device-code", "-Xfatbin"}
_NOT_OURS |= {"--compress-mode", "-compress-mode", "-cudart", "--cudart"}
_FOR_PTXAS = {"-Xptxas", "--ptxas-options", "-maxrregcount", "--maxrregcount"}
_FOR_HOST = {"-Xcompiler", "--compiler-options"}
_WITH_VALUE = _ARCHITECTURE | _NOT_OURS | _FOR_PTXAS | _FOR_HOST | {"-I", "-D", "-U", "-isystem"}
# Host code is never optimised, so that each of its lines has addresses of its own.
_DEBUG_OR_OPTIMIZE = re.compile(r"-O\w*|-g\d?|-G|--device-debug|--debug|-s|-flto\S*|-dlto|-Werror\S*")


class Source(NamedTuple):
    text: str
    is_cuda: bool


def quoted(path: str) -> str:
    """As a string literal of C."""
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", path) + '"'


def words_of(flags: Iterable[str] | None) -> list[str]:
    """torch joins them into a shell's command line, so one may hold several words, or none."""
    return shlex.split(" ".join(flags or ()))


def _options(words: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each option's name, and its words."""
    rest = iter(words)
    for word in rest:
        yield word.partition("=")[0], [word, next(rest, "")] if word in _WITH_VALUE else [word]


@dataclass(frozen=True)
class Recipe:
    name: str
    sources: Sequence[Source]
    host_flags: Sequence[str]
    cuda_flags: Sequence[str]
    link_flags: Sequence[str]
    include_paths: Sequence[str]
    with_cuda: bool

    def flags_for(self, source: Source) -> list[str]:
        kept = []
        for name, words in _options(self.cuda_flags if source.is_cuda else self.host_flags):
            if name not in _ARCHITECTURE | _NOT_OURS and not _DEBUG_OR_OPTIMIZE.fullmatch(words[0]):
                kept += words
        return kept

    def ptxas_flags(self) -> list[str]:
        return [word for name, words in _options(self.cuda_flags) if name in _FOR_PTXAS for word in words]

    def folders_for(self, source: Source) -> list[str]:
        """Where its own headers are."""
        given = _options(self.cuda_flags if source.is_cuda else self.host_flags)
        named = [words[-1].removeprefix("-I") for name, words in given if name.startswith(("-I", "-isystem"))]
        return [*self.include_paths, *named]

    def architecture_suffix(self, capability: int) -> str:
        """As the "a" of sm_90a, if the user asks for it."""
        asked = [word for name, words in _options(self.cuda_flags) if name in _ARCHITECTURE for word in words]
        text = " ".join(asked) or os.environ.get("TORCH_CUDA_ARCH_LIST", "").replace(".", "")
        found = re.search(rf"(?<!\d){capability}([af])", text)
        return found[1] if found else ""
