"""What an extension is linked with when it has been compiled with torch's real headers."""

import re
from collections.abc import Collection
from pathlib import Path

from kwitness.extensions import light_headers, toolchain
from kwitness.extensions.recipe import Source

_TYPED_DATA_PTR = re.compile(r"_ZNK2at10TensorBase\d+\w*data_ptrI.*")
_FAILED_CHECK = re.compile(r"_ZN3c106detail\d+torch(Check|InternalAssert)Fail.*")

# libtorch checks the type, and the address is ours. A check that fails has its line noted.
_ADDRESS_WRAPPER = """void __real_{0}(void*);
void* __wrap_{0}(void* tensor) {{ __real_{0}(tensor); return kwitness_address_of(tensor); }}
"""
_CHECK_WRAPPER = """void __real_{0}(long, long, long, long, long);
void __wrap_{0}(long a, long b, long c, long d, long e) {{ kwitness_note_throw(); __real_{0}(a, b, c, d, e); }}
"""


def support() -> Source:
    return Source(f'#include "{light_headers.OWN_FOLDER}/kwitness/real_torch.h"\n', is_cuda=False)


def _torchs_libraries() -> list[str]:
    folder = toolchain.torch_folder() / "lib"
    names = ("c10", "c10_cuda", "torch_cpu", "torch_cuda", "torch", "torch_python")
    return [f"-L{folder}", *(f"-l{name}" for name in names if (folder / f"lib{name}.so").exists())]


def link_words(imported: Collection[str], folder: Path) -> list[str]:
    """For the stand-in. It writes a file of wrappers in the folder."""
    wrappers = {name: _ADDRESS_WRAPPER for name in imported if _TYPED_DATA_PTR.fullmatch(name)}
    wrappers |= {name: _CHECK_WRAPPER for name in imported if _FAILED_CHECK.fullmatch(name)}
    text = "".join(wrapper.format(name) for name, wrapper in sorted(wrappers.items()))
    (folder / "wrappers.c").write_text(f"void* kwitness_address_of(void*);\nvoid kwitness_note_throw(void);\n{text}")
    words = ["-fPIC", "-fexceptions", "-xc", "wrappers.c", "-xnone"]
    return [*words, *(f"-Wl,--wrap={name}" for name in sorted(wrappers)), *_torchs_libraries()]


def libraries_on_gpu(with_cuda: bool) -> list[str]:
    if not with_cuda:
        return _torchs_libraries()
    folder = next((path for name in ("lib64", "lib") if (path := toolchain.toolkit() / name).exists()), None)
    runtime = min(folder.glob("libcudart.so*"), default=None) if folder else None
    return [*_torchs_libraries(), *([f"-L{folder}", str(runtime), f"-Wl,-rpath,{folder}"] if runtime else ["-lcudart"])]
