// Calls to machine code, whether a block made it or the C library has it.
#pragma once

#include "basic/runner/runner.h"

namespace tenon::basic {

class Interpreter;

class MachineCode {
public:
    explicit MachineCode(Interpreter& interpreter) : in_(interpreter) {}

    /// What the variables in a SYS say about the routine.
    struct Hints {
        /// For each argument: it is a variable such as `x#`.
        std::vector<bool> are_reals = {};
        /// `real`, `quad` and `c_string` are taken at their word.
        Cell result = Cell::word;
    };

    /// CALL and USR. The routine is an address or a name. With no arguments, they are `A%` to `H%`.
    Datum call(Datum routine, std::span<const Datum> arguments);
    /// SYS. A string result lives in `result`.
    Datum call_native(Datum routine, std::span<const Datum> arguments, const Hints& hints, Storage& result);

    /// False too if the target has no C library.
    bool library_has(Target target, const std::string& name);
    /// The address of a few instructions near the cursor that jump to the named routine.
    int64_t stub_for(Target target, const std::string& name, bool is_thumb);
    /// What an executable needs for its code to use the stubs.
    std::vector<Segment> stub_segments(Target target) const;
    const Imports& imports(Target target) { return runner_for(target).imports; }
    int64_t slot_for(Target target, const std::string& name);

    void reset();

    /// The program has a SYS. Processes then start with the C library, and so need not start again for it.
    bool expects_library = false;

private:
    Runner& runner_for(Target target);
    bool has_library(Target target);
    Target native_target();
    int64_t require(Target target, const std::string& name);
    /// Strings become the addresses of copies, which live as long as `copies`.
    std::vector<Datum> as_numbers(std::span<const Datum> arguments, std::vector<std::shared_ptr<Array>>& copies);
    Datum run(Target target, const Runner::Call& call);
    std::string read_c_string(Target target, int64_t address);

    Interpreter& in_;
    std::map<Target, Runner> runners_;
    std::set<Target> without_library_;
    int64_t next_slot_ = runner_map::slots;
    /// By slot, and whether they are Thumb code.
    std::multimap<std::pair<int64_t, bool>, int64_t> stubs_;
    struct StubArea {
        Area* area;
        /// The cursor that it was made for.
        int64_t wanted_at;
        int64_t size = 0;
    };
    /// By their start.
    std::map<int64_t, StubArea> stub_areas_;
};

} // namespace tenon::basic
