#include "target/arm/forms.h"

#include "support/name_table.h"
#include "target/arm/relocations.h"

namespace tenon::arm {

#include "arm/forms.inc"

constexpr NameTable mnemonics_by_name(mnemonic_table);

const uint16_t mnemonic_count = std::size(mnemonic_table);

const MnemonicRow* find_mnemonic(std::string_view name) { return mnemonics_by_name.find_in_text(name); }

} // namespace tenon::arm
