"""The instructions that are held to hardware, by family. probe.py explains the notation."""

import re

from tests.python.ptx.probe import Tolerance, probe_of, spellings

INTEGER = "(s16,u16,s32,u32,s64,u64)"
ANY_INTEGER = "(s8,u8,s16,u16,s32,u32,s64,u64)"
ROUNDING = "(rn,rz,rm,rp)"
FLOAT_TEST = "(eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan)"

INTEGERS = f"""
(add,sub,min,max,mul.lo,mul.hi).{INTEGER} =T, $T, $T
(add.sat.s32,sub.sat.s32,add.s16x2,add.u16x2) =T, $T, $T
(min,max).(relu.s32,s16x2,u16x2,relu.s16x2) =T, $T, $T
(mad.lo,mad.hi,sad).{INTEGER} =T, $T, $T, $T
mad.hi.sat.s32 =T, $T, $T, $T
mul.wide.(s16,u16) =b32, $T, $T
mul.wide.(s32,u32) =b64, $T, $T
mad.wide.(s16,u16) =b32, $T, $T, $b32
mad.wide.(s32,u32) =b64, $T, $T, $b64
mul24.(lo,hi).(s32,u32) =T, $T, $T
mad24.(lo.s32,lo.u32,hi.s32,hi.u32,hi.sat.s32) =T, $T, $T, $T
(abs,neg).(s16,s32,s64) =T, $T
(dp4a,dp2a.lo,dp2a.hi).(s32,u32).(s32,u32) =T, $T, $T, $T
or.b16 =T, $T, 2; (div,rem).(s16,u16) =T, $T, %y0
or.b32 =T, $T, 2; (div,rem).(s32,u32) =T, $T, %y0
or.b64 =T, $T, 2; (div,rem).(s64,u64) =T, $T, %y0
(add,sub).cc.u32 =T, $T, $T; (addc,subc).cc.u32 =T, $T, $T; (addc,subc).u32 =T, $T, 0
(add,sub).cc.s64 =T, $T, $T; (addc,subc).cc.s64 =T, $T, $T; (addc,subc).u32 =u32, 0, 0
mad.(lo,hi).cc.u32 =T, $T, $T, $T; madc.(lo,hi).cc.(s32,u32) =T, $T, $T, $T; madc.hi.u32 =T, $T, $T, 0
mad.(lo,hi).cc.u64 =T, $T, $T, $T; madc.(lo,hi).(s64,u64) =T, $T, $T, $T
"""

BITS = f"""
(and,or,xor).(pred,b16,b32,b64) =T, $T, $T
(not.pred,not.b16,not.b32,not.b64,cnot.b16,cnot.b32,cnot.b64,brev.b32,brev.b64) =T, $T
lop3.b32 =T, $T, $T, $T, (0x00,0x1b,0x6a,0x96,0xca,0xe8,0xea,0xff)
(shl,shr).(b16,b32,b64) =T, $T, ($u32,3,40)
shr.{INTEGER} =T, $T, ($u32,3,40)
shf.(l,r).(clamp,wrap).b32 =T, $T, $T, $T
(popc.b32,popc.b64,clz.b32,clz.b64) =u32, $T
bfind(,.shiftamt).(s32,u32,s64,u64) =u32, $T
and.b32 =T, $T, 31; fns.b32 =T, $T, %y0, (0,1,2,5,-1,-3)
and.b32 =T, $T, 255; and.b32 =T, $T, 255; bfe.(s32,u32) =T, $T, %y0, %y1
and.b32 =T, $T, 255; and.b32 =T, $T, 255; bfe.(s64,u64) =b64, $b64, %y0, %y1
and.b32 =T, $T, 255; and.b32 =T, $T, 255; bfi.b32 =T, $T, $T, %y0, %y1
and.b32 =T, $T, 255; and.b32 =T, $T, 255; bfi.b64 =b64, $b64, $b64, %y0, %y1
bmsk.(clamp,wrap).b32 =T, $T, $T
szext.(clamp,wrap).(s32,u32) =T, $T, $T
prmt.b32(,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16) =T, $T, $T, $T
"""

FLOATS = f"""
(add,sub,mul)(,.rn,.rz,.rm,.rp)(,.ftz)(,.sat).f32 =T, $T, $T
(add,sub,mul,div).{ROUNDING}.f64 =T, $T, $T
div.{ROUNDING}(,.ftz).f32 =T, $T, $T
(fma,mad).{ROUNDING}.(f32,ftz.f32,sat.f32,f64) =T, $T, $T, $T
(rcp,sqrt).{ROUNDING}.(f32,ftz.f32,f64) =T, $T
(add,sub,mul)(,.rn,.ftz,.sat).(f16,f16x2) =T, $T, $T
(add,sub,mul)(,.rn).(bf16,bf16x2) =T, $T, $T
fma.rn(,.ftz,.sat,.relu,.ftz.relu).(f16,f16x2) =T, $T, $T, $T
fma.rn(,.relu).(bf16,bf16x2) =T, $T, $T, $T
(abs,neg).(f32,ftz.f32,f64,f16,ftz.f16,f16x2,bf16,bf16x2) =T, $T
copysign.(f32,f64) =T, $T, $T
(min,max)(,.NaN)(,.xorsign.abs).(f32,f16,f16x2,bf16,bf16x2) =T, $T, $T
(min,max).(ftz.f32,ftz.f16,ftz.NaN.f16x2,f64) =T, $T, $T
"""

COMPARISONS = f"""
setp.(eq,ne,lt,le,gt,ge).{INTEGER} =pred, $T, $T
setp.(lo,ls,hi,hs).(u16,u32,u64) =pred, $T, $T
setp.{FLOAT_TEST}.(f32,ftz.f32,f64,f16,bf16) =pred, $T, $T
setp.(lt,gtu)(.f32,.ftz.f16x2,.f16x2,.bf16x2) =pred|=pred, $T, $T
setp.le.(and,or,xor).(s32,f32,f16x2) =pred|=pred, $T, $T, (,!)$pred
set.(lt,ne).(u32,s32,f32,f16).(s16,u32,s64,f32,f64) =D, $T, $T
set.(ge,equ,nan).(f16.f16,u16.f16,s32.f16,bf16.f32,u16.bf16,u32.bf16,ftz.u32.f32) =D, $T, $T
set.(ge,equ,nan).(f16x2.f16x2,u32.f16x2,bf16x2.bf16x2,s32.bf16x2) =D, $T, $T
set.gt.(and,or,xor).(u32.s32,f32.f32,f16x2.f16x2) =D, $T, $T, (,!)$pred
selp.(b16,s32,u64,f32,f64) =T, $T, $T, $pred
slct.(b16,u32,f32,f64).(s32,f32) =D, $D, $D, $T
slct.ftz.u64.f32 =D, $D, $D, $T
testp.(finite,infinite,number,notanumber,normal,subnormal).(f32,f64) =pred, $T
"""

MOVES = f"""
mov.(pred,b16,u32,s64,f32,f64) =T, $T
xor.b32 =T, $T, (0f3F800001,-1,0x7f,017,0b101,5U)
mov.b32 =T, {{$b16, ($b16,0x8001)}}
mov.b64 =T, {{$b32, ($b32,-2)}}
mov.b64 =T, {{$b16, $b16, $b16, $b16}}
mov.b32 {{=b16, (=b16,_)}}, $T
mov.b64 {{(=b32,_), =b32}}, $T
mov.b64 {{=b16, =b16, _, =b16}}, $T
mov.u32 %row, tile+12; sub.u32 %row, %row, %mine; add.u32 =T, %row, $T
cvt.{ANY_INTEGER}.{ANY_INTEGER} =D, $T
cvt.(s8,u8,s16,u16).(s8,u16,s32) (=b32,=b64), $b64
cvt.sat.(s8,u8).(s16,u16,s32,u32,s64,u64) =D, $T
cvt.sat.(s16,u16).(s32,u32,s64,u64) =D, $T
cvt.sat.(s32,u32).(s64,u64) =D, $T
cvt.sat.(s8.u8,u8.s8,s16.u16,u16.s16,s32.u32,u32.s32,s64.u64,u64.s64,u32.s8,u64.s32) =D, $T
cvt.{ROUNDING}i.{ANY_INTEGER}.(f16,f32,f64) =D, $T
cvt.{ROUNDING}i.{INTEGER}.bf16 =D, $T
cvt.(rpi.ftz,rmi.ftz.sat).(s32,u8,s64).f32 =b64, $T
cvt.{ROUNDING}.(f16,f32,f64).{ANY_INTEGER} =D, $T
cvt.{ROUNDING}.bf16.{INTEGER} =D, $T
cvt.rn.sat.(f16,f32,f64).s32 =D, $T
cvt.{ROUNDING}i.(f16.f16,bf16.bf16,f32.f32,ftz.f32.f32,sat.f32.f32,f64.f64) =D, $T
cvt.{ROUNDING}.(f16.f32,bf16.f32,f16.f64,bf16.f64,f32.f64,ftz.f32.f64,ftz.f16.f32,sat.f16.f32,f16.bf16,bf16.f16) =D, $T
cvt.(rz,rp).ftz.bf16.f32 =D, $T
cvt.rzi.(s8,u8).bf16 %byte, $T; cvt.u16.u8 =b16, %byte
cvt.(f32.f16,f32.bf16,f64.f16,f64.bf16,f64.f32,ftz.f64.f32,ftz.f32.f16,ftz.f32.bf16) =D, $T
cvt.(f32.f32,ftz.f32.f32,sat.f32.f32,ftz.sat.f32.f32,sat.f64.f64,sat.f16.f16,sat.f32.f16) =D, $T
cvt.(rn,rz).(relu,satfinite,relu.satfinite).(f16,bf16).f32 =D, $T
cvt.(rn,rz)(,.relu)(,.satfinite).(f16x2,bf16x2).f32 =D, $T, $T
cvt.(rna,rna.satfinite,rn,rz,rn.relu,rz.relu).tf32.f32 =D, $T
cvt.rn.satfinite(,.relu).(e4m3x2,e5m2x2).f32 =D, $T, $T
cvt.rn.satfinite(,.relu).(e4m3x2,e5m2x2).f16x2 =D, $T
cvt.rn(,.relu).f16x2.(e4m3x2,e5m2x2) =D, $T
cvt.pack.sat.(u16,s16).s32 =b32, $T, $T
cvt.pack.sat.(u8,s8,u4,s4,u2,s2).s32.b32 =T, $T, $T, $T
"""

VIDEO = """
(vadd,vsub,vabsdiff,vmin,vmax).(u32.u32.u32,s32.s32.s32,s32.u32.s32,s32.s32.s32.sat,s32.u32.s32.sat) =T, $T, $T
(vsub,vabsdiff,vmin,vmax).u32.u32.u32.sat =T, $T, $T
(vadd,vsub,vabsdiff,vmin,vmax).(u32.u32.u32,s32.s32.s32).add =T, $T, $T, $T
(vshl,vshr).(u32.u32,s32.s32).u32.(clamp,wrap).add =T, $T, $T, $T
vset.(u32.u32,s32.u32).(lt,ne) =T, $T, $T
(vadd,vsub,vabsdiff,vmin,vmax,vavrg)(2,4).(u32.u32.u32,s32.s32.s32)(,.sat,.add) =T, $T, $T, $T
vset(2,4).(u32.u32,s32.s32).(eq,lt,ge)(,.add) =T, $T, $T, $T
"""

APPROXIMATE = """
div.(approx,full)(,.ftz).f32 =T, $T, $T
div.(approx,full).f32 =T, $T, 0f42240000
(rcp,sqrt,rsqrt,ex2,lg2,sin,cos).approx(,.ftz).f32 =T, $T
ex2.approx.(f16,f16x2,ftz.bf16,ftz.bf16x2) =T, $T
tanh.approx.(f32,f16,f16x2,bf16,bf16x2) =T, $T
"""

# The errors that the PTX manual allows, and one more unit for the interpreter's own rounding.
APPROXIMATE_DOUBLES = {
    "(rcp,rsqrt).approx.ftz.f64 =T, $T": Tolerance(2**33),
    "rsqrt.approx.f64 =T, $T": Tolerance(2),
}

# What ptxas fuses, and what it does not.
CONTRACTIONS = """
(sub,add).T =T, %p, %r
sub.T =T, %r, %p
sub.T =T, %p, %q
sub.T =T, %q, %p
sub.T =T, %p, %p
sub.rn.T =T, %p, %r
neg.T %n, %p; add.T =T, %n, %r
sub.T =T, %p, %r; sub.T =T, %r, %p
sub.T =T, %p, %r; abs.T =T, %p
sub.T =T, %p, %q; abs.T =T, %p
sub.T =T, %p, %q; sub.T =T, %p, %r
add.rn.T %x0, %x0, %x1; sub.T =T, %p, %r; abs.T =T, %x0
setp.lt.u32 %odd, %lane, 7; @%odd bar.warp.sync 127; sub.T =T, %p, %r
"""

MMA = """
(m16n8k8,m16n8k16).row.col.(f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32)
(m16n8k4,m16n8k8).row.col.f32.tf32.tf32.f32
(m8n8k4,m16n8k4,m16n8k8,m16n8k16).row.col.f64.f64.f64.f64
m8n8k4.(row,col).(row,col).(f16.f16.f16.f16,f32.f16.f16.f16,f32.f16.f16.f32)
m16n8k32.row.col.f32.(e4m3,e5m2).(e4m3,e5m2).f32
(m8n8k16,m16n8k16,m16n8k32).row.col(,.satfinite).s32.(s8.s8,u8.s8,u8.u8).s32
(m8n8k32,m16n8k32,m16n8k64).row.col.s32.(s4.s4,u4.s4).s32
(m8n8k128,m16n8k128,m16n8k256).row.col.s32.b1.b1.s32.(xor,and).popc
"""

WMMA = """
(row,col).(row,col).(m16n16k16,m32n8k16,m8n32k16).(f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32,s32.s8.s8.s32)
row.col.(m16n16k16,m32n8k16,m8n32k16).(f16.f16.f16.f32,f32.f16.f16.f16,s32.u8.u8.s32.satfinite)
(row,col).(row,col).(m16n16k8.f32.tf32.tf32.f32,m8n8k4.f64.f64.f64.f64)
row.col.m8n8k32.s32.(s4.s4,u4.u4).s32
"""

WMMA_FRAGMENTS = """
(a,b).(row,col).(m16n16k16,m32n8k16,m8n32k16).(f16,bf16,s8)
(a,b).(row,col).(m16n16k8.tf32,m8n8k4.f64)
(a.row,b.col).(m8n8k32.s4,m8n8k128.b1)
(c,d).(row,col).(m16n16k16,m32n8k16,m8n32k16).(f16,f32,s32)
(c,d).(row,col).(m16n16k8.f32,m8n8k4.f64,m8n8k32.s32)
"""

ELEMENT = re.compile(r"[subf]\d+|[bt]f\d+|e\dm\d")
REGISTER_OF = {"f16": "f16x2", "bf16": "bf16x2", "tf32": "f32", "e4m3": "e4m3x4", "e5m2": "e5m2x4"}
FILL_TILE = "".join(f"st.shared.b64 [%mine+{8 * i}], $b64; " for i in range(8)) + "bar.sync 0; "
READ_TILE = "; bar.sync 0" + "".join(f"; ld.shared.b64 =b64, [%mine+{8 * i}]" for i in range(8))
SCATTER_ROWS = (
    "mul.lo.u32 %row, %lane, 11; and.b32 %row, %row, 127; mov.u32 %word, tile; mad.lo.u32 %row, %row, 16, %word; "
)


def expand(patterns):
    return [text for pattern in patterns.strip().splitlines() for text in spellings(pattern)]


def listed(register, count):
    return "{" + ", ".join([register] * count) + "}"


def element_bits(element):
    return 8 if element[0] == "e" else int(re.search(r"\d+", element)[0])


def sides(suffixes, matrix):
    m, n, k = map(int, re.search(r"m(\d+)n(\d+)k(\d+)", suffixes).groups())
    return {"a": (m, k), "b": (k, n)}.get(matrix, (m, n))


def register_count(opcode, suffixes, matrix, element):
    rows, columns = sides(suffixes, matrix)
    if opcode == "wmma" and element == "f16" and matrix in "ab":
        return 8
    threads = 8 if "m8n8k4" in suffixes and "f16" in suffixes else 32
    return rows * columns * min(element_bits(element), 32) // 32 // threads


def product_probe(opcode, suffixes):
    fragments = []
    for matrix, element in zip("dabc", filter(ELEMENT.fullmatch, suffixes.split(".")), strict=True):
        register = REGISTER_OF.get(element, element if element_bits(element) >= 32 else "b32")
        count = register_count(opcode, suffixes, matrix, element)
        fragments.append(listed(("=" if matrix == "d" else "$") + register, count))
    # wmma leaves out the types of its factors if they are f16.
    text = "mma.sync.aligned." + suffixes
    if opcode == "wmma":
        text = "wmma." + re.sub(r"\.(f16|f32)\.f16\.f16\.", r".\1.", text)
    # sm_90 has no instruction for this one, and the order of its f16 sums was not found.
    tolerance = Tolerance(1) if re.match(r"m8n8k4.*f16.f16.f16.f16", suffixes) else None
    return probe_of(f"{text} {', '.join(fragments)}", text, tolerance=tolerance, is_tame=True)


def fragment_probe(suffixes):
    matrix, layout, shape, element = suffixes.split(".")
    word = "b64" if element == "f64" else "b32"
    registers = listed(("$" if matrix == "d" else "=") + word, register_count("wmma", suffixes, matrix, element))
    padding = 128 // element_bits(element)
    stride = max(sides(shape, matrix)[layout == "row"], padding) + padding
    text = f"wmma.{'store' if matrix == 'd' else 'load'}.{matrix}.sync.aligned.{layout}.{shape}.shared.{element}"
    rest = f" [tile], {registers}, {stride}{READ_TILE}" if matrix == "d" else f" {registers}, [tile], {stride}"
    return probe_of(FILL_TILE + text + rest, text, is_tame=True)


def row_probes():
    for suffixes in spellings("sync.aligned.m8n8.(x1,x2,x4)(,.trans).shared.b16"):
        count = int(re.search(r"x(\d)", suffixes)[1])
        for text, rest in [
            (f"ldmatrix.{suffixes}", f" {listed('=b32', count)}, [%row]"),
            (f"stmatrix.{suffixes}", f" [%row], {listed('$b32', count)}{READ_TILE}"),
        ]:
            yield probe_of(FILL_TILE + SCATTER_ROWS + text + rest, text, is_tame=True)
    yield probe_of("movmatrix.sync.aligned.m8n8.trans.b16 =b32, $b32")


def contraction_probes():
    """%p and %q are products that may be fused. %r is the rounded value of %p."""
    for name, bits in (("f32", 32), ("f64", 64), ("f16", 16), ("bf16x2", 32)):
        start = "mul.rn.T %r, $T, $T; mul.T %p, %x0, %x1; mul.T %q, %x1, $T; "
        for uses in expand(CONTRACTIONS):
            yield declaring(bits, (start + uses).replace(".T", f".{name}"))
    for text in [
        "mul(,.ftz).f32 %p, $T, $T; add(,.ftz,.sat).f32 =T, %p, $T",
        "div.(full,approx).f32 %p, $T, $T; sub(,.rn).f32 =T, $T, %p",
        "div.(full,approx).ftz.f32 %p, $T, $T; add.ftz.f32 =T, %p, $T",
        "mov.f32 %q, 0f42240000; div.full.f32 %p, $T, %q; add.f32 =T, %p, $T",
    ]:
        yield from (declaring(32, spelling) for spelling in spellings(text))


def declaring(bits, text):
    probe = probe_of(text)
    registers = f".reg .b{bits} %p, %q, %r, %n; .reg .pred %odd;"
    return probe._replace(code=probe.code.replace("{\n", "{\n" + registers, 1))


def instruction_probes():
    """By family."""
    exact = {
        "integers": INTEGERS,
        "bits": BITS,
        "floats": FLOATS,
        "comparisons": COMPARISONS,
        "moves": MOVES,
        "video": VIDEO,
        "approximate": APPROXIMATE,
    }
    return {family: [probe_of(text) for text in expand(patterns)] for family, patterns in exact.items()} | {
        "approximate_doubles": [
            probe_of(text, tolerance=error)
            for pattern, error in APPROXIMATE_DOUBLES.items()
            for text in spellings(pattern)
        ],
        "contractions": list(contraction_probes()),
        "rows": list(row_probes()),
        "mma": [product_probe("mma", suffixes) for suffixes in expand(MMA)],
        "wmma": [product_probe("wmma", suffixes) for suffixes in expand(WMMA)],
        "fragments": [fragment_probe(suffixes) for suffixes in expand(WMMA_FRAGMENTS)],
    }
