// Turns src/target/riscv/forms/*.txt into the tables that forms.h declares.
#include "table.h"
#include "target/riscv/forms.h"

namespace tenon::riscv {
namespace {

using namespace tools;

const std::map<std::string, unsigned> field_positions = {{"rd", 7},   {"f3", 12}, {"rs1", 15}, {"rs2", 20},
                                                         {"imm", 20}, {"f7", 25}, {"fmt", 25}, {"order", 25},
                                                         {"vm", 25},  {"f6", 26}, {"f5", 27},  {"nf", 29}};

struct Draft {
    Form form = {};
    std::string expansion;
};

// The first row of these tables stands for none.
template <typename Table>
uint8_t type_named(const Table& table, std::string_view name) {
    return std::max(index_named(table, name), 0);
}

uint32_t fixed_bits(const Row& row) {
    uint32_t word = 0;
    for (const std::string& term : split(row[2], ' ')) {
        size_t equals = term.find('=');
        if (equals != term.npos && field_positions.contains(term.substr(0, equals)))
            word |= std::stoul(term.substr(equals + 1), nullptr, 0) << field_positions.at(term.substr(0, equals));
        else if (term.starts_with("0x"))
            word |= std::stoul(term, nullptr, 0);
        else if (int opcode = index_named(opcodes, term); opcode >= 0)
            word |= opcodes[opcode].bits;
        else
            row.fail("unknown field " + term);
    }
    return word;
}

// One set of features for each way to meet the row's needs.
std::vector<Features> needs_of(const Row& row) {
    std::vector<Features> sets = {0};
    for (const std::string& term : words_of(row[3])) {
        std::vector<Features> grown;
        for (const std::string& name : split(term, '/')) {
            if (!feature(name))
                row.fail("unknown extension " + name);
            for (Features set : sets)
                grown.push_back(set | feature(name));
        }
        sets = grown;
    }
    return sets;
}

void add_operand(const Row& row, Form& form, const std::string& text) {
    size_t open = text.find('(');
    bool memory = open != text.npos;
    uint8_t reg = type_named(register_types, memory ? text.substr(open + 1, text.size() - open - 2) : text);
    uint8_t value = type_named(value_types, open == 0 ? "0" : text.substr(0, open));
    if (memory ? !reg || !value : !reg && !value)
        row.fail("unknown operand " + text);
    uint64_t classes = register_types[reg].classes;
    if (memory)
        classes = (classes & ~is_x) | is_memory;
    else if (value)
        classes = is_value;
    else if (classes & is_f && form.needs & in_x)
        classes ^= is_f | is_x;
    form.classes |= classes << class_bits * form.operand_count;
    form.registers[form.operand_count] = reg;
    form.values[form.operand_count++] = value;
}

void add_forms(const Row& row, std::vector<Draft>& drafts) {
    for (Features needs : needs_of(row)) {
        Draft draft{{0, needs, fixed_bits(row)}, row[4].empty() ? "none" : std::string(row[4])};
        if (size_of_word(draft.form.bits) == 2 && !row[0].starts_with("c.") && !row[0].starts_with('.'))
            draft.form.needs |= compress;
        for (std::string operand : split(row[1], ',')) {
            if (operand.ends_with('?')) {
                operand.pop_back();
                drafts.push_back(draft);
                drafts.back().form.bits |= value_types[type_named(value_types, operand)].if_absent;
            }
            add_operand(row, draft.form, operand);
        }
        drafts.push_back(draft);
    }
}

uint8_t syntax_of(const Form& form, unsigned operand) {
    unsigned classes = bits(form.classes, class_bits * operand, class_bits);
    if (!form.values[operand])
        return classes & is_x_or_f ? takes_x | takes_f : classes & (is_x | is_f | is_v);
    const ValueType& type = value_types[form.values[operand]];
    return type.keyword << syntax_keyword_shift | (type.role >= ValueRole::label ? takes_label : 0) |
           (type.role == ValueRole::keyword ? 0 : takes_number);
}

struct Tables {
    std::string forms, mnemonics;
    std::vector<std::string> names;
    size_t form_count = 0;

    void add(const std::string& name, const std::vector<Row>& rows) {
        std::vector<Draft> drafts;
        for (const Row& row : rows)
            add_forms(row, drafts);
        std::stable_partition(drafts.begin(), drafts.end(),
                              [](const Draft& draft) { return size_of_word(draft.form.bits) == 2; });
        uint8_t syntax[max_form_operands][2] = {};
        for (const auto& [form, expansion] : drafts) {
            for (unsigned i = 0; i < form.operand_count; ++i)
                syntax[i][i + 1 == form.operand_count] |= syntax_of(form, i);
            forms +=
                braced(listed(form.classes, form.needs, form.bits, form.operand_count) + "Expansion::" + expansion +
                       "," + braced(listed_all(form.registers)) + braced(listed_all(form.values))) +
                "\n";
        }
        std::string pairs;
        for (const auto& pair : syntax)
            pairs += braced(listed_all(pair));
        mnemonics += braced(quoted(name) + listed(form_count, drafts.size()) + braced(pairs)) + "\n";
        form_count += drafts.size();
        if (!name.starts_with('.'))
            names.push_back(name);
    }
};

Outputs generate(const std::vector<Row>& rows) {
    Tables tables;
    for (bool formats : {false, true})
        for (const auto& [name, group] : group_by_mnemonic(rows))
            if (name.starts_with('.') == formats)
                tables.add(name, group);
    return {{"riscv/forms.inc",
             array("constexpr Form forms", tables.forms) + array("constexpr MnemonicRow mnemonics", tables.mnemonics) +
                 "constexpr uint16_t mnemonic_count = " + std::to_string(tables.names.size()) + ";\n"},
            {"tenon/riscv_mnemonics.h", mnemonics_header("riscv", tables.names)}};
}

} // namespace
} // namespace tenon::riscv

int main(int argc, char** argv) { return tenon::tools::run_generator(argc, argv, tenon::riscv::generate); }
