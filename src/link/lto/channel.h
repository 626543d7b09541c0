// What the linker and `tenon-plugin` say to each other. Both come from one build, so there are no versions.
#pragma once

#include "support/byte_buffer.h"

#include <optional>
#include <string>
#include <vector>

namespace tenon::linker {

/// Each is followed by its fields: numbers as LEB128, and text with a zero at its end.
enum class Say : uint8_t {
    // The linker's requests. Each is answered by any number of the replies below, and then `done`.
    load,    ///< The plugin, a PluginOutput, the output's name, a list of options and one of wrapped names.
    claim,   ///< A path, an offset, a size, and a Resolution for each symbol if they are known.
    compile, ///< Every file has been claimed.

    message, ///< A PluginLevel and its text.
    symbols, ///< The file was claimed. For each: name, version, group, kind, type, visibility and size.
    object,  ///< The path of compiled code.
    library, ///< A name for `-l`.
    folder,  ///< A path for `-L`.
    done,    ///< Whether it went well.
};

// The plugin interface gives these their numbers.
enum class PluginOutput : uint8_t { relocatable, executable, shared, pie };
enum class PluginLevel : uint8_t { information, warning, error, fatal };
enum class Resolution : uint8_t {
    undefined = 1,
    /// This definition is the one, and machine code, a script or a library uses it.
    prevails,
    prevails_for_bytecode,
    replaced_by_object,
    replaced_by_bytecode,
    found_in_bytecode,
    found_in_object,
    found_in_library,
    /// Only bytecode uses it in this link, but a later link or the loader may.
    prevails_and_is_exported,
};

class Message {
public:
    template <typename... Fields>
    explicit Message(Say what, const Fields&... fields) {
        bytes_.put(0, sizeof(uint64_t));
        add(uint64_t(what), fields...);
    }

    template <typename... Fields>
    void add(const Fields&... fields) {
        (put(fields), ...);
    }
    /// If the other side has ended, the next `receive_message` shows it.
    void send(int socket);

private:
    void put(uint64_t number) { bytes_.put_uleb(number); }
    void put(std::string_view text) { bytes_.put_string(text); }
    void put(const std::vector<std::string>& list) {
        put(list.size());
        for (const std::string& text : list)
            put(text);
    }

    ByteBuffer bytes_;
};

/// Empty once the other side has ended.
std::optional<std::vector<uint8_t>> receive_message(int socket);

} // namespace tenon::linker
