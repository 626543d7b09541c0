// `-r`: joins objects into one Object, with the relocations kept.
#include "link/output/output.h"
#include "link/passes.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// The field of an upper half holds its addend unshifted, which reading it back shows.
bool store_addend(const RelocationKind& kind, uint8_t* place, int64_t addend) {
    for (unsigned shift : {0, 8, 16, 24})
        if (kind.write(place, uint64_t(addend) << shift) && uint32_t(kind.read(place)) == uint32_t(addend))
            return true;
    return false;
}

// No symbol has table entries in this kind of link, so `Symbol::slots` holds its number in the output.
class ObjectJoiner {
public:
    explicit ObjectJoiner(Link& link) : link_(link) {}

    Object join() {
        object_.name = link_.options.output;
        object_.target = link_.machine();
        object_.flags = link_.elf_flags;
        object_.sections.resize(1);
        object_.symbols.resize(1);
        for (OutputSection* output : link_.outputs) {
            if (output->members.empty() && output->inert)
                continue;
            output->nearest_index = object_.sections.size();
            object_.sections.emplace_back();
            object_.symbols.push_back({.section = output->nearest_index, .type = SymbolType::section});
        }
        add_symbols();
        link_.workers.for_each(link_.outputs, [&](const OutputSection* output) {
            if (output->nearest_index)
                fill_section(*output);
        });
        for (const ObjectFile* file : link_.objects)
            for (const Object::Group& group : file->object.groups)
                add_group(*file, group);
        return object_;
    }

private:
    static uint32_t index_of(const InputSection& section) { return section.output ? section.output->nearest_index : 0; }

    void add_symbol(Symbol& symbol, Binding binding) {
        symbol.slots = object_.symbols.size();
        bool is_placed = symbol.section && symbol.section->live && index_of(*symbol.section);
        uint32_t section = symbol.kind == Symbol::Kind::common             ? Object::Symbol::common
                           : is_placed                                     ? index_of(*symbol.section)
                           : symbol.is_defined() && !symbol.is_discarded() ? Object::Symbol::absolute
                                                                           : Object::Symbol::undefined;
        object_.symbols.push_back({symbol.name, section ? symbol.address() : 0, symbol.size, section, binding,
                                   symbol.type, symbol.visibility, symbol.marks});
    }

    void add_symbols() {
        for (ObjectFile* file : link_.objects)
            for (Symbol& symbol : std::span(file->locals).subspan(1))
                if (symbol.type != SymbolType::section && !symbol.is_discarded())
                    add_symbol(symbol, Binding::local);
        object_.first_global = object_.symbols.size();
        for (Symbol* symbol : link_.symbols.all())
            if (symbol->used)
                add_symbol(*symbol, symbol->is_defined()    ? symbol->binding
                                    : symbol->used_strongly ? Binding::global
                                                            : Binding::weak);
    }

    // A section's own symbol gives way to that of the joined section, and the addend makes up for it.
    Object::Relocation moved(const InputSection& section, size_t index, uint8_t* bytes) const {
        Site site(link_, section, index);
        const Symbol& symbol = *site.symbol;
        Object::Relocation relocation{section.address + site.offset, site.type(), symbol.slots,
                                      section.relocations()[index].addend};
        if (symbol.binding != Binding::local || !symbol.section)
            return relocation;
        if (symbol.is_discarded())
            return {relocation.offset};
        if (symbol.type != SymbolType::section)
            return relocation;
        relocation.symbol = index_of(*symbol.section);
        int64_t addend = symbol.address(site.addend);
        if (link_.explicit_addends) {
            relocation.addend = addend;
        } else if (site.width && addend != site.addend &&
                   !store_addend(*site.kind, bytes + relocation.offset, addend)) {
            site.refuse(fmt::format("{} cannot hold the addend {}", site.describe(), addend));
        }
        return relocation;
    }

    void fill_section(const OutputSection& output) {
        Object::Section& section = object_.sections[output.nearest_index];
        section = {output.name, output.type, 0, output.flags, output.alignment, output.entry_size, output.size};
        auto storage = std::make_shared<std::pair<std::vector<uint8_t>, std::vector<Object::Relocation>>>();
        std::vector<uint8_t>& bytes = storage->first;
        bytes.resize(output.has_bytes() ? output.size : 0,
                     output.flags & SectionFlag::code ? link_.traits().code_fill : 0);
        for (const InputSection* member : output.members) {
            section.flags |=
                member->header->flags & (SectionFlag::grouped | SectionFlag::of_system | SectionFlag::of_target);
            if (member->header->link)
                section.link = index_of(member->file->sections[member->header->link]);
            if (!output.has_bytes())
                continue;
            if (member->contents)
                write_section(link_, *member, bytes.data() + member->address);
            std::copy(member->bytes().begin(), member->bytes().end(), bytes.data() + member->address);
            for (size_t i = 0; i < member->relocations().size(); ++i)
                storage->second.push_back(moved(*member, i, bytes.data()));
        }
        section.bytes = bytes;
        section.relocations = storage->second;
        std::lock_guard lock(mutex_);
        link_.own.storage.push_back(storage);
    }

    void add_group(const ObjectFile& file, const Object::Group& group) {
        const Symbol& signature = *file.symbols[group.signature];
        Object::Group joined{signature.type == SymbolType::section && signature.section ? index_of(*signature.section)
                                                                                        : signature.slots,
                             group.comdat};
        for (uint32_t member : group.sections)
            if (file.sections[member].live)
                joined.sections.push_back(index_of(file.sections[member]));
        if (!joined.sections.empty())
            object_.groups.push_back(std::move(joined));
    }

    Link& link_;
    Object object_;
    std::mutex mutex_;
};

} // namespace

void dissolve_groups(Link& link) {
    for (ObjectFile* file : link.objects) {
        file->object.groups.clear();
        for (Object::Section& header : file->object.sections)
            header.flags &= ~uint64_t{SectionFlag::grouped};
    }
}

void write_relocatable(Link& link) {
    lay_out(link);
    check_padding(link);
    Object object = ObjectJoiner(link).join();
    if (is_still_sound(link))
        deliver(link, ElfImage(object, link.options.compress_debug).bytes());
}

} // namespace tenon::linker
