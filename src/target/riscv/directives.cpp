// What selects the architecture and the ABI: machine flags, `.option` and `.attribute`, and how the object records
// them.
#include "support/name_table.h"
#include "target/riscv/encoder.h"
#include "target/targets.h"

#include <algorithm>

namespace tenon::riscv {
namespace {

struct Abi {
    std::string_view name;
    uint32_t flags;
    Features needs;
};
constexpr Abi abis[] = {
    {"ilp32", EF_RISCV_FLOAT_ABI_SOFT, rv32},
    {"ilp32e", EF_RISCV_RVE, rv32},
    {"ilp32f", EF_RISCV_FLOAT_ABI_SINGLE, rv32 | feature("f")},
    {"ilp32d", EF_RISCV_FLOAT_ABI_DOUBLE, rv32 | feature("d")},
    {"ilp32q", EF_RISCV_FLOAT_ABI_QUAD, rv32 | feature("q")},
    {"lp64", EF_RISCV_FLOAT_ABI_SOFT, rv64},
    {"lp64e", EF_RISCV_RVE, rv64},
    {"lp64f", EF_RISCV_FLOAT_ABI_SINGLE, rv64 | feature("f")},
    {"lp64d", EF_RISCV_FLOAT_ABI_DOUBLE, rv64 | feature("d")},
    {"lp64q", EF_RISCV_FLOAT_ABI_QUAD, rv64 | feature("q")},
};
constexpr NameTable abi_choices(abis);

// By Edition.
constexpr std::string_view edition_names[] = {"2.2", "20190608", "20191213"};
constexpr NameTable edition_table(edition_names);

enum Tag : uint8_t { tag_file = 1, tag_arch = 5, tag_priv_spec = 8, tag_priv_minor = 10, tag_priv_revision = 12 };
struct TagName {
    std::string_view name;
    uint8_t tag;
};
constexpr TagName tag_names[] = {{"stack_align", 4},
                                 {"arch", tag_arch},
                                 {"unaligned_access", 6},
                                 {"priv_spec", tag_priv_spec},
                                 {"priv_spec_minor", tag_priv_minor},
                                 {"priv_spec_revision", tag_priv_revision},
                                 {"atomic_abi", 14}};
constexpr NameTable tag_table(tag_names);

struct PrivilegedEdition {
    std::string_view name;
    uint8_t minor, revision;
};
constexpr PrivilegedEdition privileged_editions[] = {{"1.9.1", 9, 1}, {"1.10", 10}, {"1.11", 11}, {"1.12", 12}};
constexpr NameTable privileged_table(privileged_editions);

constexpr size_t max_pushed_options = 10000;

// Takes `prefix` off the front of `text` if it is there.
bool strip(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix))
        return false;
    text.remove_prefix(prefix.size());
    return true;
}

template <typename Table>
auto& choice_in(const Table& table, std::string_view name, std::string_view flag) {
    auto* row = table.find(name);
    if (!row)
        throw Error{{}, fmt::format("unknown value in `{}`", flag), table.suggest(name)};
    return *row;
}

} // namespace

std::unique_ptr<Encoder> make_encoder(Assembler& assembler) { return std::make_unique<RiscvEncoder>(assembler); }

RiscvEncoder::RiscvEncoder(Assembler& assembler)
    : Encoder(assembler),
      linker_relaxes_(as.options.preferences.linker_relaxation || !as.options.preferences.self_contained) {
    traits = {.relocations = &riscv::relocation_table(as.options.target),
              .end_padding = linker_relaxes_ ? UINT32_MAX : 0,
              .watches_labels = linker_relaxes_,
              .relaxation_reach = 4096,
              .data_alignment_factor = -4,
              .return_address_register = 1,
              .stack_register = 2};
    bool is_64 = is_64_bit(as.options.target), whole = as.options.preferences.whole_instruction_set;
    std::string_view architecture;
    for (const std::string& flag : as.options.machine_flags)
        read_machine_flag(flag, architecture);
    options_.relax &= as.options.preferences.linker_relaxation;
    if (architecture.empty()) {
        set_architecture(std::string(is_64 ? "rv64g" : "rv32g") + (whole ? "c" : ""), {});
        options_.open_ended = whole;
        if (whole && !is_64 && abi_.empty())
            abi_ = "ilp32";
    } else {
        set_architecture(architecture, {});
    }
    options_changed();
    base_features_ = declared_;
    text_alignment_ = declared_ & rvc ? 2 : 4;
}

void RiscvEncoder::read_machine_flag(std::string_view flag, std::string_view& architecture) {
    std::string_view value = flag;
    if (strip(value, "-march=")) {
        architecture = value;
    } else if (strip(value, "-mabi=")) {
        abi_ = choice_in(abi_choices, value, flag).name;
    } else if (strip(value, "-misa-spec=")) {
        edition_ = Edition(&choice_in(edition_table, value, flag) - edition_names);
    } else if (strip(value, "-mpriv-spec=")) {
        const PrivilegedEdition& edition = choice_in(privileged_table, value, flag);
        attributes_[tag_priv_spec].number = 1;
        attributes_[tag_priv_minor].number = edition.minor;
        attributes_[tag_priv_revision].number = edition.revision;
    } else if (flag == "-fpic" || flag == "-fPIC" || flag == "-fno-pic") {
        options_.pic = flag != "-fno-pic";
    } else if (flag == "-mrelax" || flag == "-mno-relax") {
        options_.relax = flag == "-mrelax";
    } else if (flag == "-march-attr" || flag == "-mno-arch-attr") {
        writes_attributes_ = flag == "-march-attr";
    } else if (flag != "-mlittle-endian" && flag != "-mcsr-check" && flag != "-mno-csr-check") {
        fail({}, "`{}` is not supported for RISC-V", flag);
    }
}

void RiscvEncoder::set_architecture(std::string_view text, Span where) {
    Architecture architecture(to_lower(text), edition_, where);
    if (architecture.is_64() != is_64_bit(as.options.target))
        throw Error{where, fmt::format("the architecture `{}` has another word size than the target", text),
                    fmt::format("use `--target riscv{}`", architecture.is_64() ? 64 : 32)};
    options_.architecture = std::move(architecture);
    options_.open_ended = false;
}

void RiscvEncoder::options_changed() {
    const Architecture& architecture = options_.architecture;
    declared_ = architecture.features() | (options_.pic ? pic : 0);
    if (declared_ & rvc && as.options.preferences.compress)
        declared_ |= compress;
    Features conflicting = declared_ & in_x ? ~Features{0} : in_x;
    usable_ = declared_ | (options_.open_ended ? ~(settings | embedded | rvc | conflicting) : 0);
    sticky_flags_ |= (declared_ & rvc ? EF_RISCV_RVC : 0) | (architecture.has("ztso") ? EF_RISCV_TSO : 0);

    // The mapping symbol tells a disassembler which extensions are in force.
    unsigned switches = options_.pic | options_.open_ended << 1;
    auto [entry, is_new] = modes_.try_emplace({"$x" + architecture.text(), switches});
    if (is_new)
        entry->second = {{entry->first.first}, uint32_t(modes_.size())};
    mode = &entry->second.mode;
    state = entry->second.state;
}

void RiscvEncoder::declare(Features needs) {
    for (Features missing = needs & ~declared_; missing; missing &= missing - 1)
        options_.architecture.add(extension_for(missing), {});
    options_changed();
    as.begin_instruction();
    as.forbid_replay();
}

bool RiscvEncoder::directive(std::string_view name, Scanner& operands) {
    if (name == ".option") {
        option_directive(operands);
    } else if (name == ".attribute") {
        attribute_directive(operands);
    } else if (name == ".insn") {
        insn_directive(operands);
    } else if (name == ".variant_cc") {
        SymbolId function = as.symbol_copying_name(as.reader->symbol_name(operands));
        as[function].other |= STO_RISCV_VARIANT_CC;
        as[function].flags |= Symbol::always_written;
    } else if (name == ".dtprelword" || name == ".dtpreldword") {
        unsigned size = name == ".dtprelword" ? 4 : 8;
        Location where = operands.location();
        Value value = as.reader->expression(operands);
        as.data(value.constant, size, where);
        as.fixup(size == 4 ? R_RISCV_TLS_DTPREL32 : R_RISCV_TLS_DTPREL64, value, size, where);
    } else {
        return false;
    }
    operands.expect_end();
    return true;
}

void RiscvEncoder::option_directive(Scanner& operands) {
    static constexpr std::string_view names[] = {"rvc",  "norvc", "pic",  "nopic",     "relax",       "norelax",
                                                 "push", "pop",   "arch", "csr-check", "no-csr-check"};
    static constexpr NameTable table(names);
    std::string_view word = Scanner(operands).accept_name("arch") ? operands.name() : operands.rest();
    const std::string_view* known = table.find(word);
    if (!known)
        throw Error{word, fmt::format("unknown option `{}`", word), table.suggest(word)};
    std::string_view name = *known;
    if (name == "arch") {
        option_arch(operands);
    } else if (name == "rvc") {
        options_.architecture.add("c", word);
    } else if (name == "norvc") {
        options_.architecture.remove("c", word);
    } else if (name.ends_with("pic")) {
        options_.pic = name == "pic";
    } else if (name.ends_with("relax")) {
        options_.relax = name == "relax" && linker_relaxes_;
    } else if (name == "push") {
        if (pushed_.size() == max_pushed_options)
            throw FatalError{{word, fmt::format("`.option push` is nested more than {} deep", max_pushed_options)}};
        pushed_.push_back(options_);
    } else if (name == "pop") {
        if (pushed_.empty())
            fail(word, "`.option pop` has no `.option push` before it");
        options_ = std::move(pushed_.back());
        pushed_.pop_back();
    }
    options_changed();
}

void RiscvEncoder::option_arch(Scanner& operands) {
    operands.expect(',');
    if (char sign = operands.peek(); sign != '+' && sign != '-') {
        std::string_view text = operands.word();
        return set_architecture(text, text);
    }
    Architecture changed = options_.architecture;
    bool removes = false;
    do {
        bool adds = operands.accept('+');
        if (!adds && !operands.accept('-'))
            operands.fail_expected("`+` or `-` and an extension");
        std::string_view name = operands.word();
        adds ? changed.add(name, name) : changed.remove(to_lower(name), name);
        removes |= !adds && name != "c";
    } while (operands.accept(','));
    options_.architecture = std::move(changed);
    options_.open_ended &= !removes;
}

// An odd tag has a string, and an even one a number.
void RiscvEncoder::attribute_directive(Scanner& operands) {
    Location where = operands.location();
    Scanner ahead = operands;
    std::string_view name = ahead.word();
    strip(name, "Tag_RISCV_");
    const TagName* known = tag_table.find(name);
    if (known)
        operands = ahead;
    else if (is_letter(*where) && !as.find_symbol(name))
        throw Error{where, fmt::format("unknown attribute `{}`", name), tag_table.suggest(name)};
    int64_t tag = known ? known->tag : check_range(where, "a tag", as.read_constant(operands), 4, UINT32_MAX);
    operands.expect(',');
    where = operands.location();
    if (tag == tag_arch) {
        set_architecture(as.reader->string(operands), where);
        options_changed();
        base_features_ = declared_;
        architecture_location_ = where;
    } else if (tag % 2) {
        attributes_[tag].text = as.reader->string(operands);
    } else {
        attributes_[tag].number = check_range(where, "an attribute", as.read_constant(operands), 0, UINT32_MAX);
    }
    writes_attributes_ = true;
}

void RiscvEncoder::on_end_of_source() {
    if (const Abi* abi = abi_choices.find(abi_)) {
        Features missing = abi->needs & ~base_features_;
        if (missing || (base_features_ & embedded && abi->flags != EF_RISCV_RVE))
            as.diagnostics.error(
                {architecture_location_, fmt::format("the ABI `{}` does not suit the architecture", abi_),
                 missing ? fmt::format("it needs `{}`", extension_for(missing)) : "the base `e` needs `-mabi=ilp32e`"});
    }
    // GNU as aligns only `.text` by itself, and its sources know that.
    for (SectionId id = 1; id < as.section_count(); ++id)
        if (Section& section = as.section_at(id);
            section.name == ".text" ||
            (section.has_instructions && as.options.preferences.convention != Convention::gnu))
            section.alignment = std::max<uint64_t>(section.alignment, text_alignment_);
    // Nothing runs into the padding at the end of a section, and GNU as leaves it zero where the linker may relax.
    static constexpr CodeMode ending{"", 1, pad_with_zeros};
    if (options_.relax)
        mode = &ending;
}

uint32_t RiscvEncoder::elf_flags() const {
    if (const Abi* abi = abi_choices.find(abi_))
        return sticky_flags_ | abi->flags;
    return sticky_flags_ | (base_features_ & embedded       ? EF_RISCV_RVE
                            : base_features_ & feature("q") ? EF_RISCV_FLOAT_ABI_QUAD
                            : base_features_ & feature("d") ? EF_RISCV_FLOAT_ABI_DOUBLE
                                                            : EF_RISCV_FLOAT_ABI_SOFT);
}

void RiscvEncoder::on_layout_done() {
    if (!writes_attributes_)
        return;
    attributes_[tag_arch].text = options_.architecture.text();
    ByteBuffer list;
    for (const auto& [tag, attribute] : attributes_) {
        if (!attribute.number && attribute.text.empty())
            continue;
        list.put_uleb(tag);
        tag % 2 ? list.put_string(attribute.text) : list.put_uleb(attribute.number);
    }
    constexpr std::string_view vendor = "riscv";
    size_t file_size = 1 + 4 + list.size();
    ByteBuffer contents;
    contents.put('A', 1);
    contents.put(4 + vendor.size() + 1 + file_size, 4);
    contents.put_string(vendor);
    contents.put(tag_file, 1);
    contents.put(file_size, 4);
    contents.put(list.span());
    as.switch_to(as.section({".riscv.attributes", SHT_RISCV_ATTRIBUTES}));
    as.bytes(contents.span());
}

} // namespace tenon::riscv
