// What must hold on every host and with every unwinder. It runs in a folder that has code.o, from the host's file of
// assembly, and compiled.o. It does without GoogleTest and the assembler, so that cross-building it is quick.
#include "jit/heap/host_code.h"
#include "tenon/jit.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <elf.h>
#include <fstream>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define CHECK(condition)                                                                                               \
    ((condition) ? void() : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

using namespace tenon;

namespace {

int counter = 40;
thread_local std::string events;

void note(char event) { events += event; }
void throw_seven() { throw 7; }

const void* resolve(std::string_view name) {
    const auto* parent = static_cast<const char*>(dlsym(RTLD_DEFAULT, "getppid"));
    return name == "counter"         ? &counter
           : name == "note"          ? reinterpret_cast<const void*>(note)
           : name == "parent"        ? parent
           : name == "before_parent" ? parent - 64
                                     : dlsym(RTLD_DEFAULT, std::string(name).c_str());
}

// The library's own reader needs every target.
struct ObjectFile {
    explicit ObjectFile(const char* path) {
        std::ifstream file(path, std::ios::binary);
        bytes.assign(std::istreambuf_iterator<char>(file), {});
        const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(bytes.data());
        std::span sections(reinterpret_cast<const Elf64_Shdr*>(&bytes.at(header.e_shoff)), header.e_shnum);
        auto name_at = [&](size_t table, size_t offset) { return &contents<char>(sections[table])[offset]; };
        for (const Elf64_Shdr& section : sections)
            object.sections.push_back({.name = name_at(header.e_shstrndx, section.sh_name),
                                       .type = SectionKind(section.sh_type),
                                       .flags = section.sh_flags,
                                       .alignment = section.sh_addralign,
                                       .size = section.sh_size,
                                       .bytes = contents<uint8_t>(section)});
        for (const Elf64_Shdr& section : sections)
            if (section.sh_type == SHT_RELA)
                object.sections[section.sh_info].relocations = contents<Object::Relocation>(section);
            else if (section.sh_type == SHT_SYMTAB)
                for (const Elf64_Sym& symbol : contents<Elf64_Sym>(section))
                    object.symbols.push_back({name_at(section.sh_link, symbol.st_name), symbol.st_value, symbol.st_size,
                                              symbol.st_shndx == SHN_ABS ? Object::Symbol::absolute : symbol.st_shndx});
    }

    template <typename T>
    std::span<const T> contents(const Elf64_Shdr& section) const {
        return {reinterpret_cast<const T*>(bytes.data() + section.sh_offset),
                section.sh_type == SHT_NOBITS ? 0 : section.sh_size / sizeof(T)};
    }
    JitModule load() const { return JitModule(object, {resolve}); }

    std::vector<uint8_t> bytes;
    Object object;
};

JitCode returning(int number) { return JitCode(jit::bytes_of(jit::code_returning(number))); }
int result_of(const JitCode& code) { return code.function<int()>()(); }

template <typename Work>
bool is_refused(Work work) {
    try {
        work();
    } catch (const Failure&) {
        return true;
    }
    return false;
}

/// Runs `step` again and again on another thread, at least once, while it lives.
class Meanwhile {
public:
    template <typename Step>
    explicit Meanwhile(Step step)
        : thread_([this, step] {
              for (; !stop_; has_run_ = true)
                  step();
          }) {
        while (!has_run_)
            std::this_thread::yield();
    }
    ~Meanwhile() {
        stop_ = true;
        thread_.join();
    }

private:
    std::atomic<bool> stop_ = false, has_run_ = false;
    std::thread thread_;
};

void reused_room_runs_its_new_code() {
    JitCode neighbour = returning(99);
    Meanwhile running([&] { CHECK(result_of(neighbour) == 99); });
    const uint8_t* first = returning(0).data();
    for (int i = 1; i < 500; ++i) {
        JitCode code = returning(i);
        CHECK(code.data() == first && result_of(code) == i);
    }
}

// Each process writes first in turn. It overwrites one function, and adds another at the same address as the other's.
void forked_processes_keep_their_own_code() {
    for (bool child_is_first : {false, true}) {
        JitCode kept = returning(1), changed = returning(2);
        int to_child[2], to_parent[2];
        CHECK(pipe(to_child) == 0 && pipe(to_parent) == 0);
        pid_t child = fork();
        char byte = 0;
        auto pass = [&] { CHECK(write(child ? to_child[1] : to_parent[1], &byte, 1) == 1); };
        auto await = [&] { CHECK(read(child ? to_parent[0] : to_child[0], &byte, 1) == 1); };
        close(child ? to_parent[1] : to_child[1]);
        bool is_first = child_is_first == !child;
        if (!is_first)
            await();
        CHECK(result_of(changed) == 2);
        int own = child ? 10 : 20;
        changed.write(jit::bytes_of(jit::code_returning(own)));
        JitCode added = returning(own + 1);
        pass();
        if (is_first)
            await();
        CHECK(result_of(kept) == 1 && result_of(changed) == own && result_of(added) == own + 1);
        if (!child)
            _exit(0);
        int status = 1;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

void modules_reach_the_host() {
    ObjectFile file("code.o");
    for (int round = 0; round < 2; ++round) { // The second has the first one's variable.
        JitModule module = file.load();
        CHECK(module.function<int()>("next")() == 142 + round);
        CHECK(module.function<int()>("to_host")() == getppid());
        CHECK(module.function<int()>("to_host_with_offset")() == getppid());
        CHECK(uintptr_t(module.address("two")) % 64 == 0 && module.function<int()>("two")() == 2);
    }
    for (Object::Symbol& symbol : file.object.symbols)
        if (symbol.name.ends_with("parent"))
            symbol.section = Object::Symbol::absolute, symbol.value = uintptr_t(resolve(symbol.name));
    CHECK(file.load().function<int()>("to_host_with_offset")() == getppid());
}

void patches_are_seen_whole() {
    JitModule module = ObjectFile("code.o").load();
    auto* call = module.function<int()>("patched_call");
    auto* read_word = module.function<uint64_t()>("read_word");
    auto *site = static_cast<char*>(module.address("call_site")),
         *word = static_cast<char*>(module.address("patched_word"));
    // It is out of every branch's reach, and unlike a function of the host's it changes no other register.
    constexpr uintptr_t far = uintptr_t{1} << 34;
    JitCode distant(jit::bytes_of(jit::code_returning(3)),
                    {.near = reinterpret_cast<void*>(uintptr_t(site) + (uintptr_t(site) >> 36 ? -far : far))});
    CHECK(uintptr_t(distant.data()) - uintptr_t(site) + (uint64_t{1} << 31) > uint64_t{1} << 32);
    const void* destinations[] = {module.address("one"), module.address("two"), distant.data()};
    Meanwhile running([&] {
        CHECK(unsigned(call() - 1) < 3);
        CHECK(read_word() + 1 < 2);
    });
    for (int i = 0; i < 300; ++i) {
        patch_branch(site, destinations[i % 3]);
        patch_constant(word, -uint64_t(i % 2));
        CHECK(call() == i % 3 + 1 && read_word() == -uint64_t(i % 2));
    }
    publish_patches();
    CHECK(is_refused([&] { patch_branch(module.address("one"), site); }));
    CHECK(is_refused([&] { patch_constant(word - 2, 5); }));
    CHECK(is_refused([&] { patch_constant(module.address("calls"), 5); }));
    CHECK(is_refused([&] { patch_constant(&counter, 5); }));
    CHECK(call() == 3 && read_word() == UINT64_MAX);
}

void constructors_and_handlers_run() {
    {
        JitModule module = ObjectFile("compiled.o").load();
        CHECK(events == "12g");
        CHECK(module.function<int(void (*)())>("catches")(throw_seven) == 7);
    }
    CHECK(events == "12glLGYZ");
}

void exceptions_pass_while_neighbours_come_and_go() {
    ObjectFile file("compiled.o");
    std::vector<JitModule> modules;
    for (int i = 0; i < 8; ++i)
        modules.push_back(file.load());
    auto* lasting = modules[3].function<int(void (*)())>("catches");
    Meanwhile throwing([&] { CHECK(lasting(throw_seven) == 7); });
    for (size_t i = 0; i < 200; ++i) {
        JitModule& module = modules[i % 4 * 2] = file.load();
        JitCode shifts_the_next = JitCode::reserve(i * 16);
        CHECK(module.function<int(void (*)())>("catches")(throw_seven) == 7);
    }
}

double seconds_to_throw() {
    clock_t least = std::numeric_limits<clock_t>::max();
    for (int round = 0; round < 5; ++round) {
        clock_t start = clock();
        for (int i = 0; i < 500; ++i)
            try {
                throw_seven();
            } catch (int) {
            }
        least = std::min(least, clock() - start);
    }
    return double(least) / CLOCKS_PER_SEC;
}

// A table for each module would make it dozens of times slower.
void modules_do_not_slow_the_hosts_exceptions() {
    ObjectFile file("compiled.o");
    double before = seconds_to_throw();
    std::vector<JitModule> modules;
    for (int i = 0; i < 2000; ++i)
        modules.push_back(file.load());
    CHECK(seconds_to_throw() < 4 * before);
    for (const JitModule& module : modules)
        CHECK(module.function<int(void (*)())>("catches")(throw_seven) == 7);
}

} // namespace

// With an argument, it leaves out what an emulator makes slow.
int main(int argument_count, char**) {
    reused_room_runs_its_new_code();
    forked_processes_keep_their_own_code();
    modules_reach_the_host();
    patches_are_seen_whole();
    constructors_and_handlers_run();
    exceptions_pass_while_neighbours_come_and_go();
    if (argument_count == 1)
        modules_do_not_slow_the_hosts_exceptions();
    Dl_info unwinder = {};
    dladdr(dlsym(RTLD_DEFAULT, "__register_frame"), &unwinder);
    std::printf("all hold with %s\n", std::strrchr(unwinder.dli_fname, '/') + 1);
}
