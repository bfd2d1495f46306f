// Products of tiles on tensor cores, and the order of values in a tile that suits them.
//
//   spot(lane, i)        where value i of a lane's chunk lies in an activation tile or a sum
//   weightSpot(lane, i)  the same in a weight tile
//   load                 reads an operand from a tile, or a sum from a column's biases: 256 floats in chunk order
//   multiplyAdd          sum[example][output] += pixels[example][input] * weights[output][input]
//   toValues             gives each lane its chunk of a sum; scratch is the warp's 256 floats
//
// All lanes of a warp must call the last three together.
#pragma once

#include "tile.cuh"

struct Spot {
  int row, column;
};

#if __CUDA_ARCH__ >= 800

// PTX documents which lane holds what in mma.m16n8k16, and a sum lies like a left
// operand. With tiles in that order a chunk is a lane's registers: it comes from
// shared memory in one load and goes to the next layer in one store.

DEVICE Spot spot(int lane, int i) { return {lane / 4 + i / 2 % 2 * 8, lane % 4 * 2 + i % 2 + i / 4 * 8}; }
DEVICE Spot weightSpot(int lane, int i) { return {lane / 4 + i / 4 * 8, lane % 4 * 2 + i % 2 + i / 2 % 2 * 8}; }

using Pixels = uint4;
using Weights = uint4;

struct Sum {
  float4 low, high;  // outputs 0 to 7 and 8 to 15
};

#ifdef __CUDACC__
DEVICE void mma16x8x16(float4& sum, const uint4& a, unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
#endif

DEVICE void load(uint4& operand, const Tile& tile) { operand = tile.chunks[laneOfThread()]; }

// A LaneBias has the biases of a lane's four outputs. Its chunk holds each of them for two examples.
struct LaneBias {
  float2 low, high;
};

// A column's biases are a sum whose rows are alike, so the chunks of the first four lanes hold them all.
DEVICE LaneBias laneBias(const float* biases) {
  const float2* chunk = reinterpret_cast<const float2*>(biases) + 4 * (threadIdx.x % 4);
  return {__ldg(chunk), __ldg(chunk + 2)};
}

DEVICE void load(Sum& sum, const float* biases) {
  const LaneBias b = laneBias(biases);
  sum = {{b.low.x, b.low.y, b.low.x, b.low.y}, {b.high.x, b.high.y, b.high.x, b.high.y}};
}

DEVICE void multiplyAdd(Sum& sum, const Pixels& pixels, const Weights& weights) {
  mma16x8x16(sum.low, pixels, weights.x, weights.y);
  mma16x8x16(sum.high, pixels, weights.z, weights.w);
}

DEVICE Values toValues(const Sum& sum, float*) { return join(sum.low, sum.high); }

#else

// The V100 has no such instruction. WMMA hides its lanes' shares, so tiles are plain
// rows, and a sum reaches its lanes through shared memory.
#include <mma.h>

namespace wmma = nvcuda::wmma;

DEVICE Spot spot(int lane, int i) { return {lane / 2, lane % 2 * 8 + i}; }
DEVICE Spot weightSpot(int lane, int i) { return spot(lane, i); }

using Pixels = wmma::fragment<wmma::matrix_a, Side, Side, Side, __half, wmma::row_major>;
using Weights = wmma::fragment<wmma::matrix_b, Side, Side, Side, __half, wmma::col_major>;
using Sum = wmma::fragment<wmma::accumulator, Side, Side, Side, float>;

template <typename Operand>
DEVICE void load(Operand& operand, const Tile& tile) {
  wmma::load_matrix_sync(operand, reinterpret_cast<const __half*>(&tile), Side);
}
DEVICE void load(Sum& sum, const float* values) { wmma::load_matrix_sync(sum, values, Side, wmma::mem_row_major); }

DEVICE void multiplyAdd(Sum& sum, const Pixels& pixels, const Weights& weights) {
  wmma::mma_sync(sum, pixels, weights, sum);
}

DEVICE Values toValues(const Sum& sum, float* scratch) {
  __syncwarp();
  wmma::store_matrix_sync(scratch, sum, Side, wmma::mem_row_major);
  __syncwarp();
  const float4* chunk = reinterpret_cast<const float4*>(scratch) + 2 * laneOfThread();
  return join(chunk[0], chunk[1]);
}

#endif
