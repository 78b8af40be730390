"""The bits that probes are given, by PTX type. They come from a hash, so no library's version changes them."""

import functools
import hashlib

import numpy as np

THREADS = 2048
WARP = 32

# The bits of the exponent and of the mantissa.
FLOATS = {
    "f64": (11, 52),
    "f32": (8, 23),
    "tf32": (8, 23),
    "f16": (5, 10),
    "bf16": (8, 7),
    "e4m3": (4, 3),
    "e5m2": (5, 2),
}


def parts_of(type_name):
    """("f16", 2) for "f16x2"."""
    element, _, count = type_name.partition("x")
    return element, int(count or 1)


def bits_of(type_name):
    element, count = parts_of(type_name)
    return count * (1 + sum(FLOATS[element]) if element in FLOATS else 1 if element == "pred" else int(element[1:]))


def noise(*key):
    return np.frombuffer(hashlib.shake_128(repr(key).encode()).digest(8 * THREADS), "<u8")


def integer_edges(bits):
    small = [0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, 127, 128, 255, 256, 2049, 32767, 32768, 65535, 65520, 2**24 + 1]
    large = [
        -1,
        -2,
        -128,
        -129,
        -32769,
        2**31,
        2 ** (bits - 1),
        2 ** (bits - 1) - 1,
        2 ** (bits - 2) + 2 ** (bits - 10) + 1,
    ]
    return [int(n) % 2**bits for n in small + large]


def float_edges(exponent, mantissa):
    one, ones, bias = 1 << mantissa, (1 << mantissa) - 1, (1 << exponent - 1) - 1
    infinity = (2 * bias + 1) * one
    magnitudes = [0, 1, ones, one, infinity - 1, infinity, infinity + one // 2]
    # Around 1, ties between integers, and the limits of narrower types.
    scaled = [
        (0, 0),
        (0, 1),
        (-1, ones),
        (-1, 0),
        (1, one // 4),
        (7, 0),
        (15, ones),
        (31, 0),
        (63, 0),
        (-25, 1),
        (-127, ones),
    ]
    magnitudes += [(bias + power) * one + rest for power, rest in scaled if -bias < power <= bias]
    return [sign << exponent + mantissa | magnitude for magnitude in magnitudes for sign in (0, 1)]


def floats_near(element, centre, spread, key):
    """Random signs and mantissas, with exponents within `spread` of `centre`."""
    exponent, mantissa = FLOATS[element]
    bias = (1 << exponent - 1) - 1
    power = (noise("power", key) >> 8).astype(np.int64) % (2 * spread + 1) - spread + centre
    field = np.clip(power + bias, 0, 2 * bias).astype(np.uint64)
    return noise("rest", key) & (1 << exponent + mantissa | (1 << mantissa) - 1) | field << mantissa


def edges_of(element):
    return np.array(float_edges(*FLOATS[element]) if element in FLOATS else integer_edges(bits_of(element)), np.uint64)


def mixed(element, position, key):
    """The first two operands start with every pair of edges. Then edges, ordinary values and any bits are mixed."""
    edges, anything, choice = edges_of(element), noise("bits", key), noise("choice", key)
    if element in FLOATS:
        ordinary = floats_near(element, 0, 4, key)
        # Few digits make ties.
        dropped = anything % FLOATS[element][1]
        other = floats_near(element, 0, 30, key) >> dropped << dropped
    else:
        ordinary, other = anything % 40, anything >> (choice >> 8) % 64
    values = np.choose((choice % 4).astype(int), [edges[(anything >> 8) % len(edges)], ordinary, other, anything])
    if position < 2:
        values[: len(edges) ** 2] = (np.repeat if position else np.tile)(edges, len(edges))
    return values


def tame(element, key):
    """For sums, which one NaN would swamp. Each warp has its own scale and spread, and a few have some edges."""
    if element not in FLOATS:
        return noise("bits", key) if element != "s32" else mixed(element, 2, key)
    warp, bias = np.arange(THREADS) // WARP, (1 << FLOATS[element][0] - 1) - 1
    centre = np.array([0, 0, 0, 0, 0, -bias // 2 - 2, -bias, bias // 2 - 1])[warp // 8]
    values = floats_near(element, centre, np.array([0, 1, 3, 8])[warp % 4], key)
    edges, choice = edges_of(element), noise("choice", key)
    values = np.where((warp // 8 == 3) & (choice % 4 != 0), 0, values)
    return np.where((warp // 8 == 4) & (choice % 64 == 0), edges[(choice >> 8) % len(edges)], values)


@functools.cache
def operand(type_name, position, is_tame):
    """One 64-bit word for each thread."""
    element, count = parts_of(type_name)
    bits = bits_of(element)
    words = np.zeros(THREADS, np.uint64)
    for part in range(count):
        key = (element, position, part)
        values = tame(element, key) if is_tame else mixed(element, position + 2 * part, key)
        words |= (values & (1 << bits) - 1) << bits * part
    return words


def as_numbers(element, bits):
    exponent, mantissa = FLOATS[element]
    if element == "f64":
        return bits.view(np.float64)
    if exponent == 8:
        return (bits << 23 - mantissa).astype(np.uint32).view(np.float32).astype(np.float64)
    return bits.astype(np.uint16).view(np.float16).astype(np.float64)


def is_nan(element, bits):
    exponent, mantissa = FLOATS[element]
    magnitude = bits & (1 << exponent + mantissa) - 1
    return magnitude == 0x7F if element == "e4m3" else magnitude > ((1 << exponent) - 1 << mantissa)
