// Stands in for CUDA's header of that name, and for what nvcc has built in.
#pragma once

#include <algorithm>
#include <cstring>

#ifdef __F16C__
#include <immintrin.h>
#endif

#include "standin.h"

#define __device__
#define __shared__
#define __forceinline__ inline
#define __align__(bytes)
// "extern Tile sharedTiles[]" then declares a function that returns the block's array.
#define sharedTiles (*sharedArray())

#define KERNEL_OF(threads, blocks, name, Parameters)                                       \
  static_assert(sizeof(Parameters) <= 4096, "CUDA 12.0 takes no larger parameters");       \
  static void name(const Parameters& p);                                                   \
  static const bool name##Added = standin::addKernel(                                      \
      {#name, __CUDA_ARCH__, threads, sizeof(Parameters),                                  \
       [](const void* parameter) { name(*static_cast<const Parameters*>(parameter)); }}); \
  static void name(const Parameters& p)

using std::max;
using std::min;

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct Tile;
inline Tile (*sharedArray())[] { return reinterpret_cast<Tile(*)[]>(standin::shared); }

template <typename To, typename From>
To sameBits(From from) {
  To to{};
  memcpy(&to, &from, min(sizeof to, sizeof from));
  return to;
}

template <typename T>
T __ldg(const T* address) { return *address; }

inline unsigned __float_as_uint(float x) { return sameBits<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return sameBits<float>(x); }

// g++ fuses other arithmetic, as nvcc does.
inline float rounded(volatile float x) { return x; }
inline float __fadd_rn(float a, float b) { return rounded(rounded(a) + rounded(b)); }
inline float __fmul_rn(float a, float b) { return rounded(a * b); }
inline float __fsqrt_rn(float x) { return __builtin_sqrtf(x); }

using __half = _Float16;

struct alignas(4) __half2 {
  __half x, y;
};

inline __half2 __floats2half2_rn(float a, float b) { return {__half(a), __half(b)}; }
inline float __low2float(__half2 pair) { return pair.x; }
inline float __high2float(__half2 pair) { return pair.y; }
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) {
  return __floats2half2_rn(float(a.x) * float(b.x) + float(c.x), float(a.y) * float(b.y) + float(c.y));
}

inline void __syncthreads() { standin::syncBlock(); }
inline void __syncwarp() { standin::syncWarp(); }

template <typename T>
T __shfl_sync(unsigned mask, T value, unsigned lane) {
  standin::require(mask == 0xffffffff, "only whole warps can shuffle here");
  static T posted[2][32];
  const unsigned turn = standin::nextTurn();
  posted[turn][threadIdx.x % 32] = value;
  standin::syncWarp();
  return posted[turn][lane % 32];
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, unsigned gap) {
  return __shfl_sync(mask, value, threadIdx.x ^ gap);
}

using Eight = float __attribute__((vector_size(32)));

inline Eight eightFloats(const __half* h) {
#ifdef __F16C__
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(h)));
#else
  return Eight{h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7]};
#endif
}

inline float dot16(const __half* a, const __half* b) {
  const Eight p = eightFloats(a) * eightFloats(b) + eightFloats(a + 8) * eightFloats(b + 8);
  const float sum = ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
  return standin::faulty ? -sum : sum;
}

// PTX's mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32, with the lanes' shares that its manual gives.
inline void mma16x8x16(float4& sum, const uint4& a, unsigned b0, unsigned b1) {
  static __half rows[2][16][16], columns[2][8][16];
  const unsigned turn = standin::nextTurn(), group = threadIdx.x % 32 / 4, k = threadIdx.x % 4 * 2;
  const auto A = rows[turn], B = columns[turn];
  memcpy(&A[group][k], &a.x, 4);
  memcpy(&A[group + 8][k], &a.y, 4);
  memcpy(&A[group][k + 8], &a.z, 4);
  memcpy(&A[group + 8][k + 8], &a.w, 4);
  memcpy(&B[group][k], &b0, 4);
  memcpy(&B[group][k + 8], &b1, 4);
  standin::leaveTrail(0);
  standin::syncWarp();
  sum.x += dot16(A[group], B[k]);
  sum.y += dot16(A[group], B[k + 1]);
  sum.z += dot16(A[group + 8], B[k]);
  sum.w += dot16(A[group + 8], B[k + 1]);
}
