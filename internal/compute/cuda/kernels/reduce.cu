// Distances, losses and their sums. Every sum is in FP64 and in a fixed order: no atomics.
#include "sink.cuh"

// storeSum writes the sum of one value from each thread. It takes a double a warp of shared memory.
DEVICE void storeSum(double* to, double value) {
  double* warpSums = reinterpret_cast<double*>(sharedTiles);
#pragma unroll
  for (int gap = Lanes / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(AllLanes, value, gap);
  if (threadIdx.x % Lanes == 0) warpSums[threadIdx.x / Lanes] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < Warps; warp++) value += warpSums[warp];
    *to = value;
  }
}

struct Summation {
  const double* terms;  // [sum][term]
  double* sums;
  size_t count;
};

// A block makes one sum.
KERNEL(sum, Summation) {
  double value = 0;
  for (size_t i = threadIdx.x; i < p.count; i += Threads) value += p.terms[blockIdx.x * p.count + i];
  storeSum(p.sums + blockIdx.x, value);
}

constexpr int DistanceRun = 8192;

struct Distances {
  const float* vectors;
  double* parts;  // [slot][run]
  int stride, runs, from, count;
  int slots[MaxSlots];
};

// canberraTerm is |x - y| / (|x| + |y|), or 0 where that is not a number.
DEVICE double canberraTerm(float x, float y) {
  if (x == y) return 0;  // most are, and dividing zero is slow
  const float term = fabsf(x - y) / (fabsf(x) + fabsf(y));
  return term > 0 ? term : 0;
}

// A block sums one run of weights for one slot.
KERNEL(distance, Distances) {
  unsigned run = blockIdx.x;
  const int k = take(run, p.count), end = min(p.stride, int(run + 1) * DistanceRun);
  const float *from = p.vectors + size_t(p.from) * p.stride, *to = p.vectors + size_t(p.slots[k]) * p.stride;
  double value = 0;
#pragma unroll 1
  for (int i = run * DistanceRun + threadIdx.x * 4; i < end; i += Threads * 4) {
    const float4 x = *reinterpret_cast<const float4*>(from + i), y = *reinterpret_cast<const float4*>(to + i);
    value += canberraTerm(x.x, y.x) + canberraTerm(x.y, y.y) + canberraTerm(x.z, y.z) + canberraTerm(x.w, y.w);
  }
  storeSum(p.parts + size_t(k) * p.runs + run, value);
}

struct Entropies {
  Sink sink;            // of kind ToLosses
  const float* logits;  // [slot][example][class]
};

// The loss where convolve cannot take it. A thread takes one example.
KERNEL(entropy, Entropies) {
  const int example = blockIdx.x * Threads + threadIdx.x, classes = p.sink.channels * p.sink.height * p.sink.width;
  if (example >= p.sink.examples) return;
  storeLoss(p.sink, blockIdx.y, example, p.logits + (size_t(blockIdx.y) * p.sink.examples + example) * classes);
}
