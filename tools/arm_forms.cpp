// Turns src/target/arm/forms/*.txt into the tables that forms.h declares. The heads of those files give the notation.
#include "table.h"

#include "target/arm/forms.h"

#include <bit>

namespace {

using namespace tenon::arm;
using namespace tenon::tools;
using Names = std::map<std::string, uint32_t, std::less<>>;
using std::string;

uint32_t look_up(const Row& row, const Names& names, std::string_view name) {
    auto found = names.find(name);
    if (found == names.end())
        row.fail("unknown name `" + string(name) + "`");
    return found->second;
}

uint32_t union_of(const Row& row, const Names& names, std::string_view list) {
    uint32_t all = 0;
    for (const string& name : split(list, '/'))
        all |= look_up(row, names, name);
    return all;
}

Names numbered(std::string_view list) {
    Names names;
    for (const string& name : split(list, ' '))
        names.emplace(name, names.size());
    return names;
}

// clang-format off
const Names register_sets = {
    {"any", 0xffff}, {"no_pc", 0x7fff}, {"no_sp", 0xdfff}, {"general", general_registers}, {"even", 0x1555},
    {"low", 0xff}, {"high", 0xff00}, {"low_lr", 0x40ff}, {"low_pc", 0x80ff}, {"below_r12", 0x0fff},
    {"below_sp", 0x1fff}, {"first", 1}, {"first_four", 0xf}, {"wmmx_control", 0xf0f}, {"wmmx_general", 0xf00},
    {"fp_numbers", 0xffb}, {"r9", 0x200}, {"r10", 0x400},
    {"ip", 0x1000}, {"sp", 0x2000}, {"lr", 0x4000}, {"pc", 0x8000},
};
const Names class_names = {
    {"single", single_class}, {"double", double_class}, {"quad", quad_class}, {"number", number_class},
    {"coprocessor", coprocessor_class}, {"coprocessor_register", coprocessor_register_class}, {"shifted", shifted_class},
};
const Names mode_names = {
    {"plain", plain_mode}, {"pre", pre_mode}, {"post", post_mode}, {"post_back", post_back_mode}, {"bare", bare_mode},
    {"option", option_mode}, {"user", user_mode}, {"one_lane", one_lane_mode}, {"all_lanes", all_lanes_mode},
    {"in_place", in_place_mode},
};
const Names shift_names = {{"none", 1}, {"lsl", 2}, {"lsr", 4}, {"asr", 8}, {"ror", 16}};
// The kinds of slot, and the classes that each takes unless its row says otherwise.
const Names kind_classes = {
    {"core", core_class}, {"vector", 0}, {"same", core_class | single_class | double_class | quad_class},
    {"successor", core_class}, {"base", core_class | updated_class}, {"number", number_class},
    {"complement", number_class}, {"mode", number_class | updated_class}, {"rotated", number_class},
    {"modified", number_class}, {"width", number_class}, {"last_bit", number_class},
    {"shifted", core_class | shifted_class}, {"shifted_by_register", shifted_by_register_class},
    {"extended", core_class | shifted_class}, {"offset", memory_class}, {"indexed", memory_class},
    {"elements", memory_class}, {"label", number_class}, {"branch", number_class}, {"core_list", core_list_class},
    {"only_register", core_list_class}, {"float_list", vector_list_class},
    {"vectors", vector_list_class | double_class | quad_class | lane_class}, {"lane", lane_class},
    {"left_shift", number_class}, {"right_shift", number_class}, {"real", real_class | number_class},
    {"zero", real_class | number_class}, {"vector_move", real_class | number_class},
    {"vector_logic", real_class | number_class}, {"keyword", keyword_class}, {"it_condition", keyword_class},
    {"fpa_constant", real_class | number_class},
};
// clang-format on
const Names keyword_groups = numbered("condition barrier endian interrupts status banked special flags fp_system");
const Names bank_names = numbered("none core single double quad p c fpa acc wr wc mvf mvd mvfx mvdx mvax dspsc");
const Names set_names = numbered("a32 coprocessor vfp neon thumb");
const Names type_families = numbered("x i s u p f bf");

/// A slot, with the parts that the generated code names instead of numbers.
struct Operand : Slot {
    string kind_name, relocation_name = "0";
};

uint8_t position(const string& text) { return text == "-" ? Slot::nowhere : std::stoi(text); }

void apply_setting(const Row& row, Operand& slot, const string& word, unsigned& runs) {
    size_t mark = word.find_first_of("=@");
    string key = word.substr(0, mark), value = mark == word.npos ? "" : word.substr(mark + 1);
    const std::map<string, uint8_t*> places = {
        {"base", &slot.base_at}, {"pre", &slot.pre_at}, {"up", &slot.up_at}, {"back", &slot.back_at}};
    if (size_t dots = word.find(".."); dots != word.npos) {
        slot.low = std::stoi(word), slot.high = std::stoi(word.substr(dots + 2));
    } else if (word[0] == '*') {
        slot.scale = std::stoi(word.substr(1));
    } else if (word[0] == '+') {
        slot.bias = std::stoi(word.substr(1));
    } else if (word[0] == ':') {
        slot.high |= std::stoi(value) << 4 * std::countr_zero(std::stoul(key.substr(1)) / 16);
    } else if (std::isdigit(word[0])) {
        if (!runs)
            std::fill_n(slot.runs, 4, Slot::Run{});
        slot.runs[runs++] = {uint8_t(std::stoi(key)), position(value)};
    } else if (places.contains(key)) {
        *places.at(key) = position(value);
    } else if (key == "registers" || key == "indexes") {
        (key == "indexes" ? slot.indexes : slot.registers) = look_up(row, register_sets, value);
    } else if (key == "takes") {
        slot.classes = union_of(row, class_names, value);
    } else if (key == "modes") {
        slot.modes = union_of(row, mode_names, value);
    } else if (key == "shifts") {
        slot.shifts = union_of(row, shift_names, value);
    } else if (key == "group") {
        slot.bias = look_up(row, keyword_groups, value);
    } else if (key == "bank") {
        slot.bank = look_up(row, bank_names, value);
    } else if (key == "relocation") {
        slot.relocation_name = value;
    } else {
        row.fail("unknown setting `" + word + "`");
    }
}

/// One choice among the types that a suffix such as `su8-32` stands for.
struct TypeChoice {
    uint32_t accepted = 1; // Bit 0 is no suffix.
    unsigned size_log = 0;
    bool marks_unsigned = false;
};

std::vector<TypeChoice> type_choices(const Row& row, string text) {
    if (text.empty() || text == "*")
        return {{text.empty() ? 1 : ~0u}};
    bool optional = text.back() == '?';
    size_t digits = text.find_first_of("1368"), dash = text.find('-');
    string family = text.substr(0, digits);
    unsigned first = std::stoi(text.substr(digits)),
             last = dash == text.npos ? first : std::stoi(text.substr(dash + 1));
    std::vector<TypeChoice> choices;
    for (const string& one : split(family == "su" ? "s,u" : family, ',')) {
        for (unsigned size = first; size <= last; size *= 2) {
            TypeChoice choice{optional, unsigned(std::countr_zero(size / 8)), family == "su" && one == "u"};
            // A type may be more precise than the instruction needs.
            for (const string& name : split(one == "x" ? "x,i,s,u,p,f,bf" : one == "i" ? "i,s,u" : one, ','))
                choice.accepted |= 2u << (4 * look_up(row, type_families, name) + choice.size_log);
            choices.push_back(choice);
        }
    }
    return choices;
}

class Generator {
public:
    Outputs run(const std::vector<Row>& rows) {
        for (const Row& row : rows)
            if (row[0] == "let")
                definitions_[string(row[1])] = operand(row, row[2]);
        for (const Row& row : rows) {
            if (row[0] == "set")
                set_ = FormSet(look_up(row, set_names, row[1]));
            else if (row[0] != "let")
                add_row(row);
        }
        return outputs();
    }

private:
    Operand operand(const Row& row, std::string_view text) {
        std::vector<string> words = split(text, ' ');
        string name = words[0].starts_with("=0") ? "same" : words[0];
        size_t start = name.find_first_not_of("=-~"), at = name.find('@');
        string prefix = name.substr(0, start), stem = name.substr(start, at - start);
        Operand slot;
        if (definitions_.contains(stem))
            slot = definitions_[stem];
        else
            slot.kind_name = stem, slot.classes = look_up(row, kind_classes, stem);
        if (at != name.npos)
            slot.runs[0].at = position(name.substr(at + 1));
        unsigned runs = 0;
        for (size_t i = 1; i < words.size(); ++i)
            apply_setting(row, slot, words[i], runs);
        if (slot.kind_name == "core")
            slot.classes = slot.registers == general_registers ? 0x7fff : slot.registers;
        for (char mark : prefix) {
            slot.classes = mark == '=' ? literal_class : slot.classes;
            slot.modes |= mark == '-' ? negated_mode : mark == '~' ? inverted_mode : 0;
        }
        return slot;
    }

    uint16_t intern(const Operand& slot) {
        string runs;
        for (Slot::Run run : slot.runs)
            runs += braced(listed(run.width, run.at));
        size_t index = slot_pool_.add(braced(
            listed(slot.classes) + "SlotKind::" + slot.kind_name + "," + listed(slot.bias, slot.shifts) + braced(runs) +
            listed(slot.low, slot.high, slot.registers, slot.indexes, slot.scale, slot.modes) + slot.relocation_name +
            "," + listed(slot.base_at, slot.pre_at, slot.up_at, slot.back_at, slot.bank)));
        if (index == slots_.size())
            slots_.push_back(slot);
        return index;
    }

    // Spreads a row with `F` or `V` operands over the banks of registers.
    void add_row(const Row& row) {
        struct Variant {
            char letter;
            string precision, needs;
            uint32_t bits;
        };
        std::vector<string> operands = split(row[1], ',');
        auto generic =
            std::find_if(operands.begin(), operands.end(), [](auto& o) { return o[0] == 'F' || o[0] == 'V'; });
        if (generic == operands.end())
            return add_forms(row, string(row[0]), operands, 0, "");
        char mark = (*generic)[0];
        size_t quad = row[4].find("q@");
        uint32_t quad_bit = 1u << (quad == string::npos ? 6 : std::stoi(string(row[4].substr(quad + 2))));
        using Variants = std::vector<Variant>;
        for (const Variant& variant :
             mark == 'V' ? Variants{{'D', "", "", 0}, {'Q', "", "", quad_bit}}
                         : Variants{{'S', "32", "", 0x200}, {'D', "64", "dp", 0x300}, {'S', "16", "fp16", 0x100}}) {
            std::vector<string> named = operands;
            for (string& name : named)
                name[0] = name[0] == mark ? variant.letter : name[0];
            string mnemonic;
            for (const string& part : split(row[0], '.'))
                mnemonic += (mnemonic.empty() ? "" : ".") + part + (part == "f" ? variant.precision : "");
            add_forms(row, mnemonic, named, variant.bits, variant.needs);
        }
    }

    Features features(const Row& row, const string& list) const {
        constexpr Features of_set[] = {feature::a32, feature::coprocessors, feature::vfp, feature::neon,
                                       feature::thumb};
        Features all = of_set[int(set_)];
        for (const string& name : words_of(list)) {
            int index = index_named(feature_names, name);
            if (index < 0)
                row.fail("unknown feature `" + name + "`");
            all |= Features{1} << index;
        }
        return all;
    }

    void add_forms(const Row& row, const string& mnemonic, const std::vector<string>& operands, uint32_t bits,
                   const string& needs) {
#define TENON_ROW(name) {#name, rule::name},
        static const Names rule_names = {TENON_ARM_RULES(TENON_ROW){"short", rule::shorthand}};
        size_t digits = row[2].size();
        if ((digits != 8 && digits != (set_ == FormSet::thumb ? 4 : 2)) || operands.size() > 6)
            row.fail("wrong number of digits or operands");
        Form form{features(row, string(row[3]) + " " + needs),
                  uint32_t(std::stoul(string(row[2]), nullptr, 16)) | bits};
        form.size = digits / 4 * 2;
        form.set = set_;
        for (const string& text : operands)
            form.slots[form.operand_count++] = intern(operand(row, text));

        uint8_t size_at = Slot::nowhere, unsigned_at = 24, narrows = 0;
        for (const string& word : split(row[4], ' ')) {
            if (word.starts_with("size@") || word.starts_with("u@"))
                (word[0] == 'u' ? unsigned_at : size_at) = position(word.substr(word.find('@') + 1));
            else if (word == "narrows")
                narrows = 1;
            else if (!word.starts_with("q@"))
                form.rules |= look_up(row, rule_names, word);
        }
        if (set_ == FormSet::vfp && form.needs & feature::fp16)
            form.rules |= rule::always;
        form.rules |= form.size == 2 ? rule::narrow : rule::wide;
        if (!(form.rules & (rule::s | rule::sets | rule::natural)))
            form.rules |= rule::keeps;
        if (set_ != FormSet::thumb && form.bits >> 28 == 0xe && !(form.rules & rule::always))
            form.rules |= rule::conditional;

        std::vector<string> parts = split(mnemonic, '.');
        parts.resize(3);
        for (const TypeChoice& type : type_choices(row, parts[1])) {
            Form typed = form;
            typed.types[0] = type.accepted;
            typed.types[1] = type_choices(row, parts[2])[0].accepted;
            typed.element = 8 << (type.size_log - narrows);
            typed.bits |= uint64_t{type.size_log - narrows} << size_at | uint64_t{type.marks_unsigned} << unsigned_at;
            forms_[parts[0]].push_back(typed);
        }
    }

    string mnemonic_row(const string& name, const std::vector<Form>& forms, size_t first) const {
        MnemonicRow row{};
        size_t a32_only = 0, thumb_only = 0;
        for (const Form& form : forms) {
            a32_only += form.set == FormSet::a32;
            thumb_only += form.set == FormSet::thumb;
            row.takes_s |= !(form.rules & rule::keeps);
            for (uint8_t i = 0; i < form.operand_count; ++i) {
                const Operand& slot = slots_[form.slots[i]];
                row.classes |= slot.classes;
                row.keywords |= (slot.classes == keyword_class) << slot.bias % 16;
                if (slot.classes & (number_class - 1))
                    row.register_operands = std::max<uint8_t>(row.register_operands, i + 1);
            }
        }
        size_t end = first + forms.size();
        return braced('"' + name + "\"," + listed(name.size(), row.classes) + braced(listed(first, first + a32_only)) +
                      braced(listed(end - thumb_only, end)) + listed(row.keywords, row.register_operands, row.takes_s));
    }

    string form_row(const Form& form) const {
        auto classes = [&](unsigned index) { return form.operand_count ? slots_[form.slots[index]].classes : ~0u; };
        string needs =
            "Features{" + std::to_string(uint64_t(form.needs >> 64)) + "} << 64 | " + listed(uint64_t(form.needs));
        return braced(needs + listed(form.bits, form.rules) +
                      braced(listed(classes(0), classes(form.operand_count - 1))) + braced(listed_all(form.types)) +
                      braced(listed_all(std::span(form.slots, form.operand_count))) +
                      listed(form.operand_count, form.size, form.element) + "FormSet" + braced(listed(int(form.set))));
    }

    // GNU's divided syntax has no Thumb-2 forms of the instructions that Thumb-1 has, but `=value` may become a move.
    void restrict_wide_twins(std::vector<Form>& forms) const {
        auto is_old = [](const Form& form) { return form.size == 2 && !(form.rules & rule::unrestricted); };
        if (std::none_of(forms.begin(), forms.end(), is_old))
            return;
        for (Form& form : forms) {
            const Operand& source = slots_[form.slots[1]];
            bool is_move = source.classes == literal_class && source.kind_name != "label";
            if (form.set == FormSet::thumb && form.size == 4 && form.needs & (feature::v6t2 | feature::baseline) &&
                !is_move)
                form.rules |= rule::unrestricted;
        }
    }

    Outputs outputs() {
        string form_text, mnemonic_text;
        std::vector<string> names;
        size_t count = 0;
        for (auto& [name, forms] : forms_) {
            std::stable_sort(forms.begin(), forms.end(), [](const Form& a, const Form& b) { return a.set < b.set; });
            mnemonic_text += mnemonic_row(name, forms, count) + "\n";
            names.push_back(name);
            restrict_wide_twins(forms);
            for (const Form& form : forms)
                form_text += form_row(form) + "\n";
            count += forms.size();
        }
        return {{"arm/forms.inc", array("const Slot slot_table", slot_pool_.text()) +
                                      array("const Form form_table", form_text) +
                                      array("constexpr MnemonicRow mnemonic_table", mnemonic_text)},
                {"tenon/arm_mnemonics.h", mnemonics_header("arm", names)}};
    }

    FormSet set_ = FormSet::a32;
    std::map<string, Operand> definitions_;
    std::vector<Operand> slots_;
    Pool slot_pool_;
    std::map<string, std::vector<Form>> forms_;
};

} // namespace

int main(int argc, char** argv) {
    return run_generator(argc, argv, [](const std::vector<Row>& rows) { return Generator().run(rows); });
}
