// Lays one stage's parameters out as convolve reads them, with the weights in FP16.
// A block makes 8 tiles of one column.
#include "tensor.cuh"

// In place of a slope's position in the vector.
constexpr int NoActivation = -1;
constexpr int Rectifier = -2;

struct Packing {
  const float* vectors;
  const int* order;  // for each input of a column's tiles, its place among an output's weights, or -1
  Tile* weights;
  float* biases;
  Slopes* slopes;
  int stride;                              // between vectors
  int weightsAt, biasesAt, before, after;  // positions in a vector
  int units, fanIn;
  int blocks, depth, runs;  // columns in a slot; tiles in a column; blocks of threads for a column
  int slots[MaxSlots];
};

DEVICE float slopeAt(const float* vector, int position) {
  return position == NoActivation ? 1 : position == Rectifier ? 0 : vector[position];
}

KERNEL(pack, Packing) {
  unsigned block = blockIdx.x;
  const int run = take(block, p.runs), column = blockIdx.y * p.blocks + block;
  const float* vector = p.vectors + size_t(p.slots[blockIdx.y]) * p.stride;
  if (run == 0) {
    const int unit = block * Side + spot(threadIdx.x / 8, threadIdx.x % 8).column;
    const float bias = unit < p.units ? vector[p.biasesAt + unit] : 0;
    p.biases[size_t(column) * Side * Side + threadIdx.x] = bias + 0 * bias;  // Inf becomes NaN, as in narrow
    if (threadIdx.x == 0) p.slopes[column] = {slopeAt(vector, p.before), slopeAt(vector, p.after)};
  }

  // Neighbouring threads take neighbouring tiles, whose weights are neighbours in the vector.
  const int tile = run * Warps + threadIdx.x % Warps, chunk = threadIdx.x / Warps;
  if (tile >= p.depth) return;
  Values values;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const Spot s = weightSpot(chunk, i);
    const int unit = block * Side + s.row, place = p.order[tile * Side + s.column];
    values.at[i] = place >= 0 && unit < p.units ? vector[p.weightsAt + unit * p.fanIn + place] : 0;
  }
  p.weights[size_t(column) * p.depth + tile].chunks[chunk] = narrow(values);
}
