// Bit fields and little-endian memory. The library's inline encoders need them too, so they live among its headers.
#pragma once

#include "tenon/detail/bits.h"
