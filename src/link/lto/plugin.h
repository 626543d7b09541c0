// A compiler's plugin, which runs in the program `tenon-plugin` for as long as this object lives.
#pragma once

#include "link/link.h"
#include "link/lto/channel.h"
#include "support/byte_reader.h"

#include <sys/types.h>

namespace tenon::linker {

/// Where a compiler can find an object: it opens the file by itself.
struct FilePart {
    std::string path;
    uint64_t offset = 0, size = 0;

    auto operator<=>(const FilePart&) const = default;
};

/// The plugin interface gives the three enumerations their numbers.
struct BytecodeSymbol {
    enum class Kind : uint8_t { definition, weak_definition, reference, weak_reference, common };
    enum class Type : uint8_t { unknown, function, data };
    enum class Reach : uint8_t { normal, non_preemptible, internal, hidden };

    /// With its version, if it has one.
    std::string name;
    /// The signature of its COMDAT group, or empty.
    std::string group;
    Kind kind;
    Type type;
    Reach visibility;
    uint64_t size;

    bool is_reference() const { return kind == Kind::reference || kind == Kind::weak_reference; }
};

/// What a plugin hands back. Its files last as long as it does.
struct PluginProducts {
    std::vector<std::string> objects, libraries, folders;
    std::vector<std::string> warnings;
    std::string information;
    /// It has written the output itself, as clang's does when it is asked only for bitcode or an index.
    bool ends_link = false;
};

/// Every function throws the plugin's errors.
class Plugin {
public:
    Plugin(const LinkOptions::Plugin& plugin, const LinkOptions& options);

    /// Gives nothing if the file is not this plugin's. Once it is claimed, it will be compiled.
    std::optional<std::vector<BytecodeSymbol>> claim(const FilePart& file,
                                                     std::span<const Resolution> resolutions = {});
    PluginProducts compile();

private:
    struct Process {
        Process();
        Process(const Process&) = delete;
        ~Process() { end(); }
        /// Gives its exit status.
        int end();

        int socket = -1;
        pid_t id = 0;
    };

    /// Says whether the plugin still runs. `task` is for messages.
    bool ask(Message request, std::string_view task);
    void read_symbols(ByteReader& reply);

    std::string path_;
    Process process_;
    std::optional<std::vector<BytecodeSymbol>> symbols_;
    PluginProducts products_;
};

} // namespace tenon::linker
