// Runs a loaded object's constructors and destructors, in the order that a linked program would.
#pragma once

#include "jit/loader.h"

namespace tenon::jit {

class Lifetime {
public:
    /// Reads the lists of functions, and runs none yet. Throws an Error.
    Lifetime(const Object& object, const Image& image);
    Lifetime(const Lifetime&) = delete;
    /// If a constructor threw, only the C++ objects that were made are destroyed.
    ~Lifetime();

    void begin();

private:
    std::vector<uintptr_t> constructors_, destructors_;
    void* handle_;
    bool has_begun_ = false;
};

} // namespace tenon::jit
