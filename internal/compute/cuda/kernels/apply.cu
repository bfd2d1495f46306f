// The operations that fill a pool's slots. A thread makes 4 weights.
#include "vectors.cuh"

constexpr int MaxOperations = 64;

struct Operations {
  float* vectors;
  Layout layout;
  int count, unused;
  Operation operations[MaxOperations];
};

KERNEL(apply, Operations) {
  // Operations change fastest, so an anchor's weights are still cached for its next probe.
  unsigned run = blockIdx.x;
  const Operation& op = p.operations[take(run, p.count)];
  applyFour(p.layout, p.vectors, op, (run * Threads + threadIdx.x) * 4);
}
