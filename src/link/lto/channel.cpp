#include "link/lto/channel.h"

#include <cerrno>
#include <sys/socket.h>
#include <unistd.h>

namespace tenon::linker {
namespace {

bool receive_exactly(int socket, uint8_t* out, size_t size) {
    for (ssize_t count; size; out += count, size -= count)
        if ((count = TEMP_FAILURE_RETRY(read(socket, out, size))) <= 0)
            return false;
    return true;
}

} // namespace

void Message::send(int socket) {
    store<uint64_t>(bytes_.data(), bytes_.size() - sizeof(uint64_t));
    for (std::span<const uint8_t> rest = bytes_.span(); !rest.empty();) {
        ssize_t count = TEMP_FAILURE_RETRY(::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
        rest = rest.subspan(count < 0 ? rest.size() : count);
    }
}

std::optional<std::vector<uint8_t>> receive_message(int socket) {
    uint8_t size[sizeof(uint64_t)];
    if (!receive_exactly(socket, size, sizeof size))
        return std::nullopt;
    std::vector<uint8_t> bytes(load<uint64_t>(size));
    return receive_exactly(socket, bytes.data(), bytes.size()) ? std::optional(std::move(bytes)) : std::nullopt;
}

} // namespace tenon::linker
