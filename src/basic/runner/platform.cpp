#include "basic/runner/platform.h"

#include "arch/emulator.h"

namespace tenon::basic {
namespace {

const LibraryCode& library_code_of(Target target) {
    const LibraryCode& code = info_of(target).runner.library;
    if (code.stub.empty())
        fault(Fault::unsupported, "There is no C library for {}", target_name(target));
    return code;
}

} // namespace

std::string runner_source(Target target) {
    static_assert(sizeof(Request) == 80 && sizeof(Reply) == 32, "the runners have these sizes written out");
    return fmt::format("STACK = {}; MAILBOX = {}; SOCKET = {}; WORD = {}\n{}", runner_map::stack_top,
                       runner_map::mailbox, runner_map::socket_descriptor, is_64_bit(target) ? 8 : 4,
                       info_of(target).runner.source);
}

std::string caller_source(Target target, int64_t routine, bool windowed, std::optional<int64_t> exit_slot) {
    const RunnerCode& platform = info_of(target).runner;
    std::string ending =
        exit_slot ? fmt::format("{}\n{}", library_code_of(target).pass_result, stub_source(target, *exit_slot))
                  : std::string(platform.exit);
    return fmt::format("ROUTINE = {}; WINDOWED = {:d}\n{}\n{}\n", routine, windowed, platform.caller, ending);
}

std::string stub_source(Target target, int64_t slot, bool is_thumb) {
    return fmt::format("SLOT = {}; WORD = {}\n{}\n{}\n", slot, is_64_bit(target) ? 8 : 4,
                       is_thumb ? ".syntax unified; .thumb" : "", library_code_of(target).stub);
}

std::string library_source(Target target) {
    using namespace runner_map;
    const LibraryCode& code = library_code_of(target);
    return fmt::format("REALS = {}\n{}.org {}\n{}\n.org {}\n{}\n", reals, stub_source(target, dlsym_slot),
                       load_reals - look_up, code.load_reals, store_real - look_up, code.store_real);
}

bool is_windowed(Target target, const uint8_t* code) {
    constexpr uint8_t entry_opcode = 0x36;
    return target == Target::xtensa && *code == entry_opcode;
}

std::vector<std::string> emulator_for(Target target) {
    if (target == host_target)
        return {};
    std::vector<std::string> words = emulator_command(target);
    // With a base, low addresses in the program are not low for the host, which would refuse to map them.
    words.insert(words.end(), {"-B", "0x1000000000"});
    return words;
}

} // namespace tenon::basic
