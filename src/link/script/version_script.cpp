// Version scripts and dynamic lists.
#include "link/script/lexer.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// A C++ name holds `::`, but a single colon ends `global:` and `local:`.
std::string_view version_pattern(ScriptLexer& lexer) {
    std::string_view start = lexer.rest(), word = lexer.path();
    for (std::string_view label : {"global:", "local:"}) {
        if (!start.starts_with('"') && word.starts_with(label) && !word.substr(label.size()).starts_with(':')) {
            lexer.go_back(start.substr(label.size() - 1));
            return word.substr(0, label.size() - 1);
        }
    }
    return lexer.require(word, "a name or a pattern");
}

// After the `{`, up to and with its `}`.
void parse_version_names(ScriptLexer& lexer, std::vector<VersionNode::Name>& names) {
    bool is_local = false;
    // For each open brace, whether its names are demangled ones.
    for (std::vector<bool> languages = {false}; !languages.empty();) {
        if (lexer.closes("}")) {
            languages.pop_back();
        } else if (!lexer.accept(";")) {
            bool quoted = lexer.peek("\"");
            std::string_view word = version_pattern(lexer);
            if (!quoted && (word == "global" || word == "local") && lexer.accept(":")) {
                is_local = word == "local";
            } else if (!quoted && word == "extern" && lexer.peek("\"")) {
                std::string_view language = lexer.path();
                if (std::string lower = to_lower(language); lower != "c" && lower != "c++")
                    fail(language, "the languages are \"C\" and \"C++\", not \"{}\"", language);
                languages.push_back(language.size() > 1);
                lexer.expect("{");
            } else {
                names.push_back({Pattern(word, quoted), is_local, languages.back()});
                if (!lexer.peek("}"))
                    lexer.expect(";");
            }
        }
    }
}

} // namespace

void parse_version_nodes(Link& link, ScriptLexer& lexer) {
    constexpr size_t most_versions = 0x7000;
    std::vector<VersionNode>& nodes = link.script.versions;
    NameMap<bool> known;
    for (const VersionNode& node : nodes)
        known[node.name] = true;
    auto is_known = [&](std::string_view name) { return known.find(name) != nullptr; };
    while (!lexer.at_end() && !lexer.peek("}")) {
        Span start = lexer.here();
        VersionNode node{lexer.name()};
        if (!node.name.empty() && is_known(node.name))
            fail(node.name, "the version {} is defined twice", node.name);
        if (!nodes.empty() && nodes[0].name.empty() != node.name.empty())
            fail(start, "a version with no name cannot be used beside named ones");
        if (nodes.size() == most_versions)
            fail(start, "ELF has room for only {} versions", most_versions);
        lexer.expect("{");
        parse_version_names(lexer, node.names);
        while (!lexer.accept(";")) {
            node.parents.push_back(lexer.require(lexer.name(), "`;`"));
            if (!is_known(node.parents.back()))
                fail(node.parents.back(), "there is no earlier version {}", node.parents.back());
        }
        known[node.name] = true;
        nodes.push_back(std::move(node));
    }
}

void parse_version_script(Link& link, std::string_view text) {
    ScriptLexer lexer(link, text);
    parse_version_nodes(link, lexer);
    if (!lexer.at_end())
        lexer.fail_expecting("a version");
}

void parse_name_list(Link& link, std::string_view text, std::vector<VersionNode::Name>& names) {
    for (ScriptLexer lexer(link, text); !lexer.at_end(); lexer.accept(";")) {
        lexer.expect("{");
        parse_version_names(lexer, names);
    }
}

} // namespace tenon::linker
