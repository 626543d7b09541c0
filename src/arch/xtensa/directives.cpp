// Machine flags, `.begin` and `.end`, and the directives for literals.
#include "arch/statements.h"
#include "arch/targets.h"
#include "arch/wording.h"
#include "arch/xtensa/encoder.h"
#include "support/name_table.h"

#include <algorithm>

namespace tenon::xtensa {
namespace {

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

std::unique_ptr<Encoder> make_encoder(AssemblerCore& assembler) { return std::make_unique<XtensaEncoder>(assembler); }

XtensaEncoder::XtensaEncoder(AssemblerCore& assembler)
    : Encoder(assembler), flags_(line.options().machine_flags), narrows_(line.options().preferences.compress),
      outline_(line, assembler), literals_(line, assembler, *outline_) {
    traits = {.relocations = &xtensa::relocation_table(Target::xtensa),
              .comment = {'#', CommentMarks::Slashes::doubled},
              .align_is_exponent = false,
              .modifier_mark = '@',
              .watches_labels = true,
              .relaxation_reach = 2052,
              .stack_register = 1,
              .leaves_distances_in_data = true,
              .spare_distance = 64};
    mode = &only_mode;
    state = (flags_.transform ? transforms : State{}) | (flags_.long_calls ? long_calls : State{}) |
            (line.options().passes ? distances_are_final : State{});
    literals_->in_text |= flags_.text_section_literals;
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
                words.back() = as_word(words.back().constant, where);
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
    constexpr uint32_t of_regions = transforms | long_calls;
    state = (region.old_state & of_regions) | (state & ~of_regions);
    literals_->prefix = region.old_prefix;
    if (region.name != name || region.negated != negated)
        throw Error{where, "this `.end` does not match the last `.begin`", "that is here", region.location};
}

void XtensaEncoder::on_end_of_source() {
    for (const Region& region : *regions_)
        as->warn(region.location, "this `.begin` has no `.end`");
    settle_long_jumps();
    literals_->name_pool_words();
}

} // namespace tenon::xtensa
