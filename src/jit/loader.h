// Places an Object's sections in fresh pages, relocates them, and only then makes the code executable.
//
// The pages are in three runs: code with the stubs that reach far symbols, constants, and variables.
#pragma once

#include "object/relocation.h"
#include "tenon/jit.h"

#include <optional>

namespace tenon::jit {

/// Pages that are unmapped with this object.
class Pages {
public:
    Pages() = default;
    /// With `near`, they lie within a gigabyte of that address, if there is room.
    Pages(size_t size, std::optional<uint64_t> near);
    Pages(Pages&& other) noexcept { *this = std::move(other); }
    Pages& operator=(Pages&& other) noexcept;
    ~Pages();

    uint8_t* data() const { return memory_.data(); }
    void protect(size_t start, size_t end, int protection);

private:
    std::span<uint8_t> memory_;
};

struct Image {
    Pages pages;
    /// By the Object's indexes. 0 for what is not loaded.
    std::vector<uint64_t> section_addresses, symbol_addresses;
};

/// Throws an Error.
Image load(const Object& object, const JitOptions& options);

} // namespace tenon::jit
