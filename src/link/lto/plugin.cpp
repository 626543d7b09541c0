#include "link/lto/plugin.h"

#include "support/process.h"

#include <cerrno>
#include <cstring>
#include <sys/socket.h>
#include <unistd.h>

namespace tenon::linker {
namespace {

PluginOutput plugin_output(LinkKind kind) {
    switch (kind) {
    case LinkKind::pie: return PluginOutput::pie;
    case LinkKind::shared: return PluginOutput::shared;
    case LinkKind::relocatable: return PluginOutput::relocatable;
    default: return PluginOutput::executable;
    }
}

} // namespace

// The socket keeps its number in the child, since any fixed one might be that of make's jobserver.
Plugin::Process::Process() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        fail({}, "cannot start a plugin: {}", std::strerror(errno));
    socket = ends[0];
    try {
        id = start_program({sibling_program("tenon-plugin"), std::to_string(ends[1])}, "", ends[1], ends[1]);
    } catch (const Error&) {
        close(socket);
        throw;
    }
}

int Plugin::Process::end() {
    if (!id)
        return 0;
    close(std::exchange(socket, -1));
    return wait_for(std::exchange(id, 0));
}

Plugin::Plugin(const LinkOptions::Plugin& plugin, const LinkOptions& options) : path_(plugin.path) {
    ask(Message(Say::load, plugin.path, uint64_t(plugin_output(options.kind)), options.output, plugin.options,
                options.wrapped_symbols),
        "start");
}

void Plugin::read_symbols(ByteReader& reply) {
    for (symbols_.emplace(); !reply.at_end();) {
        std::string name(reply.string());
        if (std::string_view version = reply.string(); !version.empty())
            append(name, "@{}", version);
        symbols_->push_back({std::move(name), std::string(reply.string()), BytecodeSymbol::Kind(reply.uleb()),
                             BytecodeSymbol::Type(reply.uleb()), BytecodeSymbol::Reach(reply.uleb()), reply.uleb()});
    }
}

bool Plugin::ask(Message request, std::string_view task) {
    std::string errors;
    auto check = [&](bool went_well, std::string_view otherwise) {
        if (!went_well || !errors.empty())
            fail({}, "link-time optimisation could not {}: {}", task,
                 errors.empty() ? fmt::format("the plugin {} {}", path_, otherwise) : errors);
    };
    check(process_.id, "has ended");
    request.send(process_.socket);
    while (std::optional<std::vector<uint8_t>> bytes = receive_message(process_.socket)) {
        ByteReader reply(*bytes);
        switch (Say(reply.uleb())) {
        case Say::symbols: read_symbols(reply); break;
        case Say::object: products_.objects.emplace_back(reply.string()); break;
        case Say::library: products_.libraries.emplace_back(reply.string()); break;
        case Say::folder: products_.folders.emplace_back(reply.string()); break;
        case Say::message:
            if (auto level = PluginLevel(reply.uleb()); level == PluginLevel::information)
                append(products_.information, "{}\n", reply.string());
            else if (level == PluginLevel::warning)
                products_.warnings.emplace_back(reply.string());
            else
                append(errors, "{}{}", errors.empty() ? "" : "\n", reply.string());
            break;
        default: check(reply.uleb(), "failed"); return true;
        }
    }
    int status = process_.end();
    check(status == 0, fmt::format("ended with status {}", status));
    return false;
}

std::optional<std::vector<BytecodeSymbol>> Plugin::claim(const FilePart& file,
                                                         std::span<const Resolution> resolutions) {
    Message request(Say::claim, file.path, file.offset, file.size);
    for (Resolution resolution : resolutions)
        request.add(uint64_t(resolution));
    symbols_.reset();
    ask(std::move(request), "read " + file.path);
    return std::move(symbols_);
}

PluginProducts Plugin::compile() {
    products_.ends_link = !ask(Message(Say::compile), "compile the bytecode");
    return std::move(products_);
}

} // namespace tenon::linker
