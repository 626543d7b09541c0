// `tenon-plugin SOCKET` loads a compiler's plugin for the linker, which as a static program cannot. The interface has
// no room for a context, so the state is global.
#include "link/lto/channel.h"
#include "link/lto/host/interface.h"
#include "support/byte_reader.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <deque>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <mutex>
#include <unistd.h>

namespace tenon::plugin {
namespace {

using linker::Message, linker::PluginLevel, linker::Say;

struct OfferedFile {
    std::string path;
    off_t offset = 0, size = 0;
    std::vector<uint8_t> resolutions = {};
    Message symbols = Message(Say::symbols);
    int descriptor = -1;
};

struct Host {
    int socket = -1;
    /// LLVM compiles on several threads, and any may have something to say.
    std::mutex mutex;
    ClaimHook claim = nullptr;
    Hook compile = nullptr, clean_up = nullptr;
    /// The request to load, into which the plugin keeps pointers.
    std::vector<uint8_t> settings;
    std::vector<const char*> wrapped;
    std::deque<OfferedFile> files;
    std::map<std::string, InputFile> views;
} host;

Status reply(Message message) {
    std::lock_guard lock(host.mutex);
    message.send(host.socket);
    return Status::ok;
}

// Other threads of the plugin may still run, so nothing is destroyed.
[[noreturn]] void leave(int status) {
    if (Hook clean_up = std::exchange(host.clean_up, nullptr))
        clean_up();
    std::fflush(nullptr);
    _exit(status);
}

template <auto Host::*hook, typename Function>
Status register_hook(Function function) {
    host.*hook = function;
    return Status::ok;
}

template <Say what>
Status pass_on(const char* text) {
    return reply(Message(what, text));
}

[[gnu::format(printf, 2, 3)]] Status show_message(int level, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char* text = nullptr;
    bool is_made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    reply(Message(Say::message, level, is_made ? text : format));
    std::free(is_made ? text : nullptr);
    if (level == int(PluginLevel::fatal))
        leave(1);
    return Status::ok;
}

Status add_symbols(OfferedFile* file, int count, const Symbol* symbols) {
    for (const Symbol& symbol : std::span(symbols, count))
        file->symbols.add(symbol.name, symbol.version ? symbol.version : "", symbol.group ? symbol.group : "",
                          symbol.kind, symbol.type, symbol.visibility, symbol.size);
    return Status::ok;
}

template <bool knows_exports>
Status get_symbols(const OfferedFile* file, int count, Symbol* symbols) {
    using linker::Resolution;
    if (size_t(count) > file->resolutions.size())
        return Status::error;
    for (int i = 0; i < count; ++i) {
        bool is_too_new = !knows_exports && Resolution(file->resolutions[i]) == Resolution::prevails_and_is_exported;
        symbols[i].resolution = is_too_new ? int(Resolution::prevails) : file->resolutions[i];
    }
    return Status::ok;
}

Status open_file(OfferedFile* file, File* out) {
    if (file->descriptor < 0)
        file->descriptor = open(file->path.c_str(), O_RDONLY | O_CLOEXEC);
    *out = {file->path.c_str(), file->descriptor, file->offset, file->size, file};
    return file->descriptor < 0 ? Status::error : Status::ok;
}

Status close_file(OfferedFile* file) {
    if (file->descriptor >= 0)
        close(std::exchange(file->descriptor, -1));
    return Status::ok;
}

Status get_view(const OfferedFile* file, const void** view) {
    try {
        std::lock_guard lock(host.mutex);
        std::span<const uint8_t> whole = host.views.try_emplace(file->path, file->path).first->second.bytes();
        if (whole.size() < uint64_t(file->offset + file->size))
            fail({}, "{} has become shorter", file->path);
        *view = whole.data() + file->offset;
        return Status::ok;
    } catch (const Error& error) {
        show_message(int(PluginLevel::error), "%s", error.message.c_str());
        return Status::error;
    }
}

Status get_wrapped_names(uint64_t* count, const char*** names) {
    *count = host.wrapped.size();
    *names = host.wrapped.data();
    return Status::ok;
}

Status load_plugin(ByteReader& request) {
    constexpr int gnu_ld_version = 240;
    void* library = dlopen(request.string().data(), RTLD_NOW);
    auto start = reinterpret_cast<Start>(library ? dlsym(library, "onload") : nullptr);
    if (!start)
        return show_message(int(PluginLevel::fatal), "cannot load the plugin: %s", dlerror());
    // A plugin may use an offer as soon as it has seen it, so the options come last.
    std::vector<Offer> offers = {
        {Tag::message, show_message},
        {Tag::interface_version, 1},
        {Tag::gnu_ld_version, gnu_ld_version},
        {Tag::output_kind, int(request.uleb())},
        {Tag::output_name, request.string().data()},
        {Tag::register_claim_hook, register_hook<&Host::claim, ClaimHook>},
        {Tag::register_compile_hook, register_hook<&Host::compile, Hook>},
        {Tag::register_cleanup_hook, register_hook<&Host::clean_up, Hook>},
        {Tag::add_symbols, add_symbols},
        {Tag::add_symbols_v2, add_symbols},
        {Tag::get_symbols, get_symbols<false>},
        {Tag::get_symbols_v2, get_symbols<true>},
        {Tag::get_symbols_v3, get_symbols<true>},
        {Tag::open_file, open_file},
        {Tag::close_file, close_file},
        {Tag::get_view, get_view},
        {Tag::get_wrapped_names, get_wrapped_names},
        {Tag::add_object, pass_on<Say::object>},
        {Tag::add_library, pass_on<Say::library>},
        {Tag::add_folder, pass_on<Say::folder>},
    };
    for (uint64_t count = request.uleb(); count--;)
        offers.emplace_back(Tag::option, request.string().data());
    for (uint64_t count = request.uleb(); count--;)
        host.wrapped.push_back(request.string().data());
    offers.emplace_back(Tag::end, 0);
    return start(offers.data());
}

Status claim_file(ByteReader& request) {
    OfferedFile& file = host.files.emplace_back(
        OfferedFile{std::string(request.string()), off_t(request.uleb()), off_t(request.uleb())});
    while (!request.at_end())
        file.resolutions.push_back(request.uleb());
    File opened;
    int is_claimed = 0;
    Status status = open_file(&file, &opened);
    if (status == Status::ok && host.claim)
        status = host.claim(&opened, &is_claimed);
    close_file(&file);
    if (is_claimed)
        reply(std::move(file.symbols));
    return status;
}

[[noreturn]] void serve() {
    while (std::optional<std::vector<uint8_t>> bytes = linker::receive_message(host.socket)) {
        ByteReader request(*bytes);
        Status status = Status::ok;
        switch (Say(request.uleb())) {
        case Say::load:
            host.settings = std::move(*bytes);
            status = load_plugin(request);
            break;
        case Say::claim: status = claim_file(request); break;
        default: status = host.compile ? host.compile() : Status::ok;
        }
        reply(Message(Say::done, status == Status::ok));
    }
    leave(0);
}

// A plugin that fails, crashes or is interrupted leaves its temporary files. So it runs in a child, with a folder of
// its own that this process then removes.
int supervise() {
    std::error_code failure;
    std::string folder = std::filesystem::temp_directory_path(failure) / "tenon-XXXXXX";
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool has_folder = !failure && mkdtemp(folder.data());
    if (has_folder)
        setenv("TMPDIR", folder.c_str(), true);
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, nullptr);
        serve();
    }
    close(host.socket);
    int status = child > 0 ? wait_for(child) : 1;
    if (has_folder)
        std::filesystem::remove_all(folder, failure);
    return status;
}

} // namespace
} // namespace tenon::plugin

int main(int argc, char** argv) {
    using namespace tenon;
    if (argc != 2 || fcntl(plugin::host.socket = std::atoi(argv[1]), F_SETFD, FD_CLOEXEC) != 0) {
        std::fputs("tenon-plugin is started by `tenon ld`, for link-time optimisation\n", stderr);
        return 1;
    }
    InputFile::serve_one_command();
    return plugin::supervise();
}
