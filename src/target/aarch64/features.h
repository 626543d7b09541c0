// The architecture's versions and extensions, and the names that `-march`, `-mcpu` and `.arch` know them by.
#pragma once

#include "support/error.h"

#include <string>
#include <string_view>

namespace tenon::aarch64 {

using Features = uint64_t;

namespace feature {
// clang-format off
inline constexpr Features
    fp = 1, simd = fp << 1, crc = simd << 1, lse = crc << 1, pan = lse << 1, lor = pan << 1, ras = lor << 1,
    rdma = ras << 1, fp16 = rdma << 1, fp16fml = fp16 << 1, profile = fp16fml << 1, tme = profile << 1,
    compnum = tme << 1, rcpc = compnum << 1, dotprod = rcpc << 1, aes = dotprod << 1, sha2 = aes << 1,
    sha3 = sha2 << 1, sm4 = sha3 << 1, sb = sm4 << 1, predres = sb << 1, rng = predres << 1, ssbs = rng << 1,
    memtag = ssbs << 1, bf16 = memtag << 1, i8mm = bf16 << 1, ls64 = i8mm << 1, flagm = ls64 << 1, pauth = flagm << 1,
    mops = pauth << 1, hbc = mops << 1, cssc = hbc << 1, sve = cssc << 1, f32mm = sve << 1, f64mm = f32mm << 1,
    sve2 = f64mm << 1, sve2_aes = sve2 << 1, sve2_sha3 = sve2_aes << 1, sve2_sm4 = sve2_sha3 << 1,
    sve2_bitperm = sve2_sm4 << 1,
    v8_1 = sve2_bitperm << 1, v8_2 = v8_1 << 1, v8_3 = v8_2 << 1, v8_4 = v8_3 << 1, v8_5 = v8_4 << 1, v8_6 = v8_5 << 1,
    v8_7 = v8_6 << 1, v8_8 = v8_7 << 1, v8_r = v8_8 << 1,
    everything = (v8_r << 1) - 1;
// clang-format on
} // namespace feature

inline constexpr Features default_features = feature::fp | feature::simd;

/// Reads a name with any `+extension` and `+noextension` after it. These throw on a name that is unknown.
Features architecture_features(std::string_view text, Span location);
Features processor_features(std::string_view text, Span location);
/// `names` is one extension or several joined by `+`.
Features with_extensions(Features features, std::string_view names, Span location);

/// The text for `.arch` that selects at least these features, and no more where that can be said.
std::string architecture_text(Features features);

/// The error for `what`, which needs the features in `missing`.
Error missing_feature(Span location, std::string_view what, Features missing);

} // namespace tenon::aarch64
