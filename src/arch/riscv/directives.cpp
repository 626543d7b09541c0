// What selects the architecture: machine flags and `.option`.
#include "arch/riscv/encoder.h"
#include "arch/statements.h"
#include "arch/targets.h"
#include "arch/wording.h"
#include "support/name_table.h"

#include <algorithm>

namespace tenon::riscv {
namespace {

// By Edition.
constexpr std::string_view edition_names[] = {"2.2", "20190608", "20191213"};
constexpr NameTable edition_table(edition_names);

constexpr size_t max_pushed_options = 10000;

// Takes `prefix` off the front of `text` if it is there.
bool strip(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix))
        return false;
    text.remove_prefix(prefix.size());
    return true;
}

} // namespace

std::unique_ptr<Encoder> make_encoder(AssemblerCore& assembler) { return std::make_unique<RiscvEncoder>(assembler); }

RiscvEncoder::RiscvEncoder(AssemblerCore& assembler)
    : Encoder(assembler),
      linker_relaxes_(line.options().preferences.linker_relaxation || !line.options().preferences.self_contained) {
    traits = {.relocations = &riscv::relocation_table(line.options().target),
              .end_padding = linker_relaxes_ ? UINT32_MAX : 0,
              .watches_labels = linker_relaxes_,
              .relaxation_reach = 4096,
              .data_alignment_factor = -4,
              .return_address_register = 1,
              .stack_register = 2};
    bool is_64 = is_64_bit(line.options().target), whole = line.options().preferences.whole_instruction_set;
    std::string_view architecture;
    for (const std::string& flag : line.options().machine_flags)
        read_machine_flag(flag, architecture);
    options_.relax &= line.options().preferences.linker_relaxation;
    if (architecture.empty()) {
        set_architecture(std::string(is_64 ? "rv64g" : "rv32g") + (whole ? "c" : ""), {});
        options_.open_ended = whole;
        if (whole && !is_64 && abi_.empty())
            abi_ = "ilp32";
    } else {
        set_architecture(architecture, {});
        check_word_size();
    }
    options_changed();
    base_features_ = declared_;
    text_alignment_ = declared_.has_any(feature::zca) ? 2 : 4;
}

void RiscvEncoder::read_machine_flag(std::string_view flag, std::string_view& architecture) {
    std::string_view value = flag;
    if (strip(value, "-march=")) {
        architecture = value;
    } else if (strip(value, "-mabi=")) {
        choose_abi(value);
    } else if (strip(value, "-misa-spec=")) {
        edition_ = Edition(&named_row(edition_table, "edition", value, {}) - edition_names);
    } else if (strip(value, "-mpriv-spec=")) {
        choose_privileged_edition(value);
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
    options_.architecture = Architecture(to_lower(text), edition_, where);
    options_.open_ended = false;
    architecture_location_ = where.begin;
}

void RiscvEncoder::check_word_size() const {
    if (bool is_64 = options_.architecture.is_64(); is_64 != is_64_bit(line.options().target))
        throw Error{architecture_location_, "the architecture has another word size than the target",
                    fmt::format("use `--target riscv{}`", is_64 ? 64 : 32)};
}

void RiscvEncoder::options_changed() {
    const Architecture& architecture = options_.architecture;
    follows_compressed_code_ |= (declared_ - architecture.features()).has_any(feature::zca) && as->has_instructions();
    declared_ = architecture.features() | feature::pic.when(options_.pic);
    if (declared_.has_any(feature::zca) && line.options().preferences.compress)
        declared_ |= feature::compress;
    FeatureSet conflicting = declared_.has_any(groups::in_x) ? every_feature : groups::in_x;
    conflicting |= groups::compressed.when(!declared_.has_any(feature::zca));
    usable_ = declared_ | (every_feature - (groups::settings | groups::pairs | feature::e | feature::zcf | conflicting))
                              .when(options_.open_ended);
    sticky_flags_ |=
        (declared_.has_any(feature::zca) ? EF_RISCV_RVC : 0) | (declared_.has_any(feature::ztso) ? EF_RISCV_TSO : 0);

    // The mapping symbol tells a disassembler which extensions are in force.
    auto& [symbol, known] = *modes_.try_emplace("$x" + architecture.text()).first;
    known.mapping_symbol = symbol;
    mode = &known;
}

void RiscvEncoder::declare(const FeatureSet& needs) {
    for (FeatureSet missing = needs - declared_; missing; missing -= options_.architecture.features())
        options_.architecture.add(extension_for(missing), {});
    options_changed();
    as->begin_instruction();
}

bool RiscvEncoder::directive(std::string_view name, Scanner& operands) const {
    if (name == ".option") {
        edit(this).option_directive(operands);
    } else if (name == ".attribute") {
        edit(this).attribute_directive(operands);
    } else if (name == ".insn") {
        insn_directive(operands);
    } else if (name == ".variant_cc") {
        mark_variant_convention(*as, operands, STO_RISCV_VARIANT_CC);
    } else if (name == ".dtprelword" || name == ".dtpreldword") {
        unsigned size = name == ".dtprelword" ? 4 : 8;
        Location where = operands.location();
        Value value = line.reader().expression(operands);
        if (!value.plus)
            fail(where, "expected a thread-local symbol");
        as->data(value.constant, size, where);
        line.fixup(size == 4 ? R_RISCV_TLS_DTPREL32 : R_RISCV_TLS_DTPREL64, value, size, where);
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
    std::string_view name = named_row(table, "option", word, word);
    if (name == "arch") {
        option_arch(operands);
    } else if (name == "rvc") {
        // These take encodings from C.
        if (!declared_.has_any(feature::zcmp | feature::zcmt | feature::zclsd))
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
        removes |= !adds && to_lower(name) != "c";
    } while (operands.accept(','));
    options_.architecture = std::move(changed);
    options_.open_ended &= !removes;
}

void RiscvEncoder::on_end_of_source() {
    // Elsewhere the architecture grows with each instruction that is used, which must not change the ABI.
    if (line.preferences().source_chooses_abi)
        base_features_ =
            (declared_ - (feature::rv32 | feature::rv64)) | (as->address_size() == 8 ? feature::rv64 : feature::rv32);
    else
        check_word_size();
    check_abi();
    // GNU as aligns only the first `.text` by itself, and its sources know that.
    bool has_text = false;
    for (SectionId id = 1; id < as->section_count(); ++id)
        if (Section& section = as->section_at(id); (section.name == ".text" && !std::exchange(has_text, true)) ||
                                                   (section.has_instructions && line.preferences().aligns_all_code))
            section.alignment = std::max<uint64_t>(section.alignment, text_alignment_);
    // Nothing runs into the padding at the end of a section, and GNU as 2.40 leaves it zero if the linker may relax.
    static constexpr CodeMode ending{"", 1, pad_with_zeros};
    if (options_.relax && options_.architecture.is_classic())
        mode = &ending;
}

} // namespace tenon::riscv
