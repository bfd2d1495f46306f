// Activations and max-pooling, on a lane's chunk.
#pragma once

#include "tile.cuh"

// The slopes, below zero, of the activations around a pooling: 1 for none, 0 for ReLU.
struct alignas(8) Slopes {
  float before, after;
};

// In place of a slope's position in the vector.
constexpr int NoActivation = -1;
constexpr int Rectifier = -2;

DEVICE float slopeAt(const float* vector, int position) {
  return position == NoActivation ? 1 : position == Rectifier ? 0 : vector[position];
}

DEVICE float activate(float x, float slope) { return x < 0 ? x * slope : x; }

DEVICE Values activate(Values values, float slope) {
#pragma unroll
  for (float& x : values.at) x = activate(x, slope);
  return values;
}

// A Curve is a smooth activation. Both kinds keep the order of values, so a stage applies its own last, after pooling.
enum Curve : int { NoCurve, Tanh, Sigmoid };

// squash applies a curve. The sigmoid is (1 + tanh(x / 2)) / 2. Inf becomes NaN, so that an overflow cannot vanish.
DEVICE Values squash(Values values, Curve curve) {
  if (curve == NoCurve) return values;
  const float scale = curve == Tanh ? 1 : 0.5f;
#pragma unroll
  for (float& x : values.at) x = scale * tanhf(scale * x + 0 * x) + (1 - scale);
  return values;
}

// larger keeps a NaN, which fmaxf would drop.
DEVICE float larger(float a, float b) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
  float top;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(top) : "f"(a), "f"(b));
  return top;
#else
  return a > b || a != a ? a : b;
#endif
}

DEVICE Values larger(Values a, const Values& b) {
#pragma unroll
  for (int i = 0; i < 8; i++) a.at[i] = larger(a.at[i], b.at[i]);
  return a;
}

// NoBias is the bias of sums that began with theirs.
struct NoBias {};
DEVICE Values operator+(const Values& values, NoBias) { return values; }

// poolQuad adds the bias to 2 x 2 pixels, activates, pools and activates again.
template <typename Bias>
DEVICE Values poolQuad(const Values (&quad)[Quad], Bias bias, Slopes slopes) {
  Values top;
  if (slopes.before >= 0) {
    // Such a slope keeps the order of values, so pooling can come first and leave a quarter of the work.
    top = activate(larger(larger(quad[0], quad[1]), larger(quad[2], quad[3])) + bias, slopes.before);
  } else {
    top = activate(quad[0] + bias, slopes.before);
#pragma unroll
    for (int i = 1; i < Quad; i++) top = larger(top, activate(quad[i] + bias, slopes.before));
  }
  return activate(top, slopes.after);
}
