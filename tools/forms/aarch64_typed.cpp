#include "aarch64_typed.h"

#include "tenon/detail/aarch64_hazards.h"
#include "tenon/detail/typed.h"
#include "typed.h"

namespace tenon::tools {
namespace {

class TypedSlots {
public:
    uint16_t add(const Forms::Use& use) {
        auto [known, is_new] = numbers_.try_emplace({use.type, use.tie});
        if (is_new)
            known->second = slots_.add(text_of_slot(*use.type, use.tie));
        return known->second;
    }

    std::string text() const {
        std::string names;
        for (const std::string& codec : codecs_)
            names += codec + ",";
        return "enum class Codec : uint8_t {" + names + "};\n" + array("inline constexpr Slot slots", slots_.text());
    }

private:
    std::string text_of_slot(OperandType type, int tie) {
        auto detail = [&](const std::string& name, const std::string& usual) {
            std::string value = type.details.remove(name);
            return value.empty() ? usual : value;
        };
        std::string codec = detail("codec", "none");
        codecs_.insert(codec);
        std::string details =
            detail("size", "0") + "," + detail("amount", "0") + ",aarch64::" + detail("first", "Shift::none") +
            ",aarch64::" + detail("last", "Shift::none") + "," + listed(detail("role", "") == "Role::extract_width");
        return braced(braced(text_of(type.tie == -1 && tie >= 0 ? isa::RegisterField{} : type.reg)) +
                      braced(text_of(type.index)) + braced(text_of(type.number)) + "Codec::" + codec + "," +
                      listed(uint8_t(tie), type.tie_offset) + braced(details));
    }

    Pool slots_;
    std::map<std::pair<const OperandType*, int>, uint16_t> numbers_;
    std::set<std::string> codecs_;
};

uint8_t checks_of(const Forms::Plain& form) {
    using namespace aarch64;
    const std::map<std::string, uint8_t> known = {{"", 0},
                                                  {"Hazard::load_pair", checks_pair},
                                                  {"Hazard::write_back", checks_base},
                                                  {"Hazard::load_pair_write_back", checks_pair | checks_base},
                                                  {"Hazard::store_status", checks_status}};
    Details others = form.details;
    auto hazard = known.find(others.remove("hazard"));
    bool has_others = others.text("") != Details().text("");
    return form.has_rules || has_others || hazard == known.end() ? detail::WordForm::general_rule : hazard->second;
}

// A buffer does not know its address, and has no pool of literals.
bool needs_an_object(const Forms::Use& use) {
    Details details = use.type->details;
    return details.remove("use") == "Use::adrp" || details.remove("role") == "Role::literal";
}

} // namespace

std::string aarch64_typed_header(const Forms& forms) {
    TypedSlots slots;
    std::map<std::string, std::string> letters;
    for (const Forms::Plain& form : forms.plain_forms()) {
        if (std::ranges::any_of(form.uses, needs_an_object))
            continue;
        detail::WordForm typed{
            .bits = form.bits, .operand_count = uint8_t(form.uses.size()), .checks = checks_of(form)};
        for (size_t i = 0; i < form.uses.size(); ++i) {
            typed.slots[i] = slots.add(form.uses[i]);
            typed.classes[i] = isa::Form<int>{form.key}.class_at(i);
        }
        letters[form.mnemonic] += TypedRows::letters_of(typed);
    }
    TypedRows rows;
    for (size_t number = 0; const std::string& name : forms.mnemonics()) {
        size_t row = rows.add_row(name, letters[name], number++);
        if (name.ends_with(".cond"))
            rows.add_conditional(name, row);
        else
            rows.add_function(name, row);
    }
    return rows.header("#include \"tenon/detail/a64_slot.h\"\n", "a64", forms.class_enum() + slots.text(),
                       "TENON_AARCH64_NAMES");
}

} // namespace tenon::tools
