#pragma once

#include "assembler/assembler.h"

namespace tenon {

/// Moves a finished assembler's sections into an Object, and chooses and numbers its symbols.
/// A section keeps its number.
class ObjectBuilder {
public:
    explicit ObjectBuilder(Assembler& assembler) : as_(assembler) {}

    Object build();

private:
    struct Storage {
        std::vector<ByteBuffer> bytes;
        std::vector<std::vector<Object::Relocation>> relocations;
        Arena names;
    };

    /// All that `.symver` has said about one symbol.
    struct Versions {
        std::map<std::string_view, Location> names;
        Unversioned original = Unversioned::kept;
    };

    void add_sections();
    void add_groups();
    void add_mapping_symbols();
    void apply_versions();
    void apply_versions(SymbolId id, const Versions& versions);
    void choose_binding(Symbol& symbol);
    bool is_written(const Symbol& symbol);
    bool are_twins(const Symbol& a, const Symbol& b) const;
    void sort_canonically(std::vector<SymbolId>& ids);
    void drop_unused_sections();
    void add_symbol(SymbolId id);

    Assembler& as_;
    Object object_;
    std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
    /// Each symbol's index in the Object.
    std::vector<uint32_t> numbers_;
    /// Symbols as they were before versions changed them.
    std::vector<std::pair<SymbolId, Symbol>> unversioned_;
};

} // namespace tenon
