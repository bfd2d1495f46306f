// Distances, losses and their sums. Every sum is in FP64 and in a fixed order: no atomics.
#include "sink.cuh"
#include "vectors.cuh"

// warpSum adds one value from each lane, and gives all of them the sum.
DEVICE double warpSum(double value) {
#pragma unroll
  for (int gap = Lanes / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(AllLanes, value, gap);
  return value;
}

struct Summation {
  const double* terms;  // [row][term]
  double* sums;         // [row][run]
  int rowTerms, runTerms, runs, count;
};

// A warp sums one run of a row's terms. A row's last run may be shorter.
KERNEL(sum, Summation) {
  const unsigned sum = blockIdx.x * Warps + threadIdx.x / Lanes;
  if (sum >= unsigned(p.count)) return;
  unsigned row = sum;
  const int first = take(row, p.runs) * p.runTerms, end = min(p.rowTerms, first + p.runTerms);
  double value = 0;
  for (int i = first + laneOfThread(); i < end; i += Lanes) value += p.terms[size_t(row) * p.rowTerms + i];
  value = warpSum(value);
  if (laneOfThread() == 0) p.sums[sum] = value;
}

constexpr int DistanceRun = 8192;

struct Squares {
  const float* vector;
  double* parts;  // [run]
  int dim, runs;
};

// A warp sums the squares of one run of weights.
KERNEL(squares, Squares) {
  const int run = blockIdx.x * Warps + threadIdx.x / Lanes;
  if (run >= p.runs) return;
  const int end = min(p.dim, (run + 1) * DistanceRun);
  double value = 0;
  for (int i = run * DistanceRun + laneOfThread(); i < end; i += Lanes) value += double(p.vector[i]) * p.vector[i];
  value = warpSum(value);
  if (laneOfThread() == 0) p.parts[run] = value;
}

struct Distances {
  const float* vectors;
  double* parts;  // [slot][run]
  int stride, runs, from, count;
  int slots[MaxSlots];
};

// A block sums one run of weights for one slot. It takes a double a warp of shared memory.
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
  double* warpSums = reinterpret_cast<double*>(sharedTiles);
  value = warpSum(value);
  if (laneOfThread() == 0) warpSums[threadIdx.x / Lanes] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < Warps; warp++) value += warpSums[warp];
    p.parts[size_t(k) * p.runs + run] = value;
  }
}

struct Scoring {
  Sink sink;             // of kind ToLosses
  const float* outputs;  // [slot][example][output]
};

// The cross-entropy where convolve cannot take it. A thread takes one example.
KERNEL(entropy, Scoring) {
  const int example = blockIdx.x * Threads + threadIdx.x, classes = p.sink.channels * p.sink.height * p.sink.width;
  if (example >= p.sink.examples) return;
  storeLoss<int>(p.sink, blockIdx.y, example, p.outputs + (size_t(blockIdx.y) * p.sink.examples + example) * classes);
}

// A regression's loss: the mean over one example's outputs, which a thread takes. No square overflows in FP64.
KERNEL(squaredError, Scoring) {
  const int example = blockIdx.x * Threads + threadIdx.x, size = p.sink.channels * p.sink.height * p.sink.width;
  if (example >= p.sink.examples) return;
  const float* outputs = p.outputs + (size_t(blockIdx.y) * p.sink.examples + example) * size;
  const float* targets = static_cast<const float*>(p.sink.answers) + size_t(p.sink.numbers[example]) * size;
  double sum = 0;
  for (int i = 0; i < size; i++) {
    const double miss = double(outputs[i]) - targets[i];
    sum += miss * miss;
  }
  static_cast<double*>(p.sink.data)[size_t(blockIdx.y) * p.sink.slotStride + example] = sum / size;
}
