#pragma once

#include <utility>

namespace tenon {

/// Sets a flag for as long as it lives, also where an error ends that.
class RaisedFlag {
public:
    explicit RaisedFlag(bool& flag, bool value = true) : flag_(flag), before_(std::exchange(flag, value)) {}
    RaisedFlag(const RaisedFlag&) = delete;
    ~RaisedFlag() { flag_ = before_; }

private:
    bool& flag_;
    bool before_;
};

} // namespace tenon
