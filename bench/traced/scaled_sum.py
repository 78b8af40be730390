import triton
import triton.language as tl


@triton.jit
def _scaled_sum(x_ptr, w_ptr, y_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        value = tl.load(x_ptr + columns, mask=columns < n, other=0.0)
        total += tl.load(w_ptr + row) * value * value
    tl.store(y_ptr + row, tl.sum(total))


# kwitness: run
#   in  x: f32[N] contiguous
#   in  w: f32[M] contiguous
#   out y: f32[M] = w * sum(x * x)
def run(x, w):
    y = w.new_empty(len(w))
    _scaled_sum[(len(w),)](x, w, y, len(x), BLOCK=32)
    return y
