// Turns fixups into bytes and relocations, and tells GNU ld what it may rearrange.
#include "arch/statements.h"
#include "arch/xtensa/encoder.h"

namespace tenon::xtensa {
namespace {

// By Modifier.
constexpr uint16_t word_types[] = {R_XTENSA_32,         R_XTENSA_PLT,        R_XTENSA_32_PCREL,   R_XTENSA_TLS_TPOFF,
                                   R_XTENSA_TLS_DTPOFF, R_XTENSA_TLSDESC_FN, R_XTENSA_TLSDESC_ARG};

enum Property : uint32_t { holds_literals = 0x1, holds_instructions = 0x2, stays_as_it_is = 0x100 };

// GNU ld finds a section's properties by this name, in the same group.
std::string property_section_name(const Section& section, bool is_separate) {
    constexpr std::string_view once = ".gnu.linkonce.";
    if (!section.group.empty()) {
        size_t dot = section.name.rfind('.');
        return ".xt.prop" + std::string(dot && dot != section.name.npos ? section.name.substr(dot) : "");
    }
    if (section.name.starts_with(once))
        return std::string(once) + "prop." + std::string(section.name.substr(once.size()));
    return ".xt.prop" + std::string(is_separate ? section.name : "");
}

} // namespace

uint16_t XtensaEncoder::data_fixup(unsigned size, Value value, Location location) const {
    if (size == 4 && value.modifier < std::size(word_types))
        return word_types[value.modifier];
    if (value.modifier)
        fail(location, "a suffix such as `@plt` needs 4 bytes of data");
    if (size != 1 && size != 2 && size != 8)
        fail(location, "Xtensa has no relocation for {} bytes of data", size);
    return size == 1 ? r_data8 : size == 2 ? r_data16 : r_data64;
}

uint16_t XtensaEncoder::relative_twin(uint16_t type) const { return type == R_XTENSA_32 ? R_XTENSA_32_PCREL : 0; }

void XtensaEncoder::resolve(const Fixup& fixup) const {
    if (fixup.type == R_XTENSA_SLOT0_OP)
        return resolve_operand(fixup);
    if (fixup.type == R_XTENSA_ASM_EXPAND)
        return fixup.value.plus && !fixup.value.minus ? as->relocate(fixup) : void();
    if (fixup.type != R_XTENSA_32)
        return as->resolve(fixup);
    if (fixup.value.is_constant())
        return store(as->place_of(fixup), uint32_t(as_word(fixup.value.constant, fixup.location)));
    std::vector<Object::Relocation>& relocations = section().relocations;
    size_t count = relocations.size();
    as->resolve(fixup);
    // An offset into a section is kept in the bytes, although the relocation has room for it.
    if (relocations.size() > count && relocations.back().type == R_XTENSA_32 &&
        as[relocations.back().symbol].flags & Symbol::of_section)
        store(as->place_of(fixup), uint32_t(std::exchange(relocations.back().addend, 0)));
}

void XtensaEncoder::resolve_operand(const Fixup& fixup) const {
    const Value& value = fixup.value;
    const Symbol& symbol = as[value.plus];
    if (value.minus)
        fail(fixup.location, "expected a label, not a difference of labels");
    bool known =
        value.plus ? as->section_of(symbol) == as->current_section() && symbol.binding != Binding::weak : has_origin();
    if (!known)
        return as->relocate(fixup);

    uint8_t* place = as->place_of(fixup);
    const isa::Field& field = *relative_field(place);
    int64_t target = wrapping_add(value.constant, value.plus ? as->offset_of(symbol) : 0);
    int64_t distance = wrapping_subtract(target, fixup.offset + (value.plus ? 0 : *section().origin));
    bool is_load = (place[0] & 0xf) == 1;
    if (counts_words(field) && target & 3)
        throw Error{fixup.location, fmt::format("{} must be at a multiple of 4", is_load ? "a literal" : "a function"),
                    "put `.align 4` before its label"};
    if (distance < field.low || distance > field.high)
        throw Error{fixup.location,
                    fmt::format("the target is {} bytes away, and this instruction reaches from {} to {}", distance,
                                field.low, field.high),
                    is_load                  ? "a literal must come before its `l32r`; `.literal` sees to that"
                    : counts_words(field)    ? "`--longcalls` lets a call reach anywhere"
                    : (place[0] & 0x3f) == 6 ? "`j.l target, register` reaches anywhere"
                                             : "with transformations on, a far branch goes around a jump"};

    // A linker for the lx106 refuses a relocation in an instruction that it does not know.
    bool optional = place[0] == 0x76 || ((place[0] & 0xf) == 5 && place[0] & 0x30);
    bool relocated = value.plus && describes_code_to_linker() && !optional &&
                     (flags_.relocates_local_labels || symbol.binding != Binding::local);
    if (!relocated || symbol.binding == Binding::local)
        as->apply(fixup, distance);
    if (relocated)
        as->relocate(fixup);
    else if (counts_words(field))
        section().alignment = std::max<uint64_t>(section().alignment, 4);
}

// GNU ld learns from this which calling convention the program has, and warns of an object with the other.
void XtensaEncoder::write_abi_note() const {
    constexpr std::string_view owner = "Xtensa_Info";
    std::string text = fmt::format("USE_ABSOLUTE_LITERALS=0\nABI={}\n", unsigned(flags_.abi));
    text.resize(align_up(text.size() + 1, 4));
    ByteBuffer note;
    for (size_t word : {owner.size() + 1, text.size(), size_t{1}})
        note.put(word, 4);
    note.put_string(owner);
    note.put(text);
    as->switch_to(as->section({".xtensa.info", SectionKind::note}));
    as->bytes(note.span());
}

// GNU ld may merge equal literals. It must move nothing in code, whose distances are fixed in the debug information.
void XtensaEncoder::on_layout_done() {
    if (!describes_code_to_linker())
        return;
    if (flags_.abi != MachineFlags::Abi::unnamed)
        write_abi_note();
    for (SectionId id = 1, count = as->section_count(); id < count; ++id) {
        const Section& code = as->section_at(id);
        size_t size = as->contents(id).size();
        if (!(code.flags & SectionFlag::code) || !size || code.discarded)
            continue;
        std::string name = property_section_name(code, flags_.separate_property_tables);
        as->switch_to(
            as->section({name, SectionKind::bytes, code.flags & SectionFlag::grouped, 0, code.group, code.comdat}));
        as->add_relocation(as->code().size(), R_XTENSA_32, code.symbol, 0);
        as->data(0, 4, nullptr);
        as->data(int64_t(size), 4, nullptr);
        as->data(literals_->holds_literals(id) ? holds_literals : holds_instructions | stays_as_it_is, 4, nullptr);
    }
}

// The object has its properties in the tables that GNU ld expects.
uint32_t XtensaEncoder::elf_flags() const { return 0x300; }

} // namespace tenon::xtensa
