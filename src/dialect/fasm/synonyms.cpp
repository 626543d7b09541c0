#include "dialect/fasm/synonyms.h"

#include "support/text.h"

namespace tenon::fasm {
namespace {

struct Synonym {
    std::string_view name, usual;
};

// clang-format off
constexpr Synonym x86_synonyms[] = {
    {"sal", "shl"}, {"fwait", "wait"}, {"icebp", "int1"}, {"setalc", "salc"}, {"df", "dp"}, {"rf", "rp"},
    {"retn", "ret"}, {"retnw", "retw"}, {"retnd", "retd"}, {"retnq", "retq"},
    {"loadall286", "syscall"}, {"loadall386", "sysret"},
    {"repe", "rep"}, {"repz", "rep"}, {"xrelease", "rep"}, {"repnz", "repne"}, {"xacquire", "repne"}, {"bnd", "repne"},
    {"loopz", "loope"}, {"loopzw", "loopew"}, {"loopzd", "looped"}, {"loopzq", "loopeq"},
    {"loopnz", "loopne"}, {"loopnzw", "loopnew"}, {"loopnzd", "loopned"}, {"loopnzq", "loopneq"},
};
constexpr Synonym x86_condition_synonyms[] = {
    {"z", "e"}, {"nz", "ne"}, {"c", "b"}, {"nae", "b"}, {"nc", "ae"}, {"nb", "ae"}, {"na", "be"}, {"nbe", "a"},
    {"nge", "l"}, {"nl", "ge"}, {"ng", "le"}, {"nle", "g"}, {"pe", "p"}, {"po", "np"},
};
constexpr Synonym arm_condition_synonyms[] = {{"hs", "cs"}, {"lo", "cc"}};
// clang-format on

std::string usual_name(std::span<const Synonym> synonyms, const std::string& name) {
    for (const Synonym& synonym : synonyms)
        if (synonym.name == name)
            return std::string(synonym.usual);
    return name;
}

std::string usual_mnemonic(const std::string& name, Family family) {
    if (family == Family::arm) {
        size_t stem = name.size() - std::min<size_t>(name.size(), 2);
        return name.substr(0, stem) + usual_name(arm_condition_synonyms, name.substr(stem));
    }
    for (const std::string stem : {"j", "set", "cmov"})
        if (name.starts_with(stem) && name != "setalc")
            return stem + usual_name(x86_condition_synonyms, name.substr(stem.size()));
    return usual_name(x86_synonyms, name);
}

} // namespace

bool are_synonyms(std::string_view a, std::string_view b, Family family) {
    return usual_mnemonic(to_lower(a), family) == usual_mnemonic(to_lower(b), family);
}

} // namespace tenon::fasm
