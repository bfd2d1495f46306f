// Lays one stage's parameters out as its kernel reads them, with the weights in FP16.
// A block makes 8 tiles of one column.
#include "activation.cuh"
#include "tensor.cuh"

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
  int span;                 // the columns whose tiles alternate: 1, or for hopper.cu those of one product
  int unused;
  int slots[MaxSlots];
};

// coreSpot is weightSpot for hopper.cu, where a tile is four matrices of 8 outputs by 8 inputs, and a chunk one row.
DEVICE Spot coreSpot(int chunk, int i) { return {chunk / 16 * 8 + chunk % 8, chunk / 8 % 2 * 8 + i}; }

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
    const Spot s = p.span > 1 ? coreSpot(chunk, i) : weightSpot(chunk, i);
    const int unit = block * Side + s.row, place = p.order[tile * Side + s.column];
    values.at[i] = place >= 0 && unit < p.units ? vector[p.weightsAt + unit * p.fanIn + place] : 0;
  }
  p.weights[(size_t(column / p.span) * p.depth + tile) * p.span + column % p.span].chunks[chunk] = narrow(values);
}
