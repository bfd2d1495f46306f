// Decoders: dense networks that see one input, in many runs' pools at once.
//
// One input leaves tensor cores nothing to gain, so all is in FP32, and every sum has the
// order of the CPU engine's AVX2 kernels. A run then takes the same steps on both.
#include "activation.cuh"
#include "vectors.cuh"

constexpr int HostLanes = 8;
constexpr int HostChunk = 1 << 14;  // the weights whose distance the host sums in one go

// A Sequence is one pool's operations. Round r has those from bounds[r] to bounds[r + 1].
struct Sequence {
  float* vectors;
  int firstRound, endRound;
};

struct Sequences {
  const Sequence* sequences;
  const int* bounds;
  const Operation* operations;
  Layout layout;
  int count, unused;
};

// An operation touches only the same weight of other slots, so a block takes 128 weights of
// a pool through all its rounds. The warps share out each round's operations.
KERNEL(applySequences, Sequences) {
  unsigned run = blockIdx.x;
  const Sequence sequence = p.sequences[take(run, p.count)];
  const uint32_t i = (run * Lanes + laneOfThread()) * 4;
  for (int round = sequence.firstRound; round < sequence.endRound; round++) {
    for (int k = p.bounds[round] + threadIdx.x / Lanes; k < p.bounds[round + 1]; k += Warps) {
      const Operation op = p.operations[k];
      applyFour(p.layout, sequence.vectors, op, i);
    }
    __syncthreads();
  }
}

struct Pair {
  const float *first, *second;
};

struct Affine {
  const Pair* networks;  // each one's weights and input
  const float* inputs;   // [network][column], or null in the first layer
  float* outputs;        // [network][row]
  int weightsAt, biasesAt, slopeAt;
  int rows, columns, count;
};

// A thread makes one output.
KERNEL(affine, Affine) {
  const size_t index = size_t(blockIdx.x) * Threads + threadIdx.x, network = index / p.rows, row = index % p.rows;
  if (network >= size_t(p.count)) return;
  const float* vector = p.networks[network].first;
  const float* x = p.inputs ? p.inputs + network * p.columns : p.networks[network].second;
  const float* weights = vector + p.weightsAt + row * p.columns;
  const int whole = p.columns / HostLanes * HostLanes;
  float s[HostLanes];
#pragma unroll
  for (int l = 0; l < HostLanes; l++) s[l] = whole + l < p.columns ? __fmul_rn(weights[whole + l], x[whole + l]) : 0;
#pragma unroll 2
  for (int k = 0; k < whole; k += HostLanes) {
#pragma unroll
    for (int l = 0; l < HostLanes; l++) s[l] = fmaf(weights[k + l], x[k + l], s[l]);
  }
  const float sum = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  p.outputs[index] = activate(sum + vector[p.biasesAt + row], slopeAt(vector, p.slopeAt));
}

struct PairDistances {
  const Pair* pairs;
  double* parts;  // [pair][chunk]
  int dim, chunks, count, unused;
};

// Eight threads sum one chunk of one pair, each as a lane of the host does.
KERNEL(pairDistances, PairDistances) {
  const unsigned part = blockIdx.x * (Threads / HostLanes) + threadIdx.x / HostLanes, lane = threadIdx.x % HostLanes;
  unsigned pair = part;
  const int first = take(pair, p.chunks) * HostChunk, end = min(p.dim, first + HostChunk);
  const bool wanted = pair < unsigned(p.count);
  double value = 0;
  if (wanted) {
    const Pair vectors = p.pairs[pair];
#pragma unroll 8
    for (int i = first + lane; i < end; i += HostLanes) {
      value += canberraTerm(__ldg(vectors.first + i), __ldg(vectors.second + i));
    }
  }
  double total = 0;
#pragma unroll
  for (int l = 0; l < HostLanes; l++) total += __shfl_sync(AllLanes, value, laneOfThread() - lane + l);
  if (wanted && lane == 0) p.parts[part] = total;
}
