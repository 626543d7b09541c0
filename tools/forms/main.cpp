// Turns a target's tables into C++ while tenon is built. docs/tables.md describes their language.
//
// The arguments are the output folder and then the tables, whose folder names the target. `T/tables.h` declares what
// they become, the target's forms.cpp includes `T/tables.inc`, and `tenon/T_mnemonics.h` and `tenon/T_typed.h` are
// public headers.
#include "aarch64_typed.h"
#include "x86_tables.h"

#include <filesystem>

namespace tenon::tools {
namespace {

// Calls `add` with each row of this kind, and with its words from `column` on, after those of the last `default` row.
void for_each_row(const std::vector<Row>& rows, size_t column, auto is_wanted, auto add) {
    const Row* defaults = nullptr;
    for (const Row& row : rows) {
        defaults = row[0] == "default" ? &row : defaults && defaults->file == row.file ? defaults : nullptr;
        if (row[0] == "default" || !is_wanted(row))
            continue;
        std::vector<std::string> words = defaults ? words_from(*defaults, 1) : std::vector<std::string>();
        for (const std::string& word : words_from(row, column))
            words.push_back(word);
        add(row, words);
    }
}

Outputs files_of(const std::string& target, const Features& features, const std::string& declarations,
                 const std::string& definitions, const std::string& mnemonics) {
    auto in_namespace = [&](const std::string& text) {
        return "namespace tenon::" + target + " {\n\n" + text + "\n}\n";
    };
    return {
        {target + "/tables.h", "#pragma once\n\n#include \"isa/match.h\"\n\n" +
                                   in_namespace("struct FeatureDetails;\n" + features.declarations() + declarations)},
        {target + "/tables.inc",
         "#include \"support/name_table.h\"\n\n" + in_namespace(features.definitions() + definitions)},
        {"tenon/" + target + "_mnemonics.h", mnemonics}};
}

std::string public_header(const std::string& target, const std::vector<std::string>& mnemonics,
                          const std::string& enums) {
    if (enums.empty())
        return mnemonics_header(target, mnemonics);
    return mnemonics_header(target, mnemonics,
                            "inline constexpr unsigned mnemonic_count = " + std::to_string(mnemonics.size()) + ";\n" +
                                enums,
                            "\"tenon/" + target + "_operands.h\"");
}

Outputs generate(const std::vector<Row>& rows) {
    std::string target = std::filesystem::path(rows.at(0).file).parent_path().parent_path().filename();
    auto is_keyword = [](const Row& row) { return row[0] == "keyword"; };
    auto is_form = [&](const Row& row) {
        return !is_keyword(row) && row[0] != "public" && !Features::takes(row) && !Variants::takes(row) &&
               !OperandTypes::takes(row);
    };
    Features features(rows);
    if (target == "x86") {
        x86::Tables tables = x86::tables_from(rows, features);
        Outputs files = files_of(target, features, "", tables.definitions, tables.mnemonics);
        files["tenon/x86_typed.h"] = tables.typed;
        return files;
    }
    Keywords keywords;
    for_each_row(rows, 4, is_keyword, [&](const Row& row, const auto& words) { keywords.add(row, words, features); });
    Forms forms(rows, features, keywords);
    for_each_row(rows, 3, is_form, [&](const Row& row, const auto& words) { forms.add(row, words); });
    Outputs files = files_of(target, features, keywords.declarations() + forms.declarations(),
                             keywords.definitions() + forms.definitions(),
                             public_header(target, forms.mnemonics(), keywords.public_enums(rows)));
    if (target == "aarch64")
        files["tenon/aarch64_typed.h"] = aarch64_typed_header(forms);
    return files;
}

} // namespace
} // namespace tenon::tools

int main(int argc, char** argv) { return tenon::tools::run_generator(argc, argv, tenon::tools::generate); }
