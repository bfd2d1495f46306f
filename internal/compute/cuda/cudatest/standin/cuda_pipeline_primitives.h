// Stands in for CUDA's header of that name.
#pragma once

#include "standin.h"

inline void __pipeline_memcpy_async(void* to, const void* from, size_t bytes) {
  standin::require(bytes == 16, "only copies of 16 bytes are known here");
  standin::copyLater(to, from);
}
inline void __pipeline_commit() { standin::commitCopies(); }
inline void __pipeline_wait_prior(size_t groups) { standin::awaitCopies(groups); }
