// Initialise, copy, perturb and blend, with the noise of noise.go to the bit: the
// _rn functions round as Go does and are never fused. A thread makes 4 weights.
#include "tile.cuh"

constexpr int MaxOperations = 64;

enum OperationKind : int { Initialise, Copy, Perturb, Blend };

struct Stream {
  uint32_t offset, mask;
};

struct Operation {
  OperationKind kind;
  int slot, source, other;
  float radius;
  Stream gaussian, selection;
  uint32_t threshold, forced;
};

// The distribution of fresh weights, from the previous fill's end to this one's.
struct Fill {
  uint32_t end;
  float mean, deviation;
};

struct Operations {
  float* vectors;
  const Fill* fills;
  int dim, stride;  // the stride is a multiple of 4, and the rest of it stays zero
  float minusLog2[6], quantileRatio[7];
  int count;
  Operation operations[MaxOperations];
};

DEVICE uint32_t bits(Stream s, uint32_t i) {
  uint32_t x = i * 0x9e3779b9u + s.offset;
  x = (x ^ (x >> 16)) * 0x21f0aaadu;
  x = (x ^ (x >> 15) ^ s.mask) * 0x735a2d97u;
  return x ^ (x >> 15);
}

template <int N>
DEVICE float horner(const float (&coefficients)[N], float x) {
  float sum = coefficients[0];
#pragma unroll
  for (int i = 1; i < N; i++) sum = __fadd_rn(__fmul_rn(sum, x), coefficients[i]);
  return sum;
}

DEVICE float normal(const Operations& p, Stream s, uint32_t i) {
  const float x = __fmul_rn(float((int32_t(bits(s, i)) >> 7) | 1), 0x1p-24f);
  const uint32_t y = __float_as_uint(__fmul_rn(1 - x, 1 + x));
  const float mantissa = __uint_as_float((y & 0x007fffff) | 0x3f800000) - 1;
  const float w = __fadd_rn(float(128 - int32_t(y >> 23)), horner(p.minusLog2, mantissa));
  return __fmul_rn(x, horner(p.quantileRatio, __fsqrt_rn(w)));
}

DEVICE float change(const Operations& p, const Operation& op, uint32_t i, float weight) {
  if (i >= uint32_t(p.dim)) return 0;
  float scale = op.radius;
  if (op.kind == Initialise) {
    const Fill* fill = p.fills;
    while (i >= fill->end) fill++;
    weight = fill->mean, scale = fill->deviation;
  } else if (op.kind == Copy || ((bits(op.selection, i) >> 2) >= op.threshold && i != op.forced)) {
    return weight;
  } else if (op.kind == Blend) {
    return p.vectors[size_t(op.other) * p.stride + i];
  }
  return __fadd_rn(weight, __fmul_rn(scale, normal(p, op.gaussian, i)));
}

KERNEL(apply, Operations) {
  // Operations change fastest, so an anchor's weights are still cached for its next probe.
  unsigned run = blockIdx.x;
  const Operation& op = p.operations[take(run, p.count)];
  const uint32_t i = (run * Threads + threadIdx.x) * 4;
  if (i >= uint32_t(p.stride)) return;
  float4 v{0, 0, 0, 0};
  if (op.kind != Initialise) v = *reinterpret_cast<const float4*>(p.vectors + size_t(op.source) * p.stride + i);
  *reinterpret_cast<float4*>(p.vectors + size_t(op.slot) * p.stride + i) =
      float4{change(p, op, i, v.x), change(p, op, i + 1, v.y), change(p, op, i + 2, v.z), change(p, op, i + 3, v.w)};
}
