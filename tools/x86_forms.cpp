// Turns src/target/x86/forms/*.txt into the tables that src/target/x86/form.h describes.
#include "support/name_table.h"
#include "table.h"
#include "target/x86/form.h"

#include <algorithm>

namespace tenon::x86 {
namespace {

using std::string;
using std::to_string;
using tools::Row;
using tools::split;
using Words = std::vector<string>;

constexpr uint64_t span(Class first, Class last) { return low_mask(last + 1) & ~low_mask(first); }
constexpr uint64_t only(Class one) { return span(one, one); }

constexpr uint64_t any_memory = span(is_memory, is_m512), addresses = span(is_memory, is_zmm_indexed);
constexpr uint64_t signed8 = span(is_one, is_negative7), either8 = span(is_one, is_positive8) | only(is_symbolic);
constexpr uint64_t signed32 = span(is_one, is_negative31) | only(is_symbolic), any_number = span(is_one, is_symbolic);
constexpr uint64_t unsigned32 = only(is_one) | only(is_positive7) | only(is_positive8) |
                                span(is_wrapped16, is_positive16) | only(is_positive31) |
                                span(is_wrapped32, is_positive32);
constexpr uint8_t any = OperandType::any, all_syntaxes = 15, gnu_syntaxes = 3, nasm_syntax = 4;

// clang-format off
const std::map<string, OperandType> named_types = {
    {"r8",  {span(is_al, is_r8), Role::reg, any}},    {"r16", {span(is_ax, is_r16), Role::reg, any}},
    {"r32", {span(is_eax, is_r32), Role::reg, any}},  {"r64", {span(is_rax, is_r64), Role::reg, any}},
    {"not_eax", {only(is_r32), Role::reg, any}},      {"sreg", {only(is_segment), Role::reg, any}},
    {"cr",  {only(is_control), Role::reg, any}},      {"dr",  {only(is_debug), Role::reg, any}},
    {"tr",  {only(is_test), Role::reg, any}},         {"sti", {span(is_st0, is_st), Role::reg, any}},
    {"mm",  {only(is_mm), Role::reg, any}},           {"xmm", {only(is_xmm), Role::reg, any}},
    {"ymm", {only(is_ymm), Role::reg, any}},          {"zmm", {only(is_zmm), Role::reg, any}},
    {"k",   {only(is_mask), Role::reg, any}},         {"bnd", {only(is_bound), Role::reg, any}},
    {"tmm", {only(is_tile), Role::reg, any}},

    {"al",  {only(is_al), Role::implied, any}},   {"ax",  {only(is_ax), Role::implied, any}},
    {"eax", {only(is_eax), Role::implied, any}},  {"rax", {only(is_rax), Role::implied, any}},
    {"cl",  {only(is_cl), Role::implied, any}},   {"dx",  {only(is_dx), Role::implied, any}},
    {"st0", {only(is_st0), Role::implied, any}},  {"xmm0", {only(is_xmm), Role::implied, 0}},
    {"cx",  {only(is_r16), Role::implied, 1}},
    {"ecx", {only(is_r32), Role::implied, 1}},    {"rcx", {only(is_r64), Role::implied, 1}},
    {"edx", {only(is_r32), Role::implied, 2}},    {"rdx", {only(is_r64), Role::implied, 2}},
    {"ebx", {only(is_r32), Role::implied, 3}},    {"rbx", {only(is_r64), Role::implied, 3}},
    {"es",  {only(is_segment), Role::implied, 0}}, {"cs", {only(is_segment), Role::implied, 1}},
    {"ss",  {only(is_segment), Role::implied, 2}}, {"ds", {only(is_segment), Role::implied, 3}},
    {"fs",  {only(is_segment), Role::implied, 4}}, {"gs", {only(is_segment), Role::implied, 5}},
    {"1",   {only(is_one), Role::implied, any}},   {"3",  {only(is_positive7), Role::implied, 3}},

    {"i4",  {span(is_one, is_positive7), Role::in_immediate, any}},
    {"s8",  {signed8, Role::immediate, any, 1}},
    {"i8",  {either8, Role::immediate, any, 1}},
    {"i16", {span(is_one, is_negative16) | only(is_symbolic), Role::immediate, any, 2}},
    {"i32", {any_number & ~only(is_wide), Role::immediate, any, 4}},
    {"u32", {unsigned32, Role::immediate, any, 4}},
    {"i64", {any_number, Role::immediate, any, 8}},
    {"symbol64", {only(is_symbolic), Role::immediate, any, 8}},
    {"rel",   {any_number, Role::relative, any, 0}},  {"rel8",  {any_number, Role::relative, any, 1}},
    {"rel16", {any_number, Role::relative, any, 2}},  {"rel32", {any_number, Role::relative, any, 4}},
};

const std::map<string, Role> memory_roles = {
    {"m", Role::rm}, {"moffs", Role::offset}, {"si", Role::string_source}, {"bx", Role::string_source},
    {"es_di", Role::string_destination},
};

const std::map<string, uint32_t> flag_notes = {
    {"lock", Form::lockable}, {"rep", Form::repeatable}, {"bnd", Form::branches}, {"relaxes", Form::relaxes},
    {"default", Form::default_size}, {"stack", Form::default_size | Form::uses_stack}, {"sized", Form::ambiguous},
    {"optimization", Form::optimization}, {"sib", Form::needs_sib}, {"distinct", Form::distinct_registers},
    {"unnamed", Form::no_opcode},
};

// What stands for a `(family)` in a name. Each entry has the spellings of one condition; `!` marks NASM's.
const std::map<string, Words> families = {
    {"cc", {"o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p pe", "np po", "l nge",
            "ge nl", "le ng", "g nle"}},
    {"sse", {"eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"}},
    {"avx", {"eq eq_oq", "lt lt_os", "le le_os", "unord unord_q", "neq neq_uq", "nlt nlt_us", "nle nle_us", "ord ord_q",
             "eq_uq", "nge nge_us", "ngt ngt_us", "false false_oq", "neq_oq", "ge ge_os", "gt gt_os", "true true_uq",
             "eq_os", "lt_oq", "le_oq", "unord_s", "neq_us", "nlt_uq", "nle_uq", "ord_s", "eq_us", "nge_uq", "ngt_uq",
             "false_os", "neq_os", "ge_oq", "gt_oq", "true_us"}},
    {"int", {"eq", "lt !nge", "le !ngt", "", "neq", "nlt !ge", "nle !gt"}},
    {"xop", {"lt", "le", "gt", "ge", "eq", "neq", "false", "true"}},
    {"halves", {"lqlq", "hqlq", "", "", "", "", "", "", "", "", "", "", "", "", "", "", "lqhq", "hqhq"}},
};
// clang-format on

Words words_of(std::string_view text) {
    Words words = split(text, ' ');
    std::erase_if(words, [](const string& word) { return word.empty() || word == "-"; });
    return words;
}

template <typename Range, typename T>
int index_in(const Range& range, const T& value) {
    auto found = std::find(std::begin(range), std::end(range), value);
    return found == std::end(range) ? -1 : int(found - std::begin(range));
}

bool has(const Words& words, std::string_view word) { return index_in(words, word) >= 0; }

uint8_t syntaxes_in(const Words& notes) {
    uint8_t chosen = has(notes, "gnu") * gnu_syntaxes | has(notes, "nasm") << 2 | has(notes, "fasm") << 3;
    return chosen ? chosen : all_syntaxes;
}

/// One of the encodings that a row stands for.
struct Variant {
    Encoding encoding = Encoding::legacy;
    bool mmx = false;
    /// The extensions for 128 bits, and for more.
    string needs, wide_needs;
    unsigned length = 0;
};

/// A Form, with what goes into the columns rather than into the Form itself.
struct Entry {
    Form form = {};
    std::vector<OperandType> operands;
    uint8_t syntaxes = all_syntaxes, modes = 7;
    uint16_t suffixes = 0;
};

struct Group {
    string name;
    uint8_t flags = 0;
    std::vector<Entry> entries;
};

std::vector<Variant> variants_in(const Words& notes) {
    std::vector<Variant> variants;
    for (const string& note : notes) {
        size_t colon = note.find(':');
        string kind = colon == note.npos ? "" : note.substr(0, colon), needs = note.substr(colon + 1);
        string first = needs.substr(0, needs.find_first_of("+/"));
        if (colon == 0 || find_feature(first) < 0)
            continue;
        auto starts = [&](const Words& stems) {
            return std::any_of(stems.begin(), stems.end(), [&](const string& s) { return first.starts_with(s); });
        };
        Encoding encoding = kind == "vex"                                  ? Encoding::vex
                            : !kind.empty()                                ? Encoding::legacy
                            : starts({"avx512"})                           ? Encoding::evex
                            : starts({"avx", "fma", "f16c", "bmi", "amx"}) ? Encoding::vex
                            : starts({"xop", "tbm", "lwp"})                ? Encoding::xop
                                                                           : Encoding::legacy;
        Words by_length = split(needs, '/');
        variants.push_back({encoding, kind == "mmx" || first == "mmx", by_length.front(), by_length.back()});
    }
    if (variants.empty())
        variants.emplace_back();
    return variants;
}

/// Makes one Entry from a row.
class EntryBuilder {
public:
    EntryBuilder(const Row& row, const Variant& variant, bool scales, bool shared)
        : row_(row), variant_(variant), notes_(words_of(row[3])), scales_(scales), shared_(shared) {}

    Entry build() {
        form_.encoding = variant_.encoding;
        form_.length = has(notes_, "l1") ? 1 : variant_.length;
        read_opcode();
        for (const string& text : split(row_[1], ','))
            read_operand(text);
        assign_roles();
        read_notes();
        if (evex())
            read_evex_notes();
        return entry_;
    }

private:
    bool evex() const { return form_.encoding == Encoding::evex; }

    void read_opcode() {
        bool has_opcode = false;
        for (const string& word : words_of(row_[2])) {
            int map = index_in(Words{"", "0f", "0f38", "0f3a"}, word),
                prefix = index_in(Words{"", "66", "f3", "f2"}, word);
            if (index_in(Words{"o8", "o16", "o32", "o64", "d64"}, word) >= 0) {
                form_.operand_size = std::stoi(word.substr(1)) / 8;
                form_.w = word == "o64" ? 8 : 0;
            } else if (word == "a16" || word == "a32" || word == "a64") {
                form_.address_size = std::stoi(word.substr(1)) / 8;
            } else if (word == "w0" || word == "w1") {
                form_.w = word == "w1" ? 8 : 0;
            } else if (word == "wait") {
                form_.flags |= Form::waits;
            } else if (word.starts_with("map")) {
                form_.map = std::stoi(word.substr(3));
            } else if (word[0] == '/') {
                form_.flags |= Form::has_modrm;
                takes_reg_ = word == "/r";
                form_.modrm = takes_reg_ ? 0 : (word[1] - '0') << 3;
            } else if (!form_.map && !has_opcode && map > 0) {
                form_.map = map;
            } else if (!form_.map && !has_opcode && prefix > 0) {
                form_.prefix = variant_.mmx && scales_ ? 0 : prefix;
            } else if (!has_opcode) {
                has_opcode = true;
                form_.opcode = std::stoi(word, nullptr, 16);
                form_.flags |= word.ends_with("+cc") * Form::adds_condition;
                adds_register_ = word.ends_with("+r");
            } else if (!(form_.flags & Form::has_modrm)) {
                form_.flags |= Form::has_modrm;
                form_.modrm = std::stoi(word, nullptr, 16);
                whole_modrm_ = true;
            } else if (word == "cc") {
                form_.flags |= Form::ends_in_condition;
            } else {
                form_.flags |= Form::ends_in_opcode;
                form_.opcode = std::stoi(word, nullptr, 16);
            }
        }
    }

    // Spells out an operand whose size follows the vector's length.
    string at_length(const string& text) const {
        unsigned bits = variant_.mmx ? 64 : 128 << variant_.length;
        auto vector = [&](unsigned width) -> string {
            return variant_.mmx ? "mm" : width == 512 ? "zmm" : width == 256 ? "ymm" : "xmm";
        };
        if (int part = index_in(Words{"vm", "hm", "qm", "om"}, text); part >= 0)
            return vector(bits >> part) + "/m" + to_string(bits >> part);
        if (text == "v" || text == "h")
            return vector(text == "v" ? bits : bits / 2);
        if (text == "mv")
            return "m" + to_string(bits);
        if (text == "count")
            return variant_.mmx ? "mm/m64" : "xmm/m128";
        if (text == "accumulator")
            return Words{"al", "ax", "eax", "rax"}[std::countr_zero(form_.operand_size)];
        if (text.substr(1, 3) == "sib")
            return vector(text[0] == 'v' ? bits : bits / 2) + "-indexed" + text.substr(4);
        return text.starts_with("r/m") ? "r" + text.substr(3) + text.substr(1) : text;
    }

    void read_operand(const string& text) {
        Words name_and_role = split(text, ':');
        OperandType type = {0, Role::implied, any, 0};
        for (const string& part : split(at_length(name_and_role[0]), '/'))
            add_alternative(type, part);
        if (evex())
            type.classes |= (type.classes & (only(is_xmm) | only(is_ymm))) << 1;
        if (type.role == Role::immediate)
            fit_immediate(type, text);
        entry_.operands.push_back(type);
        marks_.push_back(name_and_role.size() > 1 ? name_and_role[1] : "");
    }

    void add_alternative(OperandType& type, const string& part) {
        uint64_t earlier = type.classes;
        size_t digits = std::min(part.find_first_of("0123456789"), part.size());
        string stem = part.substr(0, digits);
        if (auto named = named_types.find(part); named != named_types.end()) {
            type = named->second;
        } else if (!memory_roles.count(stem) && !stem.ends_with("-indexed")) {
            row_.fail("unknown operand " + part);
        } else if (digits == part.size()) {
            type = {any_memory, Role::rm, any, 0};
        } else {
            int size = index_in(size_bytes, std::stoi(part.substr(digits)) / 8);
            if (!form_.memory_size)
                form_.memory_size = size;
            if (stem.ends_with("-indexed"))
                type = {only(Class(is_xmm_indexed + stem[0] - 'x')), Role::rm, any, 0};
            else
                type = {only(is_memory) | only(Class(is_memory + size)), memory_roles.at(stem), any, 0};
        }
        type.classes |= earlier;
    }

    // What an immediate may be depends on the size that it is widened to.
    void fit_immediate(OperandType& type, const string& text) {
        unsigned size = form_.operand_size;
        if (text == "s8" || (text == "i32" && size == 8))
            form_.flags |= Form::signed_immediate;
        if (text == "s8")
            type.classes |= size == 2 ? only(is_wrapped16) : size == 4 ? only(is_wrapped32) : 0;
        else if (text == "i32" && size == 8)
            type.classes = signed32;
        else if (text == "i8" && size == 1)
            type.classes |= only(is_negative8);
    }

    // Memory, or else the last register, goes in r/m. The other registers take reg, vvvv and the immediate in turn.
    void assign_roles() {
        std::vector<OperandType>& operands = entry_.operands;
        std::vector<size_t> free;
        bool has_rm = whole_modrm_;
        for (size_t i = 0; i < operands.size(); ++i) {
            if (marks_[i] == "m" || marks_[i] == "rm")
                operands[i].role = Role::rm;
            else if (marks_[i] == "v")
                operands[i].role = Role::vvvv;
            else if (marks_[i].empty() && operands[i].role == Role::reg)
                free.push_back(i);
            has_rm |= operands[i].role == Role::rm;
        }
        if (!has_rm && !free.empty()) {
            operands[free.back()].role = adds_register_ ? Role::in_opcode : Role::rm;
            free.pop_back();
        } else if (!has_rm && form_.flags & Form::has_modrm) {
            form_.modrm |= 0xc0;
        }
        for (size_t i = 0; i < free.size(); ++i)
            operands[free[i]].role = std::array{Role::reg, Role::vvvv, Role::in_immediate}.at(i + !takes_reg_);
        if (form_.encoding == Encoding::legacy && shared_)
            std::erase_if(operands, [](const OperandType& type) { return type.role == Role::vvvv; });
        note_positions();
    }

    void note_positions() {
        form_.reg = form_.rm = form_.vvvv = form_.immediate = Form::absent;
        form_.operand_count = entry_.operands.size();
        for (uint8_t i = 0; i < form_.operand_count; ++i) {
            const OperandType& type = entry_.operands[i];
            bool usual = type.fixed == any && !(type.classes & span(is_xmm_indexed, is_zmm_indexed));
            if (type.role == Role::reg || marks_[i] == "rm")
                form_.reg = i;
            if (type.role == Role::rm || type.role == Role::in_opcode)
                form_.rm = i;
            else if (type.role == Role::vvvv)
                form_.vvvv = i;
            else if ((type.role == Role::immediate || type.role == Role::relative) && form_.immediate == Form::absent)
                form_.immediate = i, form_.immediate_size = type.size;
            else
                usual &= type.role == Role::reg || type.role == Role::implied;
            if (type.role == Role::relative)
                form_.flags |= Form::relative_target;
            if (!usual)
                form_.flags |= Form::irregular;
            if (type.classes & span(is_xmm_indexed, is_zmm_indexed))
                form_.flags |= Form::distinct_registers;
        }
    }

    void read_notes() {
        for (const string& note : notes_) {
            if (auto flag = flag_notes.find(note); flag != flag_notes.end())
                form_.flags |= flag->second;
            if (note[0] == ':')
                add_suffix(note.substr(1));
        }
        if (form_.operand_size && std::none_of(notes_.begin(), notes_.end(), [](auto& n) { return n[0] == ':'; }))
            add_suffix(string(1, "bwlq"[std::countr_zero(form_.operand_size)]));
        if (form_.encoding != Encoding::legacy && (has(notes_, "xyz") || (has(notes_, "xy") && form_.length < 2)))
            add_suffix(string(1, "xyz"[form_.length]));
        if (form_.encoding != Encoding::legacy && has(notes_, "reversible"))
            form_.flags |= Form::reversible;
        if (form_.address_size ||
            form_.flags & (Form::waits | Form::ends_in_opcode | Form::no_opcode | Form::needs_sib |
                           Form::distinct_registers | Form::reversible | Form::ends_in_condition))
            form_.flags |= Form::irregular;

        if (whole_modrm_ && form_.modrm < 0xc0)
            form_.flags |= Form::irregular;
        form_.flags |= (form_.prefix || form_.operand_size == 2) * Form::prefixed;

        bool wide = has(notes_, "only64") || form_.operand_size == 8 ||
                    (form_.w && (form_.encoding == Encoding::legacy || has(notes_, ":q")));
        for (const OperandType& type : entry_.operands)
            wide |= (type.classes & span(is_rax, is_r64)) && !(type.classes & span(is_al, is_r32));
        entry_.modes = (wide ? 4 : 7) & (has(notes_, "no64") ? 3 : 7);
        entry_.syntaxes = syntaxes_in(notes_);
        Words needs = split(variant_.length ? variant_.wide_needs : variant_.needs, '+');
        for (size_t i = 0; i < needs.size(); ++i)
            form_.features[i] = find_feature(needs[i]);
    }

    void add_suffix(const string& name) {
        int suffix = index_in(suffix_names, name);
        if (suffix <= 0)
            return;
        entry_.suffixes |= 1 << suffix;
        form_.suffix = form_.suffix ? form_.suffix : suffix;
    }

    void read_evex_notes() {
        form_.w |= has(notes_, "ew1") * 8;
        bool widest = !scales_ || form_.length == 2;
        form_.flags |= !has(notes_, "nomask") * Form::maskable | !widest * Form::needs_vl;
        form_.flags |= widest * (has(notes_, "er") * Form::rounds | has(notes_, "sae") * Form::suppresses);
        form_.broadcast_size = has(notes_, "b16") ? 2 : !has(notes_, "b") ? 0 : form_.w ? 8 : 4;
        if (form_.broadcast_size)
            entry_.operands.at(form_.rm).classes |= only(is_broadcast);
        unsigned unit = size_bytes[form_.memory_size];
        for (unsigned element : {1, 2, 4, 8})
            unit = has(notes_, "n" + to_string(element)) ? element : unit;
        form_.displacement_shift = unit ? std::countr_zero(unit) : 0;
    }

    const Row& row_;
    Variant variant_;
    Words notes_, marks_;
    /// Whether any operand follows the vector length, and whether the row also has VEX forms.
    bool scales_, shared_;
    bool takes_reg_ = false, whole_modrm_ = false, adds_register_ = false;
    Entry entry_;
    Form& form_ = entry_.form;
};

bool overlap(const Entry& a, const Entry& b) {
    return a.syntaxes & b.syntaxes && a.modes & b.modes &&
           std::equal(a.operands.begin(), a.operands.end(), b.operands.begin(), b.operands.end(),
                      [](const OperandType& x, const OperandType& y) {
                          return (x.classes & y.classes & (x.classes & addresses ? addresses : ~0ull)) != 0;
                      });
}

bool passes(const Entry& entry, unsigned filter) {
    const Form& form = entry.form;
    if (filter < by_suffix)
        return entry.syntaxes >> filter / 3 & 1 && entry.modes >> filter % 3 & 1;
    if (filter < by_default)
        return filter == by_suffix || entry.suffixes >> (filter - by_suffix) & 1;
    if (filter < by_count)
        return !(form.flags & Form::default_size) ||
               (filter == by_default ? form.operand_size == 2 : form.operand_size > 2 && !form.w);
    if (filter < by_dialect_with_modrm)
        return form.operand_count == filter - by_count;
    if (filter < with_evex)
        return passes(entry, filter - by_dialect_with_modrm) &&
               std::none_of(entry.operands.begin(), entry.operands.end(),
                            [](auto t) { return t.role == Role::offset; });
    return filter == with_evex && form.encoding == Encoding::evex;
}

string listed(const std::vector<uint64_t>& numbers) {
    string text;
    for (uint64_t number : numbers)
        text += to_string(number) + (number >> 63 ? "u," : ",");
    return text;
}

string braced(const std::vector<uint64_t>& numbers) { return "{" + listed(numbers) + "},"; }

/// Gives each distinct row of an array an index.
struct Pool {
    std::map<string, uint64_t> indexes;
    string text;

    uint64_t operator()(const string& row) {
        auto [entry, added] = indexes.emplace(row, indexes.size());
        text += added ? row + "\n" : "";
        return entry->second;
    }
};

class Generator {
public:
    tools::Outputs run(const std::vector<Row>& rows) {
        for (const Row& row : rows)
            if (!row[1].starts_with("="))
                add_row(row);
        // Of two spellings that clash, a mnemonic's own name comes first, and a name made with a suffix last.
        for (bool conditional : {false, true})
            for (size_t id = 0; id < groups_.size(); ++id)
                if (conditional == bool(groups_[id].flags & Spelling::conditional))
                    spell(id, "", 0, all_syntaxes);
        for (const Row& row : rows)
            if (row[1].starts_with("="))
                add_alias(row);
        for (size_t id = 0; id < groups_.size(); ++id)
            spell_with_suffixes(id);
        return {{"x86/forms.inc", tables()}, {"tenon/x86_mnemonics.h", header()}};
    }

private:
    struct Name {
        string text;
        unsigned condition, suffix, syntaxes;
    };

    void add_row(const Row& row) {
        Words notes = words_of(row[3]);
        std::vector<Variant> variants = variants_in(notes);
        bool scales = false, legacy = false, vector = false;
        for (const string& text : split(row[1], ','))
            scales |= has({"v", "h", "vm", "mv"}, text) || text.substr(1, 3) == "sib";
        for (const Variant& variant : variants)
            (variant.encoding == Encoding::legacy ? legacy : vector) = true;
        for (Variant variant : variants) {
            bool is_legacy = variant.encoding == Encoding::legacy;
            unsigned longest = !scales || is_legacy ? 0 : variant.encoding == Encoding::evex ? 2 : 1;
            Group& group = group_named((legacy && !is_legacy ? "v" : "") + string(row[0]));
            group.flags |= has(notes, "intel_order") * Spelling::intel_order |
                           row[1].starts_with("rel") * Spelling::jumps | has(notes, "far") * Spelling::jumps;
            for (variant.length = has(notes, "512") ? 2 : has(notes, "256+"); variant.length <= longest;
                 ++variant.length)
                group.entries.push_back(EntryBuilder(row, variant, scales, vector).build());
            if (group.entries.size() > 64)
                row.fail("a mnemonic has at most 64 forms");
        }
    }

    Group& group_named(const string& name) {
        auto [entry, added] = ids_.emplace(name, groups_.size());
        if (added) {
            groups_.push_back({name, uint8_t(name.find('(') != name.npos ? Spelling::conditional : 0)});
            names_.emplace_back();
        }
        return groups_[entry->second];
    }

    void add_name(size_t id, Name name) {
        unsigned used = 0;
        for (const Entry& entry : groups_[id].entries)
            if (!(entry.form.flags & Form::no_opcode) && passes(entry, by_suffix + name.suffix))
                used |= entry.syntaxes;
        name.syntaxes &= used & ~taken_[name.text];
        taken_[name.text] |= name.syntaxes;
        if (name.syntaxes)
            names_[id].push_back(name);
    }

    void spell(size_t id, const string& ending, unsigned suffix, unsigned syntaxes) {
        const string& name = groups_[id].name;
        size_t open = name.find('('), close = name.find(')');
        if (open == name.npos)
            return add_name(id, {name + ending, 0, suffix, syntaxes});
        const Words& family = families.at(name.substr(open + 1, close - open - 1));
        for (unsigned condition = 0; condition < family.size(); ++condition)
            for (const string& word : words_of(family[condition])) {
                bool marked = word[0] == '!';
                add_name(id, {name.substr(0, open) + word.substr(marked) + name.substr(close + 1) + ending, condition,
                              suffix, marked ? syntaxes & nasm_syntax : syntaxes});
            }
    }

    void spell_with_suffixes(size_t id) {
        for (unsigned suffix = 1; suffix_names[suffix].size() == 1; ++suffix) {
            string letter(suffix_names[suffix]);
            spell(id, letter, suffix, letter == "l" || letter == "s" || letter == "t" ? 1 : gnu_syntaxes);
            if (letter == "l" && groups_[id].name[0] != 'f')
                spell(id, "d", suffix, 1 << unsigned(Syntax::intel));
        }
    }

    void add_alias(const Row& row) {
        auto target = ids_.find(string(row[1].substr(2)));
        if (target == ids_.end())
            row.fail("unknown mnemonic");
        Words notes = words_of(row[2]);
        int suffix = !notes.empty() && notes[0][0] == ':' ? index_in(suffix_names, notes[0].substr(1)) : 0;
        add_name(target->second, {string(row[0]), 0, unsigned(std::max(suffix, 0)), syntaxes_in(notes)});
    }

    string form_text(const Group& group, const Entry& entry) {
        Form f = entry.form;
        for (const Entry& other : group.entries)
            if (!(f.flags & Form::default_size) && f.memory_size && other.form.memory_size &&
                other.form.memory_size != f.memory_size && overlap(entry, other))
                f.flags |= Form::ambiguous;
        std::vector<uint64_t> types;
        for (const OperandType& t : entry.operands)
            types.push_back(types_("{" + to_string(t.classes) + ",Role(" + to_string(int(t.role)) + ")," +
                                   to_string(t.fixed) + "," + to_string(t.size) + "},"));
        string fields =
            listed({f.map, f.prefix, f.opcode, f.modrm, f.w, f.operand_size, f.length, f.reg, f.rm, f.vvvv, f.immediate,
                    f.immediate_size, f.address_size, f.memory_size, f.broadcast_size, f.displacement_shift, f.suffix});
        unsigned escapes = f.encoding == Encoding::legacy ? std::min<unsigned>(f.map, 2) : 0;
        uint64_t opcode = ((f.map == 3 ? 0x3a0f : 0x380f) & low_mask(8 * escapes)) | f.opcode << 8 * escapes;
        return "{" + to_string(f.flags) + "," + to_string(opcode) + "," + to_string(escapes + 1) + ",Encoding(" +
               to_string(int(f.encoding)) + ")," + fields + braced({f.features[0], f.features[1]}) +
               to_string(f.operand_count) + "," + braced(types) + "},\n";
    }

    template <typename Test>
    uint64_t column(const Group& group, Test test) {
        std::vector<uint64_t> sets(class_count);
        for (unsigned index = 0; index < class_count; ++index)
            for (size_t i = 0; i < group.entries.size(); ++i)
                sets[index] |= uint64_t(test(group.entries[i], index)) << i;
        auto [known, added] = columns_.emplace(sets, 0);
        if (added) {
            // Its first empty sets can be the last of the column before.
            size_t shared = 0;
            while (shared < std::min(sets.size(), form_sets_.size()) && !sets[shared] && !form_sets_.rbegin()[shared])
                ++shared;
            known->second = form_sets_.size() - shared;
            form_sets_.insert(form_sets_.end(), sets.begin() + shared, sets.end());
        }
        return known->second;
    }

    void add_spelling(size_t id, const Name& name) {
        PackedName key(name.text);
        spellings_ += braced({key.head, key.tail, text_.size(), id, name.text.size(), name.condition, name.suffix,
                              name.syntaxes, groups_[id].flags}) +
                      "\n";
        text_ += name.text;
        uint32_t slot = key.hash();
        while (slots_[slot % spelling_slot_count])
            ++slot;
        slots_[slot % spelling_slot_count] = ++spelling_count_;
    }

    string tables() {
        string forms, mnemonics;
        uint64_t form_count = 0;
        for (size_t id = 0; id < groups_.size(); ++id) {
            const Group& group = groups_[id];
            std::vector<uint64_t> columns;
            for (size_t at = 0; at < Form::max_operands; ++at)
                columns.push_back(column(group, [&](const Entry& entry, unsigned index) {
                    return at < entry.operands.size() && entry.operands[at].classes >> index & 1;
                }));
            mnemonics += "{" + to_string(form_count) + "," + to_string(spelling_count_) + "," +
                         to_string(column(group, passes)) + "," + braced(columns) + "},\n";
            for (const Entry& entry : group.entries)
                forms += form_text(group, entry);
            form_count += group.entries.size();
            for (const Name& name : names_[id])
                add_spelling(id, name);
        }
        mnemonics += braced({form_count, spelling_count_});
        auto array = [](const string& name, const string& rows) {
            return "const " + name + "[] = {\n" + rows + "};\n";
        };
        return array("OperandType operand_types", types_.text) + array("Form forms", forms) +
               array("FormSet form_sets", listed(form_sets_)) + array("MnemonicRow mnemonic_rows", mnemonics) +
               array("Spelling spellings", spellings_) + array("char spelling_text", '"' + text_ + '"') +
               array("uint16_t spelling_slots", listed(slots_));
    }

    string header() const {
        string text =
            "#pragma once\n\n#include <cstdint>\n\nnamespace tenon::x86 {\n\nenum class Mnemonic : uint16_t {\n";
        for (const Group& group : groups_) {
            string name = group.name;
            if (size_t open = name.find('('); open != name.npos)
                name.replace(open, name.find(')') - open + 1, "cc");
            text += "    " + tools::identifier(name) + ",\n";
        }
        return text + "};\n\ninline constexpr unsigned mnemonic_count = " + to_string(groups_.size()) +
               ";\n\n} // namespace tenon::x86\n";
    }

    std::vector<Group> groups_;
    std::map<string, size_t> ids_;
    std::vector<std::vector<Name>> names_;
    /// The syntaxes in which each spelling has a meaning already.
    std::map<string, unsigned> taken_;
    Pool types_;
    std::map<std::vector<uint64_t>, uint64_t> columns_;
    std::vector<uint64_t> form_sets_;
    string spellings_, text_;
    uint64_t spelling_count_ = 0;
    std::vector<uint64_t> slots_ = std::vector<uint64_t>(spelling_slot_count);
};

} // namespace
} // namespace tenon::x86

int main(int argc, char** argv) {
    return tenon::tools::run_generator(argc, argv, [](const auto& rows) { return tenon::x86::Generator().run(rows); });
}
