// What a pool does to its vectors, weight by weight, with the host's results to the bit.
#pragma once

#include "noise.cuh"

enum OperationKind : int { Initialise, Copy, Perturb, Blend, Draw, Mirror };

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

// What all pools of one network have in common.
struct Layout {
  const Fill* fills;
  int dim, stride;  // the stride is a multiple of 4, and the rest of it stays zero
  Quantile quantile;
  int unused;
};

// changed is weight i of an operation's slot, given that of its source.
DEVICE float changed(const Layout& layout, const float* vectors, const Operation& op, uint32_t i, float weight) {
  if (i >= uint32_t(layout.dim)) return 0;
  const float* other = vectors + size_t(op.other) * layout.stride;
  float scale = op.radius;
  if (op.kind == Initialise) {
    const Fill* fill = layout.fills;
    while (i >= fill->end) fill++;
    weight = fill->mean;
    scale = fill->deviation;
  } else if (op.kind == Draw || op.kind == Mirror) {
    scale = op.kind == Draw ? other[i] : -other[i];
  } else if (op.kind == Copy || ((bits(op.selection, i) >> 2) >= op.threshold && i != op.forced)) {
    return weight;
  } else if (op.kind == Blend) {
    return other[i];
  }
  return addProduct(weight, scale, normal(layout.quantile, op.gaussian, i));
}

// applyFour carries an operation out on the four weights from i on.
DEVICE void applyFour(const Layout& layout, float* vectors, const Operation& op, uint32_t i) {
  if (i >= uint32_t(layout.stride)) return;
  float4 v{0, 0, 0, 0};
  if (op.kind != Initialise) v = *reinterpret_cast<const float4*>(vectors + size_t(op.source) * layout.stride + i);
  *reinterpret_cast<float4*>(vectors + size_t(op.slot) * layout.stride + i) =
      float4{changed(layout, vectors, op, i, v.x), changed(layout, vectors, op, i + 1, v.y),
             changed(layout, vectors, op, i + 2, v.z), changed(layout, vectors, op, i + 3, v.w)};
}

// canberraTerm is |x - y| / (|x| + |y|), or 0 where that is not a number.
DEVICE double canberraTerm(float x, float y) {
  if (x == y) return 0;  // most are, and dividing zero is slow
  const float term = fabsf(x - y) / (fabsf(x) + fabsf(y));
  return term > 0 ? term : 0;
}
