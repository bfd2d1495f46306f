// Stands in for CUDA's header of that name, for 16 x 16 x 16 products of rows by columns.
//
// A lane holds 4 x 2 cells of a sum, and the operands that this takes, so lanes
// need not meet. No GPU has that layout: a kernel that relies on a GPU's fails here.
#pragma once

#include "cuda_fp16.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

template <typename Use, int M, int N, int K, typename T, typename Layout = void>
struct fragment;

template <>
struct fragment<matrix_a, 16, 16, 16, __half, row_major> {
  __half rows[4][16];
};

template <>
struct fragment<matrix_b, 16, 16, 16, __half, col_major> {
  __half columns[2][16];
};

template <>
struct fragment<accumulator, 16, 16, 16, float> {
  float cells[4][2];
};

using A = fragment<matrix_a, 16, 16, 16, __half, row_major>;
using B = fragment<matrix_b, 16, 16, 16, __half, col_major>;
using C = fragment<accumulator, 16, 16, 16, float>;

inline unsigned firstRow() { return threadIdx.x % 4 * 4; }
inline unsigned firstColumn() { return threadIdx.x % 32 / 4 * 2; }

template <typename T>
T* checked(T* matrix, unsigned pitch) {
  standin::require(standin::aligned(matrix, 32), "a WMMA matrix must be aligned to 256 bits");
  standin::require(pitch >= 16 && pitch * sizeof(T) % 32 == 0, "a WMMA pitch must be a multiple of 32 bytes");
  standin::leaveTrail(reinterpret_cast<uintptr_t>(matrix) + (uint64_t(pitch) << 48));
  return matrix;
}

template <typename T, int Lines, int Length>
void copyLines(T (&to)[Lines][Length], const T* from, unsigned pitch) {
  for (int i = 0; i < Lines; i++) memcpy(to[i], from + i * pitch, sizeof to[i]);
}

inline void load_matrix_sync(A& a, const __half* matrix, unsigned pitch) {
  copyLines(a.rows, checked(matrix, pitch) + firstRow() * pitch, pitch);
}

inline void load_matrix_sync(B& b, const __half* matrix, unsigned pitch) {
  copyLines(b.columns, checked(matrix, pitch) + firstColumn() * pitch, pitch);
}

inline void load_matrix_sync(C& c, const float* matrix, unsigned pitch, layout_t) {
  copyLines(c.cells, checked(matrix, pitch) + firstRow() * pitch + firstColumn(), pitch);
}

inline void store_matrix_sync(float* matrix, const C& c, unsigned pitch, layout_t) {
  float* corner = checked(matrix, pitch) + firstRow() * pitch + firstColumn();
  for (int i = 0; i < 4; i++) memcpy(corner + i * pitch, c.cells[i], sizeof c.cells[i]);
}

inline void mma_sync(C& d, const A& a, const B& b, const C& c) {
  standin::leaveTrail(0);
  for (int i = 0; i < 4; i++) {
    for (int j = 0; j < 2; j++) d.cells[i][j] = c.cells[i][j] + dot16(a.rows[i], b.columns[j]);
  }
}

}  // namespace nvcuda::wmma
