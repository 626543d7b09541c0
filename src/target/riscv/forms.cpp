#include "target/riscv/forms.h"

#include "support/name_table.h"

namespace tenon::riscv {

#include "riscv/forms.inc"

namespace {
constexpr NameTable mnemonic_table(mnemonics);
}

const MnemonicRow* find_mnemonic(std::string_view name) { return mnemonic_table.find(name); }
std::string suggest_mnemonic(std::string_view name) { return mnemonic_table.suggest(name); }

} // namespace tenon::riscv
