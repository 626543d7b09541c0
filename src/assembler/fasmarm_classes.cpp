#include "assembler/fasmarm_classes.h"

#include <bit>

namespace tenon::fasmarm {

bool is_listed(std::string_view mnemonic, std::string_view list) {
    for (size_t at = 0, end; at < list.size(); at = end + 1)
        if (end = std::min(list.find(' ', at), list.size()); list.substr(at, end - at) == mnemonic)
            return true;
    return false;
}

Error missing_class(Span instruction, std::string_view mnemonic, Classes wanted) {
    if (wanted == in_thumb_ee)
        return {instruction, fmt::format("this form of `{}` exists only in ThumbEE", mnemonic),
                "select that with `thumbee`"};
    std::string_view name = class_names[std::countr_zero(wanted)];
    return {instruction, fmt::format("this form of `{}` is in the class `{}`, which is turned off", mnemonic, name),
            fmt::format("turn it on with `{}processor +{}`", wanted & copro_all ? "co" : "", name)};
}

} // namespace tenon::fasmarm
