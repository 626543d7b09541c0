#include "harness/elf_file.h"

namespace tenon::test {

std::string hex(std::string_view bytes) {
    std::string text;
    for (char byte : bytes)
        append(text, "{}{:02x}", text.empty() ? "" : " ", uint8_t(byte));
    return text;
}

std::string section_bytes(const std::string& path, std::string_view name) {
    for (const ElfFile::Section& section : ElfFile(path).sections)
        if (section.name == name)
            return section.bytes;
    throw std::runtime_error(fmt::format("{} has no section {}", path, name));
}

Words labelled_bytes(const std::string& path, std::string_view stem, size_t count) {
    ElfFile file(path);
    std::vector<const ElfFile::Symbol*> labels(count + 1);
    for (const ElfFile::Symbol& symbol : file.symbols)
        if (symbol.name.starts_with(stem))
            labels.at(std::stoul(symbol.name.substr(stem.size()))) = &symbol;
    Words runs;
    for (size_t i = 0; i < count; ++i)
        runs.push_back(hex(file.sections.at(labels[i]->section)
                               .bytes.substr(labels[i]->value, labels[i + 1]->value - labels[i]->value)));
    return runs;
}

} // namespace tenon::test
