// The parts of the linker plugin interface that gcc's and LLVM's plugins use, as they lie in memory.
#pragma once

#include <cstdint>
#include <sys/types.h>

namespace tenon::plugin {

enum class Status : int { ok, no_symbols, bad_handle, error };

struct File {
    const char* path;
    int descriptor;
    off_t offset, size;
    void* handle;
};

struct Symbol {
    const char *name, *version;
    /// The first form of `add_symbols` has only `kind`, as an `int`.
    uint8_t kind, type, section_kind, unused;
    int visibility;
    uint64_t size;
    const char* group;
    int resolution;
};

using ClaimHook = Status (*)(const File* file, int* is_claimed);
using Hook = Status (*)();

enum class Tag : int {
    end = 0,
    interface_version = 1,
    output_kind = 3,
    option = 4,
    register_claim_hook = 5,
    register_compile_hook = 6,
    register_cleanup_hook = 7,
    add_symbols = 8,
    get_symbols = 9,
    add_object = 10,
    message = 11,
    open_file = 12,
    close_file = 13,
    add_library = 14,
    output_name = 15,
    add_folder = 16,
    gnu_ld_version = 17,
    get_view = 18,
    get_symbols_v2 = 25,
    get_symbols_v3 = 28,
    get_wrapped_names = 32,
    add_symbols_v2 = 33,
};

/// A number, a string or a function that the linker offers.
struct Offer {
    Offer(Tag tag, int number) : tag(tag), value(number) {}
    template <typename T>
    Offer(Tag tag, T* pointer) : tag(tag), value(reinterpret_cast<intptr_t>(pointer)) {}

    Tag tag;
    intptr_t value;
};

/// The plugin's function `onload`. The last offer has the tag `end`.
using Start = Status (*)(Offer* offers);

} // namespace tenon::plugin
