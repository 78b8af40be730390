"""Compiles an extension's files, each on its own, and links them."""

import concurrent.futures
import ctypes
import enum
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kwitness import native
from kwitness.extensions import cache, diagnostics, light_headers, line_table, real_headers, toolchain
from kwitness.extensions.recipe import Recipe, Source

# Raise it when what is made of the compilers' output would change.
_REVISION = 1
# What nvcc takes for one file with torch's real headers.
_BYTES_FOR_REAL_HEADERS = 7 << 29
# As COMMON_NVCC_FLAGS in torch/utils/cpp_extension.py.
_TORCHS_NVCC_FLAGS = [
    *(f"-D__CUDA_NO_{name}__" for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS")),
    *("-D__CUDA_NO_HALF2_OPERATORS__", "--expt-relaxed-constexpr"),
]
_VARIABLES = ("NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "NVCC_CCBIN", "CC", "CPATH", "CPLUS_INCLUDE_PATH")
_NVIDIAS_FUNCTION = re.compile(r"(cu|cuda)[A-Z]|__cuda|cu(blas|dnn|rand|fft|solver|sparse)|nv(rtc|ml|tx)|nccl")
_NVIDIAS_LIBRARY = re.compile(r"-l(cu|nv|nccl)\w*")
_HARMLESS_LIBRARY = re.compile(r"-l(m|c|dl|rt|pthread|gomp|stdc\+\+\w*|c10\w*|torch\w*)")
_TORCHS_SYMBOL = re.compile(r"_Z\w*?NK?(2at|3c10|5torch|6caffe2)\d")


class Kind(enum.Enum):
    LIGHT = enum.auto()  # With the light headers, for the stand-in.
    REAL = enum.auto()  # With torch's headers, for the stand-in.
    ON_GPU = enum.auto()  # As torch would build it.


class DoesNotBuild(Exception):
    def __init__(self, output: str) -> None:
        self.error = diagnostics.first_error(output)


class _NeedsRealHeaders(Exception):
    def __init__(self, source: Source | None = None) -> None:
        self.source = source


class Built(NamedTuple):
    kind: Kind
    library: Path
    symbols: str  # The names that the user's files import or hold.
    users_files: list[str]
    installed_folders: list[str]
    ptx_files: list[Path]


def _dependencies(folder: Path) -> set[str]:
    """From the rules for make that the preprocessor has left."""
    rules = folder / "dependencies"
    text = rules.read_text(errors="surrogateescape").replace("\\\n", " ") if rules.exists() else ""
    words = (re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in re.findall(r"(?:\\ |\S)+", text))
    return {word for word in words if word.startswith("/") and not word.startswith(f"{folder}/")}


def _symbols(objects: Sequence[str | Path], folder: Path) -> tuple[set[str], set[str]]:
    """The names that they import, and those that they hold."""
    table = [line.split()[:2] for line in toolchain.run(["nm", "-Pg", *objects], folder).splitlines()]
    held = {row[0] for row in table if len(row) == 2 and row[1] not in "Uw"}
    return {row[0] for row in table if row[1:] == ["U"]} - held, held


@dataclass(frozen=True)
class _Build:
    recipe: Recipe
    capability: int
    kind: Kind

    @property
    def _installed(self) -> tuple[str, ...]:
        return tuple(toolchain.installed_folders(self.recipe.with_cuda))

    def _host_flags(self, search: Sequence[Path]) -> list[str]:
        flags = ["-fPIC", "-w", "-DTORCH_API_INCLUDE_EXTENSION_H", f"-DTORCH_EXTENSION_NAME={self.recipe.name}"]
        flags += [f"-I{folder}" for folder in self.recipe.include_paths]
        cuda = [toolchain.toolkit() / "include"] if self.recipe.with_cuda else []
        flags += [f"-isystem{folder}" for folder in (*search, *cuda, toolchain.python_includes())]
        flags += [f"-idirafter{folder}" for folder in toolchain.wheel_includes()]
        if self.kind is not Kind.ON_GPU:
            flags += ["-O0", "-g1", "-gdwarf-4", "-fno-gnu-unique", "-fsanitize-coverage=trace-pc,trace-cmp"]
        return flags

    def _run_nvcc(self, source: Source, folder: Path, suffix: str) -> str:
        """Gives what ptxas says of its kernels."""
        target = f"{self.capability}{suffix}"
        code = f"sm_{target}" if self.kind is Kind.ON_GPU else f"compute_{target}"
        flags = self.recipe.flags_for(source)
        flags += [] if any(re.match("--?std", flag) for flag in flags) else [toolchain.language_standard()]
        flags += ["-ccbin", os.environ["CC"]] if os.environ.get("CC") else []
        flags += ["-lineinfo", "-w", "-Xfatbin=-compress=false", "--keep", "--keep-dir=kept", "-Xcompiler=@flags"]
        (folder / "kept").mkdir(exist_ok=True)
        words = [*_TORCHS_NVCC_FLAGS, *flags, f"-gencode=arch=compute_{target},code={code}", "-c", "unit.cu"]
        try:
            toolchain.run([toolchain.nvcc(), *words, "-o", "unit.o"], folder, {"SUNPRO_DEPENDENCIES": "dependencies"})
            (folder / "kept/unit.ptx").rename(folder / "unit.ptx")
        finally:
            shutil.rmtree(folder / "kept")
        if self.kind is Kind.ON_GPU:
            return ""
        words = ["-cubin", f"-arch=sm_{target}", "--resource-usage", *self.recipe.ptxas_flags(), "unit.ptx"]
        return toolchain.run([toolchain.nvcc(), *words, "-o", os.devnull], folder)

    def _run_compiler(self, source: Source, folder: Path, search: Sequence[Path]) -> str:
        # In a file, since nvcc would split flags at commas and hand them to a shell.
        escaped = (re.sub(r"\W", r"\\\g<0>", flag) for flag in self._host_flags(search))
        (folder / "flags").write_text("\n".join(escaped), errors="surrogateescape")
        (folder / ("unit.cu" if source.is_cuda else "unit.cpp")).write_text(source.text, errors="surrogateescape")
        if source.is_cuda:
            return self._run_nvcc(source, folder, self.recipe.architecture_suffix(self.capability))
        words = [toolchain.language_standard(), *self.recipe.flags_for(source), "@flags", "-c", "unit.cpp"]
        toolchain.run([toolchain.host_compiler(), *words], folder, {"SUNPRO_DEPENDENCIES": "dependencies"})
        return ""

    def _compile_light(self, source: Source, folder: Path) -> cache.Record:
        usage = light_headers.scan(source.text, self.recipe.folders_for(source))
        if usage.uses_stable_abi:
            return {"needs_real_headers": True, "files": usage.files}
        for level in sorted({usage.level, light_headers.FULLEST}):
            try:
                search = light_headers.write(folder / "include", usage, level)
                return {"resources": self._run_compiler(source, folder, search)}
            except toolchain.ToolError as failure:
                output = str(failure)
                error = diagnostics.first_error(output)
                if not error.file or not usage.headers:
                    break
        needs = diagnostics.may_need_real_headers(error, usage, (*self._installed, str(folder)))
        return {"failure": output, "needs_real_headers": needs}

    def _compile_anew(self, source: Source, folder: Path) -> cache.Record:
        began = folder.stat().st_ctime_ns
        record: cache.Record
        try:
            if self.kind is Kind.LIGHT:
                record = self._compile_light(source, folder)
            else:
                record = {"resources": self._run_compiler(source, folder, toolchain.torch_includes())}
        except toolchain.ToolError as failure:
            record = {"failure": str(failure)}
        files = _dependencies(folder) | record.pop("files", set())
        # A header that was missing is no input, and may be there next time.
        is_whole = "No such file" not in record.get("failure", "") and ("failure" not in record or bool(files))
        record["inputs"] = cache.describe_inputs(files, self._installed, began) if is_whole else None
        record["users_files"] = sorted(file for file in files if not file.startswith(self._installed))
        record["object"] = cache.digest((folder / "unit.o").read_bytes()) if "resources" in record else None
        return record

    def _compile(self, source: Source) -> tuple[Path, cache.Record]:
        tools = [toolchain.host_compiler(), *([toolchain.nvcc()] if self.recipe.with_cuda else [])]
        key = [
            *(_REVISION, self.kind.name, source, self.recipe.flags_for(source), self._host_flags([])),
            *(self.capability, self.recipe.architecture_suffix(self.capability), *map(toolchain.identity, tools)),
            *(toolchain.torch_folder(), self.kind is Kind.LIGHT and light_headers.version()),
            *map(os.environ.get, _VARIABLES),
        ]
        folder, record = cache.product(key, lambda folder: self._compile_anew(source, folder))
        if record.get("needs_real_headers"):
            raise _NeedsRealHeaders(source)
        if "failure" in record:
            raise DoesNotBuild(record["failure"])
        return folder, record

    def _jobs(self) -> int:
        asked = os.environ.get("MAX_JOBS", "")
        jobs = int(asked) if asked.isdigit() else len(os.sched_getaffinity(0))
        if self.kind is not Kind.LIGHT:
            memory = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
            jobs = min(jobs, int(memory[1]) * 1024 // _BYTES_FOR_REAL_HEADERS if memory else 1)
        return max(jobs, 1)

    def _compile_all(self, sources: Sequence[Source]) -> list[tuple[Path, cache.Record]]:
        pool = concurrent.futures.ThreadPoolExecutor(self._jobs())
        try:
            return list(pool.map(self._compile, sources))
        finally:
            pool.shutdown(cancel_futures=True)

    def _link_flags(self) -> list[str]:
        if self.kind is Kind.ON_GPU:
            return [*self.recipe.link_flags, *real_headers.libraries_on_gpu(self.recipe.with_cuda)]
        flags = [flag for flag in self.recipe.link_flags if not _NVIDIAS_LIBRARY.fullmatch(flag)]
        for flag in flags:
            is_library = flag.startswith("-l") or re.search(r"\.(a|o|so[.\d]*)$", flag)
            if is_library and not _HARMLESS_LIBRARY.fullmatch(flag):
                raise toolchain.Unavailable(f"the extension links to {flag}, whose own use of the GPU is not modelled")
        flags = [flag for flag in flags if not flag.startswith(("-lc10", "-ltorch")) and flag != "-s"]
        # The runner takes these calls. The extension's own functions must win over libtorch's.
        return [*flags, native.LIBRARY, "-Wl,-Bsymbolic,--wrap=exit,--wrap=__assert_fail,--wrap=__cxa_throw"]

    def _link_anew(self, units: Sequence[tuple[Path, cache.Record]], folder: Path) -> cache.Record:
        inputs: list[str | Path] = [unit / "unit.o" for unit, _ in units]
        imported, _ = _symbols(inputs, folder)
        used = set.union(*_symbols(inputs[: len(self.recipe.sources)], folder))
        if self.kind is Kind.LIGHT and any(map(_TORCHS_SYMBOL.match, imported)):
            return {"needs_real_headers": True}
        if self.kind is not Kind.ON_GPU:
            runner = ctypes.PyDLL(native.LIBRARY)
            wanted = sorted(name for name in imported if _NVIDIAS_FUNCTION.match(name) and not hasattr(runner, name))
            missing = [name for name in wanted if not hasattr(runner, f"__wrap_{name}")]
            inputs += [f"-Wl,--wrap={name}" for name in wanted if name not in missing]
            stubs = "".join(f'int {name}(void) {{ return kwitness_missing("{name}"); }}\n' for name in missing)
            (folder / "stubs.c").write_text(f"int kwitness_missing(const char*);\n{stubs}")
            inputs += ["-fPIC", "-fexceptions", "-xc", "stubs.c", "-xnone"] if missing else []
        if self.kind is Kind.REAL:
            inputs += real_headers.link_words(imported, folder)
        try:
            toolchain.run([toolchain.host_compiler(), "-shared", *inputs, *self._link_flags(), "-o", "all.so"], folder)
        except toolchain.ToolError as failure:
            raise DoesNotBuild(str(failure)) from None
        if self.kind is not Kind.ON_GPU:
            ours = (*self._installed, str(folder), *(str(unit) for unit, _ in units))
            (folder / "lines").write_text(line_table.of(folder / "all.so", ours), errors="surrogateescape")
            (folder / "resources").write_text("".join(record["resources"] for _, record in units))
        return {"symbols": " ".join(sorted(name for name in used if not name.startswith(("_ZSt", "_ZNSt", "_ZNKSt"))))}

    def run(self, suspect: Source | None = None) -> Built:
        """If `suspect` does not compile, the other files are not waited for."""
        if suspect is not None and self._jobs() <= len(self.recipe.sources):
            self._compile(suspect)
        support = [real_headers.support()] if self.kind is Kind.REAL else []
        units = self._compile_all([*self.recipe.sources, *support])
        objects = [(unit, record["object"]) for unit, record in units]
        key = [_REVISION, self.kind.name, objects, self._link_flags(), toolchain.identity(native.LIBRARY)]
        folder, record = cache.product(key, lambda folder: self._link_anew(units, folder))
        if record.get("needs_real_headers"):
            raise _NeedsRealHeaders
        return Built(
            self.kind,
            folder / "all.so",
            record["symbols"],
            users_files=[file for _, unit in units for file in unit["users_files"]],
            installed_folders=[*self._installed, *(f"{unit}/" for unit, _ in units)],
            ptx_files=[file for unit, _ in units if (file := unit / "unit.ptx").exists()],
        )


def build(recipe: Recipe, capability: int, on_gpu: bool) -> Built:
    """Raises DoesNotBuild or toolchain.Unavailable."""
    if on_gpu:
        return _Build(recipe, capability, Kind.ON_GPU).run()
    suspect = None
    if light_headers.are_available() and os.environ.get("KWITNESS_TORCH_HEADERS") != "real":
        try:
            return _Build(recipe, capability, Kind.LIGHT).run()
        except _NeedsRealHeaders as need:
            suspect = need.source
    if os.environ.get("KWITNESS_TORCH_HEADERS") == "light":
        raise toolchain.Unavailable("the extension needs torch's real headers, and KWITNESS_TORCH_HEADERS is 'light'")
    return _Build(recipe, capability, Kind.REAL).run(suspect)
