// A convolution or dense layer on tensor cores, with its bias, activations, 2 x 2
// pooling and, in the last layer, the loss.
//
// Since a tile is one pixel of 16 examples, this is a direct convolution whose
// scalars are tiles. A block of threads takes a patch of pixels and some columns (a
// column is 16 outputs of one slot), and each warp a quad of 4 pixels by 1, 2 or 4
// columns. A round brings the tiles for a stretch of one kernel row into shared
// memory, where neighbouring pixels reuse them. Every sum runs over (kernel row,
// block, kernel column) in that order, so the shape of the blocks changes no result.
//
// A dense layer is a 1 x n kernel on a picture that has a row for each group, and so is a signal's convolution.
//
// Only the General kernels have strides, curves and unequal paddings, so that other layers pay nothing for them.
#include <cuda_pipeline_primitives.h>

#include "sink.cuh"

constexpr int Team = 8;
constexpr int Buffers = 3;  // one is multiplied while two are in flight

// A rectangle of tiles in a buffer. Tile t is in row t * reciprocal >> 16.
struct Rectangle {
  int tiles, width, reciprocal;
};

// How far apart the windows of neighbouring outputs are. A buffer leaves out the rows between them, and the columns
// that its round does not read, so there they are one row and pitch columns apart.
struct Strides {
  int down, across;
  int pitch, reciprocal;  // x / pitch is x * reciprocal >> 16
};

struct Convolution {
  Sink sink;
  const Tile* input;
  const Tile* weights;   // [column][kernel row][block][kernel column]
  const float* biases;   // [column][256], a sum whose rows are alike
  const Slopes* slopes;  // [column]
  // A family is the columns that share an input: one slot's, or in the first layer all.
  int familyTiles, familyColumns;
  int height, width, blocks;
  int kernelHeight, kernelWidth, padding;
  int outHeight;
  int pooled;  // 1 if a quad yields one pixel
  int square;  // 1 if a quad is 2 x 2, 0 if it is 4 x 1
  int patchHeight, patchWidth, blockColumns;
  int patchesDown, patchesAcross, columnRuns;
  int steps, rounds;  // kernel columns in a round; rounds in all
  Rectangle inputTiles, weightTiles;
  int bufferedTiles;  // in shared memory; after them come 256 floats of scratch for each warp
  Place places[Warps];
  // Only the General kernels read the rest.
  Strides strides;
  int paddingHeight;
  Curve curve;
};

// A block's share of the output.
struct Patch {
  int group, top, left, column;
};

// The next round to fetch.
struct Cursor {
  int round, buffer, kernelRow, block, kernelColumn;
};

// fetchRectangle starts to copy tiles from (top, left) of a picture, and zeros for what
// is outside it. A team of 8 threads takes a tile, so an address serves four copies.
template <bool Strided>
DEVICE void fetchRectangle(Tile* buffer, const Rectangle& r, const Tile* picture, int stride, int height, int width,
                           int top, int left, Strides strides = {}) {
  const int member = threadIdx.x % Team;
#pragma unroll 1
  for (int t = threadIdx.x / Team; t < r.tiles; t += blockDim.x / Team) {
    const int row = t * r.reciprocal >> 16;
    int y = top + row, x = left + t - row * r.width;
    if constexpr (Strided) {
      const int gaps = (x - left) * strides.reciprocal >> 16;
      y = top + row * strides.down;
      x += gaps * (strides.across - strides.pitch);
    }
    Chunk* to = buffer[t].chunks + member;
    if (unsigned(y) < unsigned(height) && unsigned(x) < unsigned(width)) {
      const Chunk* from = picture[y * stride + x].chunks + member;
#pragma unroll
      for (int i = 0; i < Lanes; i += Team) __pipeline_memcpy_async(to + i, from + i, sizeof(Chunk));
    } else {
#pragma unroll
      for (int i = 0; i < Lanes; i += Team) to[i] = {0, 0, 0, 0};
    }
  }
}

DEVICE Tile* bufferAt(const Convolution& p, int i) {
  return sharedTiles + i * (p.inputTiles.tiles + p.weightTiles.tiles);
}

// fetch starts the cursor's round. Past the last it commits an empty group, so that waits count evenly.
template <bool General>
DEVICE void fetch(const Convolution& p, const Patch& patch, Cursor& c) {
  if (c.round < p.rounds) {
    const int depth = p.kernelHeight * p.blocks * p.kernelWidth;
    Tile* to = bufferAt(p, c.buffer);
    const Tile* input = p.input + blockIdx.y * p.familyTiles + (patch.group * p.height * p.blocks + c.block) * p.width;
    const int down = General ? p.strides.down : 1, across = General ? p.strides.across : 1;
    fetchRectangle<General>(to, p.inputTiles, input, p.blocks * p.width, p.height, p.width,
                            patch.top * down + c.kernelRow - (General ? p.paddingHeight : p.padding),
                            patch.left * across + c.kernelColumn - p.padding, p.strides);
    const Tile* weights =
        p.weights + blockIdx.y * p.familyColumns * depth + (c.kernelRow * p.blocks + c.block) * p.kernelWidth;
    fetchRectangle<false>(to + p.inputTiles.tiles, p.weightTiles, weights, depth, p.familyColumns, p.kernelWidth,
                          patch.column, c.kernelColumn);
    c.round++;
    if (++c.buffer == Buffers) c.buffer = 0;
    if ((c.kernelColumn += p.steps) >= p.kernelWidth) {
      c.kernelColumn = 0;
      if (++c.block == p.blocks) c.block = 0, c.kernelRow++;
    }
  }
  __pipeline_commit();
  __syncwarp();  // teams may have parted, and tensor cores need the whole warp
}

// multiply adds one buffer's products to a warp's sums.
template <int Columns, bool General>
DEVICE void multiply(const Convolution& p, const Place& place, const Tile* tiles, int steps,
                     Sum (&sums)[Columns][Quad]) {
  const int pitch = General ? p.strides.pitch : 1;
#pragma unroll 1
  for (int step = 0; step < steps; step++, tiles++) {
    Pixels pixels[Quad];
#pragma unroll
    for (int i = 0; i < Quad; i++) {
      const int row = place.y + (i >> p.square);
      load(pixels[i], tiles[row * p.inputTiles.width + place.x * pitch + (i & p.square) * pitch]);
    }
#pragma unroll
    for (int j = 0; j < Columns; j++) {
      Weights weights;
      load(weights, tiles[p.inputTiles.tiles + (place.column + j) * p.steps]);
#pragma unroll
      for (int i = 0; i < Quad; i++) multiplyAdd(sums[j][i], pixels[i], weights);
    }
  }
}

// finish activates and pools one column of the quad at (top, left), and sends it to the sink.
template <bool General>
DEVICE void finish(const Convolution& p, const Sum (&sums)[Quad], Slopes slopes, int group, int top, int left,
                   unsigned column, float* scratch) {
  const int block = take(column, p.sink.blocks), slot = column;
  Values quad[Quad];
#pragma unroll
  for (int i = 0; i < Quad; i++) quad[i] = toValues(sums[i], scratch);
  if (p.pooled) {
    quad[0] = poolQuad(quad, NoBias{}, slopes);
  } else if (slopes.before != 1) {
#pragma unroll
    for (Values& values : quad) values = activate(values, slopes.before);
  }
#pragma unroll 1
  for (int i = 0; i < (p.pooled ? 1 : Quad); i++) {
    const int y = (top >> p.pooled) + (i >> p.square), x = (left >> p.pooled) + (i & p.square);
    if (y < p.outHeight && x < p.sink.width) {
      const int line = group * p.outHeight + y;
      if constexpr (General) quad[0] = squash(quad[0], p.curve);
      if (p.sink.kind == ToLosses) {
        emitLosses(p.sink, slot, line, quad[0], scratch);
      } else {
        emit(p.sink, slot, line, block, x, quad[0]);
      }
    }
    quad[0] = quad[1], quad[1] = quad[2], quad[2] = quad[3];  // registers cannot be indexed by i
  }
}

template <int Columns, bool General>
DEVICE void convolve(const Convolution& p) {
  // The shuffle tells the compiler that a warp's lanes agree on all that follows from this.
  const int warp = __shfl_sync(AllLanes, threadIdx.x / Lanes, 0);
  const Place place = p.places[warp];
  unsigned index = blockIdx.x;
  Patch patch;
  patch.column = take(index, p.columnRuns) * p.blockColumns;
  patch.left = take(index, p.patchesAcross) * p.patchWidth;
  patch.top = take(index, p.patchesDown) * p.patchHeight;
  patch.group = index;

  Cursor cursor{};
#pragma unroll 1
  for (int i = 1; i < Buffers; i++) fetch<General>(p, patch, cursor);

  const int columns = p.familyColumns - patch.column - place.column;  // may be fewer than Columns, or none
  const int column = (blockIdx.y + 1) * p.familyColumns - columns;
  Sum sums[Columns][Quad];
  Slopes slopes[Columns];  // loaded now, so that the products hide the wait
#pragma unroll
  for (int j = 0; j < Columns; j++) {
    const size_t source = j < columns ? column + j : 0;
    slopes[j] = p.slopes[source];
    load(sums[j][0], p.biases + source * Side * Side);
#pragma unroll
    for (int i = 1; i < Quad; i++) sums[j][i] = sums[j][0];
  }

#pragma unroll 1
  for (int round = 0, buffer = 0, kernelColumn = 0; round < p.rounds; round++) {
    __pipeline_wait_prior(Buffers - 2);
    __syncthreads();  // this round has arrived, and the last round's buffer is free
    // Warps w and w + 4 share a tensor core: one multiplies while the other fetches.
    if (warp < Warps / 2) fetch<General>(p, patch, cursor);
    multiply<Columns, General>(p, place, bufferAt(p, buffer), min(p.steps, p.kernelWidth - kernelColumn), sums);
    if (warp >= Warps / 2) fetch<General>(p, patch, cursor);
    if (++buffer == Buffers) buffer = 0;
    if ((kernelColumn += p.steps) >= p.kernelWidth) kernelColumn = 0;
  }

  float* scratch = reinterpret_cast<float*>(sharedTiles + p.bufferedTiles) + warp * Side * Side;
#pragma unroll
  for (int j = 0; j < Columns; j++) {
    if (j < columns) {
      finish<General>(p, sums[j], slopes[j], patch.group, patch.top + place.y, patch.left + place.x, column + j,
                      scratch);
    }
  }
}

KERNEL(convolve1, Convolution) { convolve<1, false>(p); }
KERNEL(convolve2, Convolution) { convolve<2, false>(p); }
KERNEL(convolve4, Convolution) { convolve<4, false>(p); }
KERNEL(general1, Convolution) { convolve<1, true>(p); }
KERNEL(general2, Convolution) { convolve<2, true>(p); }
KERNEL(general4, Convolution) { convolve<4, true>(p); }
