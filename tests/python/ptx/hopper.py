"""Probes of sm_90a's instructions, which take a whole block or cluster, and work on memory.

Each kernel fills `tile`, in shared memory, and the start of its output from its input. After its body, each block adds
its tile to the output. Thread 0 is `%first`, and `%own` points to the thread's own bytes of the output.
"""

import dataclasses
import hashlib
import itertools
import math
from typing import NamedTuple

import numpy as np

HEADER = ".version 8.7\n.target sm_90a\n.address_size 64\n"
THREADS = 128

# In the order of CUtensorMapDataType.
MAP_TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16", "f32ftz", "tf32", "tf32ftz"]
# In the order of tensormap.replace.
DEVICE_TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32ftz", "f64", "bf16", "tf32", "tf32ftz"]
SWIZZLES = [0, 32, 64, 128]
# The bits of the exponent, and those of the mantissa.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52), "e4m3": (4, 3), "e5m2": (5, 2)}
FLOATS |= dict.fromkeys(["tf32", "f32ftz", "tf32ftz"], FLOATS["f32"])


def size_of(element):
    return (sum(FLOATS[element]) + 1 if element in FLOATS else max(int(element[1:]), 8)) // 8


def random_bytes(seed, size, element, style):
    """Floats are `near` 1, `tiny`, or of `any` bits."""
    noise = hashlib.shake_128(seed.encode()).digest(size)
    if element not in FLOATS or style == "any":
        return noise
    exponent, mantissa = FLOATS[element]
    bits = np.frombuffer(noise, f"<u{size_of(element)}")
    kind = bits.dtype.type
    field = bits >> kind(mantissa) & kind(7 if style == "near" else 1)
    field += kind(2 ** (exponent - 1) - 5 if style == "near" else 0)
    return (bits & ~kind(2**exponent - 1 << mantissa) | field << kind(mantissa)).tobytes()


class TensorMap(NamedTuple):
    """The arguments of cuTensorMapEncodeTiled, or with `corners`, of cuTensorMapEncodeIm2col."""

    element: str
    sizes: tuple
    box: tuple  # For im2col: channels and pixels.
    swizzle: int = 0
    steps: tuple = (1, 1, 1, 1, 1)
    fills_nan: bool = False
    corners: tuple = ()  # The lower ones, and the upper.

    @property
    def strides(self):
        pitch = (self.sizes[0] * size_of(self.element) + 31) // 16 * 16
        return [pitch * math.prod(self.sizes[1:axis]) for axis in range(1, len(self.sizes))]

    @property
    def box_bytes(self):
        steps = (1, 1) if self.corners else (1, *self.steps[1:])
        return size_of(self.element) * math.prod(-(-size // step) for size, step in zip(self.box, steps, strict=False))


@dataclasses.dataclass
class BlockProbe:
    title: str
    body: str
    element: str = "u32"
    style: str = "near"
    tile_bytes: int = 4096
    start_bytes: int = 0  # Of the output, which the input fills.
    start_element: str = ""
    start_style: str = ""
    own_bytes: int = 0
    blocks: int = 1
    cluster: tuple = ()
    tensor_map: TensorMap | None = None  # Of the output's start.
    tolerance = None

    @property
    def name(self):
        return "k" + hashlib.sha256(repr(self).encode()).hexdigest()[:12]

    def input_bytes(self):
        start = self.start_element or self.element, self.start_style or self.style
        tile = random_bytes(self.title, self.tile_bytes * self.blocks, self.element, self.style)
        return tile + random_bytes("start " + self.title, self.start_bytes, *start)

    def result_size(self):
        return self.start_bytes + self.blocks * (self.tile_bytes + THREADS * self.own_bytes)

    def results(self, memory):
        return [("u8", np.frombuffer(memory, np.uint8))]

    @property
    def code(self):
        tiles = self.blocks * self.tile_bytes
        rule = f".reqnctapercluster {', '.join(map(str, self.cluster))}" if self.cluster else ""
        meet = "fence.proxy.async; " + (
            "barrier.cluster.arrive; barrier.cluster.wait;" if self.cluster else "bar.sync 0;"
        )
        return f"""
.visible .entry {self.name}(.param .u64 in, .param .u64 out, .param .align 64 .b8 map[128]) {rule} {{
  .shared .align 1024 .b8 tile[{self.tile_bytes}];
  .shared .align 8 .b64 barrier;
  .shared .align 128 .b8 draft[128];
  .reg .pred %first, %p; .reg .b16 %h; .reg .b32 %t, %b, %tile, %bar, %r<8>, %a<4>, %d<128>;
  .reg .b64 %in, %out, %own, %map, %x<4>;
  ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.b64 %map, map; cvta.param.u64 %map, %map;
  mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %tile, tile; mov.u32 %bar, barrier;
  setp.eq.u32 %first, %t, 0;
  mad.lo.u32 %r0, %b, {THREADS}, %t; mad.wide.u32 %own, %r0, {self.own_bytes}, %out;
  add.u64 %own, %own, {self.start_bytes + tiles};
  @%first mbarrier.init.shared.b64 [%bar], 1;
  cvta.shared.u64 %x0, tile; mad.wide.u32 %x1, %b, {self.tile_bytes}, %in; {_copy(self.tile_bytes)}
  mov.b64 %x0, %out; add.u64 %x1, %in, {tiles}; setp.eq.u32 %p, %b, 0; {_copy(self.start_bytes, "%p")}
  {meet}
  {self.body}
  {meet}
  mad.wide.u32 %x0, %b, {self.tile_bytes}, %out; add.u64 %x0, %x0, {self.start_bytes};
  cvta.shared.u64 %x1, tile; {_copy(self.tile_bytes)}
}}
"""


def _copy(size, only_if="1"):
    """From %x1 to %x0."""
    return f"""{{ .reg .pred %go; .reg .b32 %v<4>; .reg .b64 %at, %to; mul.wide.u32 %at, %t, 16;
    again: setp.lt.u64 %go, %at, {size}; and.pred %go, %go, {only_if}; @!%go bra done;
    add.u64 %to, %x1, %at; ld.v4.b32 {{%v0, %v1, %v2, %v3}}, [%to];
    add.u64 %to, %x0, %at; st.v4.b32 [%to], {{%v0, %v1, %v2, %v3}};
    add.u64 %at, %at, {16 * THREADS}; bra again; done: }}"""


def _listed(values):
    return "{" + ", ".join(map(str, values)) + "}"


def _expect(size):
    return f"@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], {size};"


# It gives up, so that a wrong count of bytes cannot hang the GPU.
_WAIT = """{ mov.u32 %r7, 0; wait: mbarrier.test_wait.parity.shared.b64 %p, [%bar], 0; add.u32 %r7, %r7, 1;
  setp.gt.or.u32 %p, %r7, 100000, %p; @!%p bra wait; setp.gt.u32 %p, %r7, 100000; @%p trap; }"""
_FINISH = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"


# wgmma.


def _descriptor(register, start, swizzle, leading, stride, base=0):
    fields = leading // 16 << 16 | stride // 16 << 32 | base << 49 | {0: 0, 128: 1, 64: 2, 32: 3}[swizzle] << 62
    return f"""add.u32 %r0, %tile, {start}; bfe.u32 %r0, %r0, 4, 14; cvt.u64.u32 {register}, %r0;
      or.b64 {register}, {register}, {fields};"""


def _product(types, n=16, swizzle=128, start=0, base=0, held=False, flags=None, keeps=1, style="near", start_style=""):
    """`held`: A is in registers. `flags`: the signs of A and B, and whether each is transposed."""
    result, a, *_ = (word for word in types.split(".") if word != "satfinite")
    depth = 256 if a == "b1" else 32 // size_of(a)
    flags = flags or ((1, 1, 0, 0) if a in ("f16", "bf16") else (1, 1) if a in FLOATS else ())
    sums = [f"%d{i}" for i in range(n * size_of(result) // 8)]
    layouts = []
    for transposed in flags[2:] or (0, 0):
        across = 2 * 8 * swizzle if transposed else 16
        layouts.append((swizzle, across, 8 * swizzle) if swizzle else (0, 128, 256))
    if held and len(flags) == 4:
        flags = (*flags[:2], flags[3])
    body = f"""
      {_descriptor("%x0", start, *layouts[0], base)} {_descriptor("%x1", 9216 + start, *layouts[1], base)}
      mad.lo.u32 %r0, %t, 16, %tile; ld.shared.v4.b32 {{%a0, %a1, %a2, %a3}}, [%r0];
      mad.wide.u32 %x2, %t, {4 * len(sums)}, %out;
      {" ".join(f"ld.b32 {name}, [%x2+{4 * i}];" for i, name in enumerate(sums))}
      setp.ne.u32 %p, {keeps}, 0; wgmma.fence.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n{n}k{depth}.{types} {_listed(sums)},
        {", ".join(["{%a0, %a1, %a2, %a3}" if held else "%x0", "%x1", "%p", *map(str, flags)])};
      wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
      {" ".join(f"st.b32 [%x2+{4 * i}], {name};" for i, name in enumerate(sums))}"""
    title = f"wgmma {types} {n=} {swizzle=} {start=} {base=} {held=} {flags=} {keeps=} {style} {start_style}"
    return BlockProbe(title, body, a, style, 11264 + 128 * n, THREADS * 4 * len(sums), result, start_style)


def _products():
    floats = ["f32.f16.f16", "f16.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32"]
    eights = ["e4m3", "e5m2"]
    floats += [".".join(types) for types in itertools.product(["f32", "f16"], eights, eights)]
    integers = [f"s32.{a}.{b}" for a, b in itertools.product(["s8", "u8"], repeat=2)]
    for types in [*floats, *integers, "s32.b1.b1.and.popc"]:
        yield _product(types)
        yield _product(types, n=24, held=True)
        yield _product(types, n=8, keeps=0)
    for types in floats:
        yield _product(types, n=32, style="any")
        yield _product(types, n=32, style="tiny")
        yield _product(types, n=32, style="tiny", start_style="near")
        yield _product(types, n=32, style="any", keeps=0)
    yield _product("satfinite.s32.s8.u8", n=256)
    yield _product("f32.bf16.bf16", n=256)
    for swizzle, turned in itertools.product(SWIZZLES, [(0, 0), (1, 0), (0, 1)]):
        yield _product("f32.f16.f16", n=128, swizzle=swizzle, flags=(1, 1, *turned))
    for swizzle, (start, base) in itertools.product(SWIZZLES[1:], [(32, 0), (128, 0), (384, 3), (0, 1)]):
        yield _product("f32.f16.f16", swizzle=swizzle, start=start, base=base)
    yield _product("f32.bf16.bf16", held=True, flags=(-1, 1, 0, 1))
    yield _product("f16.f16.f16", flags=(1, -1, 1, 1))
    yield _product("f32.tf32.tf32", swizzle=0, flags=(-1, -1))
    yield _product("f32.e4m3.e5m2", swizzle=32, flags=(-1, 1))


# Copies through tensor maps.


def _made_on_device(tensor):
    fields = [f"rank.shared::cta.b1024.b32 [draft], {len(tensor.sizes) - 1}"]
    fields += ["global_address.shared::cta.b1024.b64 [draft], %out"]
    lists = {"box_dim": tensor.box, "global_dim": tensor.sizes, "element_stride": tensor.steps[: len(tensor.sizes)]}
    for name, values in lists.items():
        fields += [f"{name}.shared::cta.b1024.b32 [draft], {axis}, {value}" for axis, value in enumerate(values)]
    fields += [f"global_stride.shared::cta.b1024.b64 [draft], {i}, {value}" for i, value in enumerate(tensor.strides)]
    modes = {"elemtype": DEVICE_TYPES.index(tensor.element), "interleave_layout": 0}
    modes |= {"swizzle_mode": SWIZZLES.index(tensor.swizzle), "fill_mode": int(tensor.fills_nan)}
    fields += [f"{name}.shared::cta.b1024.b32 [draft], {value}" for name, value in modes.items()]
    # The map takes the place of the input's first bytes.
    return f"""{{ setp.ge.u32 %p, %t, 32; @%p bra made;
      mov.u32 %r0, draft; mad.lo.u32 %r0, %t, 4, %r0; st.shared.b32 [%r0], 0; bar.warp.sync -1;
      {" ".join(f"@%first tensormap.replace.tile.{field};" for field in fields)} bar.warp.sync -1;
      tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%in], [draft], 128;
      fence.proxy.tensormap::generic.acquire.gpu [%in], 128; made: mov.b64 %map, %in; }}"""


def _tensor_probe(title, tensor, body, on_device=False, style="any", **more):
    body = (_made_on_device(tensor) if on_device else "") + body
    size = (tensor.strides[-1] * tensor.sizes[-1] if tensor.strides else 1024) + 64
    return BlockProbe(
        f"{title} {tensor} {on_device=}", body, tensor.element, style, 4096, size, tensor_map=tensor, **more
    )


def _load(tensor, at, to=0, offsets=(), **more):
    mode, last = (".im2col", ", " + _listed(offsets)) if tensor.corners else ("", "")
    body = f"""{_expect(tensor.box_bytes)}
      @%first cp.async.bulk.tensor.{len(at)}d.shared::cluster.global{mode}.mbarrier::complete_tx::bytes
        [%tile+{to}], [%map, {_listed(at)}], [%bar]{last}; {_WAIT}"""
    return _tensor_probe(f"load {at=} {to=} {offsets=}", tensor, body, **more)


def _store(tensor, at, reduction="", **more):
    opcode, suffix = ("cp.reduce", "." + reduction) if reduction else ("cp", "")
    body = f"""@%first {opcode}.async.bulk.tensor.{len(at)}d.global.shared::cta{suffix}.tile.bulk_group
      [%map, {_listed(at)}], [%tile]; {_FINISH}"""
    return _tensor_probe(f"store {at=} {reduction} {more}", tensor, body, **more)


def _tensor_copies():
    for rank in range(1, 6):
        tensor = TensorMap("u16", (21, 5, 4, 3, 2)[:rank], (16, 3, 2, 2, 2)[:rank])
        yield _load(tensor, (8, 3, -1, 1, 0)[:rank])
        yield _store(tensor, (8, 3, 1, 2, 0)[:rank])
    yield _load(TensorMap("u16", (21, 5), (16, 3)), (-8, -1))
    yield _load(TensorMap("u16", (21, 5), (16, 3)), (64, 9))
    for swizzle in SWIZZLES[1:]:
        for inner, to in [(swizzle, 0), (swizzle, 384), (swizzle // 2, 0), (16, 128)]:
            yield _load(TensorMap("u8", (150, 20), (inner, 11), swizzle), (32, 2), to)
        yield _store(TensorMap("u8", (150, 20), (swizzle, 11), swizzle), (48, 12))
        yield _store(TensorMap("u8", (150, 20), (swizzle // 2, 11), swizzle), (48, 12))
    for element in MAP_TYPES:
        tensor = TensorMap(element, (61, 9), (32, 8), fills_nan=element in FLOATS)
        yield _load(tensor, (32, 2))
        yield _store(tensor, (32, 2))
        if element in FLOATS:
            yield _load(tensor, (32, 2), style="tiny", on_device=True)
    for steps in [(1, 2, 1), (1, 3, 2), (2, 1, 1)]:
        tensor = TensorMap("u32", (20, 9, 5), (8, 7, 3), steps=steps)
        yield _load(tensor, (4, 3, 1))
        yield _store(tensor, (4, 3, 1))
    yield _load(TensorMap("u16", (70, 9, 5), (32, 7, 3), 64, (1, 2, 1)), (48, 3, 1), on_device=True)
    yield _store(TensorMap("f32", (70, 9), (32, 7), 128), (48, 3), on_device=True)
    for reductions, elements in [
        ("add", "u32 s32 u64 f16 bf16 f32 f32ftz f64 tf32"),
        ("min max", "u32 s32 u64 s64 f16 bf16"),
        ("inc dec", "u32"),
        ("and or xor", "u32 u64"),
    ]:
        for reduction, element in itertools.product(reductions.split(), elements.split()):
            for style in ["near", "tiny"] if element in FLOATS else ["any"]:
                yield _store(TensorMap(element, (61, 9), (32, 8)), (32, 2), reduction, style=style)
    yield _load(TensorMap("u16", (16, 9, 3), (16, 20), corners=((-1,), (-1,))), (0, 2, 1), offsets=(1,))
    image = TensorMap("u16", (40, 5, 4, 3), (32, 50), 64, corners=((-1, -1), (-1, -1)))
    yield _load(image, (16, -1, -1, 0), offsets=(0, 0))
    yield _load(image, (0, 2, 1, 1), offsets=(2, 1))
    yield _load(image._replace(steps=(1, 2, 2, 1), corners=((-1, 0), (0, -1))), (0, 1, 0, 0), offsets=(1, 1))
    volume = TensorMap("f32", (8, 4, 3, 3, 2), (8, 64), corners=((0, -1, 0), (-1, 0, 1)))
    yield _load(volume, (0, 1, 0, 1, 0), offsets=(1, 0, 1))


# Clusters, and bulk copies of a run of bytes.


def _in_cluster(title, body, **more):
    peer = """mov.u32 %r0, %cluster_ctarank; xor.b32 %r0, %r0, 1;
      mapa.shared::cluster.u32 %r1, %tile, %r0; mapa.shared::cluster.u32 %r2, %bar, %r0;"""
    return BlockProbe(title, peer + body, **({"blocks": 4, "cluster": (2, 1, 1)} | more))


def _clusters():
    names = [
        f"%{name}.{axis}" for name in ("clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid") for axis in "xy"
    ]
    names += ["%cluster_ctarank", "%cluster_nctarank"]
    body = " ".join(f"mov.u32 %r0, {name}; st.b32 [%own+{4 * i}], %r0;" for i, name in enumerate(names))
    body += "mov.pred %p, %is_explicit_cluster; selp.b32 %r0, 1, 0, %p; st.b32 [%own+40], %r0;"
    yield BlockProbe("registers in a cluster", body, own_bytes=48, blocks=6, cluster=(3, 1, 1))
    yield BlockProbe("registers with no cluster", body, own_bytes=48, blocks=3)
    yield _in_cluster(
        "ranks and spaces",
        """getctarank.shared::cluster.u32 %r3, %r1; st.b32 [%own], %r3;
        cvta.shared.u64 %x0, tile; mapa.u64 %x1, %x0, %r0; getctarank.u64 %r3, %x1; st.b32 [%own+4], %r3;
        isspacep.shared::cluster %p, %x1; selp.b32 %r3, 1, 0, %p; st.b32 [%own+8], %r3;
        isspacep.shared::cta %p, %x1; selp.b32 %r3, 1, 0, %p; st.b32 [%own+12], %r3;
        sub.u32 %r3, %r1, %tile; st.b32 [%own+16], %r3; ld.b32 %r3, [%x1+64]; st.b32 [%own+20], %r3;""",
        own_bytes=32,
    )
    yield _in_cluster(
        "loads, stores and atomics",
        """mad.lo.u32 %r3, %t, 4, %r1; ld.shared::cluster.b32 %r4, [%r3]; st.shared::cluster.b32 [%r3+512], %r4;
        red.relaxed.cluster.shared::cluster.add.u32 [%r1+1024], %r4;
        atom.cluster.shared::cluster.max.u32 %r4, [%r3+2048], %r4; st.b32 [%own], %r4;""",
        own_bytes=4,
    )
    yield _in_cluster("an arrival", "@%first mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2];" + _WAIT)
    ends = "mbarrier::complete_tx::bytes"
    for form, size in [("b32 [%r3], %t", 4), ("v4.b32 [%r3], {%t, %b, %r0, %t}", 16), ("b64 [%r3], %x0", 8)]:
        store = "mad.lo.u32 %r3, %t, 16, %r1; mul.wide.u32 %x0, %t, -3; "
        store += f"st.async.weak.shared::cluster.{ends}.{form}, [%r2];"
        yield _in_cluster(f"st.async.{form}", _expect(THREADS * size) + store + _WAIT)
    for form in ["add.u32", "min.s32", "inc.u32", "xor.b32"]:
        update = (
            f"mad.lo.u32 %r3, %t, 4, %r1; red.async.relaxed.cluster.shared::cluster.{ends}.{form} [%r3], %t, [%r2];"
        )
        yield _in_cluster(f"red.async.{form}", _expect(THREADS * 4) + update + _WAIT)
    for opcode, form in [("cp", ""), ("cp.reduce", ".add.u32"), ("cp.reduce", ".max.s32"), ("cp.reduce", ".dec.u32")]:
        copy = (
            f"@%first {opcode}.async.bulk.shared::cluster.shared::cta.{ends}{form} [%r1+2048], [%tile+16], 528, [%r2];"
        )
        yield _in_cluster(f"{opcode}{form} to a peer", _expect(528) + copy + _WAIT)
    for form in ["add.noftz.f16", "add.noftz.bf16", "add.f32", "add.f64", "add.u64", "min.f16", "max.s64", "or.b32"]:
        copy = f"@%first cp.reduce.async.bulk.global.shared::cta.bulk_group.{form} [%out+32], [%tile], 528; {_FINISH}"
        for style in ["near", "tiny"]:
            yield BlockProbe(f"cp.reduce.{form} {style}", copy, form.split(".")[-1], style, start_bytes=1024)

    # Block 0 sends to blocks 1 and 3.
    tensor = TensorMap("u16", (70, 9), (32, 7), 64)
    for title, size, source in [("", 448, "[%out+16], 448"), (".tensor.2d", 448, "[%map, {48, 3}]")]:
        body = f"""and.b32 %r0, %b, 1; mul.lo.u32 %r0, %r0, {size}; {_expect("%r0")}
          setp.eq.and.u32 %p, %b, 0, %first; mov.b16 %h, 10;
          @%p cp.async.bulk{title}.shared::cluster.global.{ends}.multicast::cluster \
[%tile+512], {source}, [%bar], %h;"""
        yield _tensor_probe(f"multicast{title}", tensor, body + _WAIT, blocks=4, cluster=(4, 1, 1))
    yield BlockProbe(
        "elect", "elect.sync %r0|%p, -1; selp.b32 %r1, 1, 0, %p; st.v2.b32 [%own], {%r0, %r1};", own_bytes=8
    )


def hopper_probes():
    return {"wgmma": list(_products()), "tensor_copies": list(_tensor_copies()), "clusters": list(_clusters())}
