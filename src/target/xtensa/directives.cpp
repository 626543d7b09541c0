// Machine flags, `.begin` and `.end`, and the directives for literals.
#include "support/name_table.h"
#include "target/targets.h"
#include "target/wording.h"
#include "target/xtensa/encoder.h"

#include <algorithm>

namespace tenon::xtensa {
namespace {

struct Processor {
    std::string_view name;
    Option first_missing;
};
constexpr Processor processors[] = {
    {"lx106", Option::windows}, {"esp8266", Option::windows}, {"esp32", Option::set_less}};
constexpr NameTable processor_table(processors);

// These steer choices that tenon does not make, or ask for what it does anyway.
constexpr std::string_view idle_flags[] = {"--target-align",
                                           "--no-target-align",
                                           "--trampolines",
                                           "--no-trampolines",
                                           "--no-auto-litpools",
                                           "--no-absolute-literals",
                                           "--abi-call0",
                                           "--abi-windowed",
                                           "--density",
                                           "--no-density",
                                           "--flix",
                                           "--no-generate-flix",
                                           "--no-allow-flix",
                                           "--separate-prop-tables",
                                           "--no-separate-prop-tables",
                                           "--warn-unaligned-targets",
                                           "-EL"};

constexpr std::string_view region_names[] = {"transform", "longcalls", "literal_prefix",   "target-align",
                                             "schedule",  "density",   "absolute-literals"};
constexpr NameTable region_table(region_names);
constexpr size_t max_regions = 10000;

constexpr CodeMode only_mode{};

std::pair<std::string_view, bool> read_region_name(Scanner& operands) {
    Location start = operands.location();
    do
        operands.word();
    while (operands.at < operands.end && *operands.at == '-' && operands.accept('-'));
    std::string_view word = operands.since(start);
    bool negated = equal_ignoring_case(word.substr(0, 3), "no-");
    return {named_row(region_table, "kind of region", word.substr(negated ? 3 : 0), word), negated};
}

} // namespace

std::unique_ptr<Encoder> make_encoder(Assembler& assembler) { return std::make_unique<XtensaEncoder>(assembler); }

XtensaEncoder::XtensaEncoder(Assembler& assembler)
    : Encoder(assembler), narrows_(line.options().preferences.compress), literals_(line, assembler) {
    traits = {.relocations = &xtensa::relocation_table(Target::xtensa),
              .comment = {'#', CommentMarks::Slashes::doubled},
              .align_is_exponent = false,
              .modifier_mark = '@',
              .watches_labels = true,
              .relaxation_reach = 2052,
              .stack_register = 1};
    mode = &only_mode;
    state = transforms;
    for (const std::string& flag : line.options().machine_flags)
        read_machine_flag(flag);
}

void XtensaEncoder::read_machine_flag(std::string_view flag) {
    if (flag.starts_with("--cpu=") || flag.starts_with("-mcpu=")) {
        const Processor* processor = processor_table.find(flag.substr(6));
        if (!processor)
            fail({}, "unknown Xtensa processor `{}`; the choices are `lx106` and `esp32`", flag.substr(6));
        processor_ = processor->name;
        first_missing_ = processor->first_missing;
    } else if (flag == "--transform" || flag == "--no-transform") {
        state = flag == "--transform" ? state | transforms : state & ~transforms;
    } else if (flag == "--longcalls" || flag == "--no-longcalls") {
        state = flag == "--longcalls" ? state | long_calls : state & ~long_calls;
    } else if (flag == "--link-relax" || flag == "--no-link-relax") {
        relocates_local_labels_ = flag == "--link-relax";
    } else if (flag == "--text-section-literals" || flag == "--auto-litpools" ||
               flag.starts_with("--auto-litpool-limit=")) {
        literals_->in_text = true;
    } else if (flag == "--no-text-section-literals") {
        literals_->in_text = line.options().preferences.self_contained;
    } else if (std::find(std::begin(idle_flags), std::end(idle_flags), flag) == std::end(idle_flags)) {
        fail({}, "`{}` is not supported for Xtensa", flag);
    }
}

bool XtensaEncoder::directive(std::string_view name, Scanner& operands) const {
    if (name == ".literal") {
        std::string_view label = line.reader().symbol_name(operands);
        if (label.empty())
            operands.fail_expected("the literal's name");
        operands.expect(',');
        std::vector<Value> words;
        do {
            Location where = operands.location();
            words.push_back(line.reader().expression(operands));
            if (words.back().is_constant())
                check_range(where, "a literal", words.back().constant, INT32_MIN, UINT32_MAX);
        } while (operands.accept(','));
        literals_->define(as->symbol_copying_name(label), words, label.data(),
                          section().has_instructions && !(state & unreachable));
    } else if (name == ".literal_position") {
        literals_->mark_position();
    } else if (name == ".begin") {
        begin_region(operands);
    } else if (name == ".end" && !operands.done()) {
        end_region(operands);
    } else if (name == ".frame") {
        operands.rest();
    } else {
        return false;
    }
    operands.expect_end();
    return true;
}

void XtensaEncoder::begin_region(Scanner& operands) const {
    Location where = operands.location();
    auto [name, negated] = read_region_name(operands);
    if (name == "absolute-literals" && !negated)
        fail(where, "absolute literals are not supported; neither the ESP8266 nor the ESP32 uses them");
    if (regions_->size() == max_regions)
        throw FatalError{{where, fmt::format("`.begin` is nested more than {} deep", max_regions)}};
    regions_->push_back({name, negated, state, literals_->prefix, where});
    uint32_t bit = name == "transform" ? transforms : name == "longcalls" ? long_calls : State{};
    state = negated ? state & ~bit : state | bit;
    if (name == "literal_prefix")
        literals_->prefix = as->diagnostics.sources.arena.copy(operands.rest());
}

void XtensaEncoder::end_region(Scanner& operands) const {
    Location where = operands.location();
    auto [name, negated] = read_region_name(operands);
    if (regions_->empty())
        fail(where, "this `.end` has no `.begin` before it");
    Region region = regions_->back();
    regions_->pop_back();
    state = (region.old_state & ~unreachable) | (state & unreachable);
    literals_->prefix = region.old_prefix;
    if (region.name != name || region.negated != negated)
        throw Error{where, "this `.end` does not match the last `.begin`", "that is here", region.location};
}

void XtensaEncoder::on_end_of_source() {
    for (const Region& region : *regions_)
        as->warn(region.location, "this `.begin` has no `.end`");
    settle_long_jumps();
}

} // namespace tenon::xtensa
