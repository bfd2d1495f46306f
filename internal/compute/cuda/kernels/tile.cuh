// What all kernels share. Each kernel takes one struct, which parameters.go mirrors.
//
// A tile is a 16 x 16 matrix of FP16 values, the operand of a tensor core. An
// activation tile holds 16 examples (a group) by 16 channels (a block) of one pixel,
// and a layer's tiles lie in the order [slot][group][y][block][x]. A weight tile
// holds 16 outputs by 16 inputs. Each lane of a warp moves one chunk of a tile, 8
// values in 16 bytes; tensor.cuh says which.
#pragma once

#include <cuda_fp16.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define DEVICE static __device__ __forceinline__
// A kernel's blocks have at most so many threads, and few enough registers that so many share a multiprocessor.
#ifdef __CUDACC__
#define KERNEL_OF(threads, blocks, name, Parameters) \
  extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Parameters p)
#endif
#define KERNEL(name, Parameters) KERNEL_OF(Threads, 1, name, Parameters)

constexpr int Side = 16;
constexpr int Lanes = 32;
constexpr int Warps = 8;  // in a block; a convolution may have fewer
constexpr int Threads = Warps * Lanes;
constexpr int MaxSlots = 256;  // in one launch
constexpr unsigned AllLanes = 0xffffffff;
constexpr int Quad = 4;  // the pixels that a warp computes together: 2 x 2, or in a dense layer 4 x 1

using Chunk = uint4;

struct Tile {
  Chunk chunks[Lanes];
};

// A chunk in FP32.
struct Values {
  float at[8];
};

// Where a warp works within its block.
struct Place {
  int y, x, column;
};

extern __shared__ __align__(128) Tile sharedTiles[];

DEVICE int laneOfThread() { return threadIdx.x % Lanes; }

// take splits the fastest-changing coordinate off an index.
DEVICE int take(unsigned& index, int count) {
  const unsigned quotient = index / count, remainder = index - quotient * count;
  index = quotient;
  return remainder;
}

DEVICE Values join(float4 a, float4 b) { return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}}; }

// narrow rounds to FP16. An overflow becomes NaN (Inf * 0 + Inf), which unlike
// -Inf cannot vanish in a later ReLU or pooling.
DEVICE Chunk narrow(const Values& values) {
  unsigned words[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const __half2 rounded = __floats2half2_rn(values.at[2 * i], values.at[2 * i + 1]);
    const __half2 pair = __hfma2(rounded, __floats2half2_rn(0, 0), rounded);
    memcpy(&words[i], &pair, sizeof pair);
  }
  return {words[0], words[1], words[2], words[3]};
}

DEVICE Values widen(Chunk chunk) {
  const unsigned words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
  Values values;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    __half2 pair;
    memcpy(&pair, &words[i], sizeof pair);
    values.at[2 * i] = __low2float(pair), values.at[2 * i + 1] = __high2float(pair);
  }
  return values;
}
