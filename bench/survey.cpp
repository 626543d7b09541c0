// The other ways to call tenon, each beside what a user would otherwise run.
#include "bench.h"

namespace tenon::bench {
namespace {

struct Errand {
    std::string name, peer;
    /// Gives tenon's command and the peer's.
    std::function<std::pair<Command, Command>()> commands;
};

} // namespace

void survey(Bench& bench) {
    std::string out = scratch_file("out"), as = recent_peer("x86_64-conda-linux-gnu-as");
    auto stb = [] { return compiler_output("x86_64 stb", {"gcc", "-O2", stb_source()}); };
    auto lto_object = [] {
        return cached("lto.o", [](const std::string& path) {
            run({"gcc", "-flto", "-c", empty_program(), "-o", path});
        });
    };
    std::string exits = text_file("exits.S", "#include <sys/syscall.h>\n.globl _start\n_start: mov $SYS_exit, %eax\n"
                                             "xor %edi, %edi\nsyscall\n");
    std::string plain = text_file("exits.s", ".globl _start\n_start: mov $60, %eax\nxor %edi, %edi\nsyscall\n");
    using Pair = std::pair<Command, Command>;
    const Errand errands[] = {
        {"a small .S file", "gcc -c",
         [&] {
             return Pair{{program, "-c", exits, "-o", out}, {"gcc", "-c", exits, "-o", out}};
         }},
        {"stb with a listing", with_version("GNU as", as),
         [&] {
             Command flags = {"-al=" + out + ".lst", stb(), "-o", out};
             return Pair{Command{program, "as"} + flags, Command{as} + flags};
         }},
        {"stb with -S", "llvm-mc 19",
         [&] {
             return Pair{{program, "-S", stb(), "-o", out}, {"llvm-mc-19", stb(), "-o", out}};
         }},
        {"tenon run", "as, ld and running",
         [&] {
             return Pair{{program, "run", plain},
                         {"sh", "-c", R"("$0" "$1" -o "$2.o" && ld "$2.o" -o "$2" && "$2")", as, plain, out}};
         }},
        {"gcc -flto on an empty program", "GNU ld",
         [&] {
             Command link = {"gcc", "-flto", lto_object(), "-o", out};
             return Pair{link + Command{"-B" TENON_BUILD "/prefix/tenon-x86_64"}, link};
         }},
    };
    for (const Errand& errand : errands) {
        if (!bench.wants("other", errand.name))
            continue;
        auto [ours, theirs] = errand.commands();
        std::vector<Cost> costs = race({running(ours), running(theirs)}, 9);
        bench.add({"other", errand.name, errand.peer, costs[0], costs[1]});
    }
}

} // namespace tenon::bench
