// The noise of noise.go, to the bit: the _rn functions round as Go does and are never fused.
#pragma once

#include "tile.cuh"

struct Stream {
  uint32_t offset, mask;
};

// The polynomials that turn uniform bits into a Gaussian value.
struct Quantile {
  float minusLog2[6], ratio[7];
};

DEVICE uint32_t bits(Stream s, uint32_t i) {
  uint32_t x = i * 0x9e3779b9u + s.offset;
  x = (x ^ (x >> 16)) * 0x21f0aaadu;
  x = (x ^ (x >> 15) ^ s.mask) * 0x735a2d97u;
  return x ^ (x >> 15);
}

// addProduct is sum + a * b with two roundings.
DEVICE float addProduct(float sum, float a, float b) { return __fadd_rn(sum, __fmul_rn(a, b)); }

template <int N>
DEVICE float horner(const float (&coefficients)[N], float x) {
  float sum = coefficients[0];
#pragma unroll
  for (int i = 1; i < N; i++) sum = addProduct(coefficients[i], sum, x);
  return sum;
}

DEVICE float normal(const Quantile& quantile, Stream s, uint32_t i) {
  const float x = __fmul_rn(float((int32_t(bits(s, i)) >> 7) | 1), 0x1p-24f);
  const uint32_t y = __float_as_uint(__fmul_rn(1 - x, 1 + x));
  const float mantissa = __uint_as_float((y & 0x007fffff) | 0x3f800000) - 1;
  const float w = __fadd_rn(float(128 - int32_t(y >> 23)), horner(quantile.minusLog2, mantissa));
  return __fmul_rn(x, horner(quantile.ratio, __fsqrt_rn(w)));
}
