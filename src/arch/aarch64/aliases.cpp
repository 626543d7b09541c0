// `.req` and `.unreq`, which give registers other names.
#include "arch/aarch64/encoder.h"
#include "arch/aarch64/matrix.h"

namespace tenon::aarch64 {

void A64Encoder::define_alias(std::string_view name, Scanner& text) {
    std::string_view target = text.word();
    Register reg = find_register(target), old = find_register(name);
    if (!reg && !(reg = matrix_register(target)))
        fail(target, "`{}` is not a register", target);
    if (name.empty() || name.find('.') != name.npos)
        fail(name, "a register's alias needs a name without dots");
    if (!old)
        aliases_.set(name, reg);
    else if (old != reg)
        as->warn(name, fmt::format("`{}` already names a register, and keeps that meaning", name));
}

void A64Encoder::remove_alias(Scanner& text) {
    std::string_view name = text.name();
    if (!find_register(name))
        fail(name, "`{}` is not a register's alias", name);
    if (aliases_.find(name))
        aliases_.drop(name);
    else
        as->warn(name, fmt::format("`{}` is built in, and keeps its meaning", name));
}

} // namespace tenon::aarch64
