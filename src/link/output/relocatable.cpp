// `-r`: joins objects into one Object, with the relocations kept.
#include "link/layout/eh_frame.h"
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

// No symbol has table entries in this kind of link, so `Symbol::slots` holds its number in the output, and
// `Symbol::needs` says whether a relocation or a group names it.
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
            // The section keeps an address that it was given, but all that is in it counts from its start.
            output->anchor.address = -output->address;
            for (InputSection* member : output->members)
                member->address -= output->address;
            object_.symbols.push_back({.section = output->nearest_index, .type = SymbolType::section});
        }
        link_.workers.for_each(link_.objects, [](const ObjectFile* file) { mark_named_symbols(*file); });
        add_symbols();
        contents_.resize(object_.sections.size());
        link_.workers.for_each(link_.outputs, [&](const OutputSection* output) {
            if (output->nearest_index)
                fill_section(*output);
        });
        for (const ObjectFile* file : link_.objects)
            for (const Object::Group& group : file->object.groups)
                add_group(*file, group);
        return std::move(object_);
    }

    /// The Object has views of these.
    uint8_t* bytes_of(const OutputSection& output) { return contents_[output.nearest_index].bytes.data(); }

private:
    struct JoinedContents {
        std::vector<uint8_t> bytes;
        std::vector<Object::Relocation> relocations;
    };

    static uint32_t index_of(const InputSection& section) {
        return section.live && section.output ? section.output->nearest_index : 0;
    }

    static void mark_named_symbols(const ObjectFile& file) {
        for (const InputSection& section : file.sections) {
            if (!section.live)
                continue;
            for_each_kept_range(section, [&](size_t first, size_t last) {
                for (const Object::Relocation& relocation : section.relocations().subspan(first, last - first))
                    if (relocation.symbol < file.symbols.size())
                        file.symbols[relocation.symbol]->need(Symbol::dynamic_symbol);
            });
        }
    }

    static bool has_members(const ObjectFile& file, const Object::Group& group) {
        return std::any_of(group.sections.begin(), group.sections.end(),
                           [&](uint32_t member) { return file.sections[member].live; });
    }

    void add_symbol(Symbol& symbol, Binding binding) {
        symbol.slots = object_.symbols.size();
        bool is_placed = symbol.section && index_of(*symbol.section);
        uint32_t section = symbol.kind == Symbol::Kind::common             ? Object::Symbol::common
                           : is_placed                                     ? index_of(*symbol.section)
                           : symbol.is_defined() && !symbol.is_discarded() ? Object::Symbol::absolute
                                                                           : Object::Symbol::undefined;
        const Object::Symbol* dropped = dropped_definition(symbol);
        object_.symbols.push_back({symbol.name, section ? symbol.address() : 0, symbol.size, section, binding,
                                   dropped ? dropped->type : symbol.type, symbol.visibility, symbol.marks});
        if (symbol.kind == Symbol::Kind::common && symbol.type != SymbolType::per_thread) {
            const Object::Symbol& given = static_cast<const ObjectFile*>(symbol.file)->object.symbols[symbol.number];
            object_.symbols.back().type = link_.options.common_type.value_or(given.type);
            if (given.section == Object::Symbol::large_common)
                object_.symbols.back().section = given.section;
        }
    }

    void add_symbols() {
        for (const ObjectFile* file : link_.objects)
            for (const Object::Group& group : file->object.groups)
                if (Symbol* signature = file->symbols[group.signature]; has_members(*file, group))
                    signature->needs |= names_a_group;
        auto is_named = [](const Symbol& symbol) {
            return symbol.needs & names_a_group || (symbol.needs && !symbol.is_discarded());
        };
        for (ObjectFile* file : link_.objects)
            for (Symbol& symbol : std::span(file->locals).subspan(1))
                if (symbol.type != SymbolType::section &&
                    (is_named(symbol) ||
                     (symbol.is_defined() && !symbol.is_discarded() && is_wanted_local(link_, symbol))))
                    add_symbol(symbol, Binding::local);
        object_.first_global = object_.symbols.size();
        for (Symbol* root : link_.roots)
            root->needs |= Symbol::dynamic_symbol;
        for (Symbol* symbol : link_.symbols.all()) {
            // What only the garbage referred to is not needed.
            bool is_unused = link_.options.gc_sections && symbol->is_undefined();
            if (symbol->used && (is_named(*symbol) || (!is_unused && is_wanted_global(link_, *symbol))))
                add_symbol(*symbol, symbol->is_defined()    ? symbol->binding
                                    : symbol->used_strongly ? Binding::global
                                                            : Binding::weak);
        }
    }

    // A section's own symbol gives way to that of the joined section, and the addend makes up for it.
    Object::Relocation from_section(Site& site, const InputSection& goal, uint64_t offset) const {
        Object::Relocation relocation{site.place(), site.type(), index_of(goal)};
        int64_t addend = goal.address_at(offset);
        if (link_.explicit_addends)
            relocation.addend = addend;
        else if (site.width && addend != site.addend && !store_addend(*site.kind, field_of(site), addend))
            site.refuse(fmt::format("{} cannot hold the addend {}", site.describe(), addend));
        return relocation;
    }

    static uint8_t* field_of(const Site& site) { return site.out + site.offset + site.shift; }

    std::optional<Object::Relocation> moved(Site site) const {
        const Symbol& symbol = *site.symbol;
        if (site.offset + site.shift + site.width > site.section.size)
            fail_relocation(link_, site.section, site.index);
        if (symbol.is_discarded()) {
            if (const InputSection* twin = kept_twin(link_, *symbol.section))
                return from_section(site, *twin, symbol.value + site.addend);
            if (site.section.has(SectionFlag::allocated))
                refuse_discarded(site);
            else if (site.width)
                std::ignore = site.kind->write(field_of(site), value_for_discarded(site));
            return std::nullopt;
        }
        if (symbol.type == SymbolType::section && symbol.section)
            return from_section(site, *symbol.section, symbol.value + site.addend);
        return Object::Relocation{site.place(), site.type(), symbol.slots,
                                  site.section.relocations()[site.index].addend};
    }

    void add_member(const InputSection& member, JoinedContents& contents) const {
        uint8_t* out = contents.bytes.data() + member.address;
        bool is_frames = member.role == InputSection::Role::unwind_frames;
        if (is_frames)
            UnwindFrames::of(member).copy_records(member, out);
        else if (member.contents)
            write_section(link_, member, out);
        else
            std::copy(member.bytes().begin(), member.bytes().end(), out);
        for_each_kept_range(member, [&](size_t first, size_t last) {
            for (size_t i = first; i < last; ++i) {
                uint64_t offset = member.relocations()[i].offset;
                int64_t shift = is_frames ? member.address_at(offset) - member.address - offset : 0;
                if (std::optional<Object::Relocation> relocation = moved(Site(link_, member, i, out, shift)))
                    contents.relocations.push_back(*relocation);
            }
        });
    }

    void fill_section(const OutputSection& output) {
        Object::Section& section = object_.sections[output.nearest_index];
        section = {output.name, output.type, 0, output.flags, output.alignment, output.entry_size, output.size};
        section.address = output.address;
        // The linker's own empty sections have no say in an output section's kind, but here one may be all there is.
        if (output.inert && output.members[0]->file == &link_.own) {
            section.type = output.members[0]->header->type;
            section.flags = output.members[0]->header->flags;
        }
        JoinedContents& contents = contents_[output.nearest_index];
        contents.bytes.resize(output.has_bytes() ? output.size : 0);
        uint64_t done = 0;
        for (const InputSection* member : output.members) {
            section.flags |=
                member->header->flags & (SectionFlag::grouped | SectionFlag::of_system | SectionFlag::of_target);
            if (member->header->link)
                section.link = index_of(member->file->sections[member->header->link]);
            if (!output.has_bytes())
                continue;
            fill_gap(link_, output, done, member->address, contents.bytes.data() + done);
            add_member(*member, contents);
            done = member->address + member->size;
        }
        fill_gap(link_, output, done, contents.bytes.size(), contents.bytes.data() + done);
        // A later link would leave out all of it, for the sake of a part.
        if (!std::all_of(output.members.begin(), output.members.end(),
                         [](const InputSection* member) { return member->has(SectionFlag::excluded); }))
            section.flags &= ~SectionFlag::excluded;
        section.bytes = contents.bytes;
        section.relocations = contents.relocations;
    }

    void add_group(const ObjectFile& file, const Object::Group& group) {
        if (!has_members(file, group))
            return;
        const Symbol& signature = *file.symbols[group.signature];
        Object::Group joined{signature.type == SymbolType::section && signature.section ? index_of(*signature.section)
                                                                                        : signature.slots,
                             group.comdat};
        for (uint32_t member : group.sections)
            if (file.sections[member].live)
                joined.sections.push_back(index_of(file.sections[member]));
        object_.groups.push_back(std::move(joined));
    }

    static constexpr uint8_t names_a_group = Symbol::got;

    Link& link_;
    Object object_;
    std::vector<JoinedContents> contents_;
};

} // namespace

void dissolve_groups(Link& link) {
    for (ObjectFile* file : link.objects) {
        file->object.groups.clear();
        for (Object::Section& header : file->object.sections)
            header.flags &= ~uint64_t{SectionFlag::grouped};
    }
}

void join_followers(Link& link) {
    std::map<std::pair<std::string_view, const OutputSection*>, InputRule*> homes;
    uint64_t position = 0;
    for (InputRule& rule : link.script.rules) {
        const InputSection* follower = rule.sections.size() == 1 ? rule.sections[0] : nullptr;
        if (!follower || !rule.output->is_orphan || !follower->header->link ||
            follower->has(SectionFlag::grouped | SectionFlag::retained))
            continue;
        const InputSection& leader = follower->file->sections[follower->header->link];
        if (InputRule* home = homes.try_emplace({follower->name(), leader.output}, &rule).first->second; home != &rule)
            home->add(*std::exchange(rule.sections, {})[0]);
    }
    describe_outputs(link);
    // Only the order matters, and the layout will give the real addresses.
    for (const OutputSection* output : link.outputs)
        for_each_rule(*output, [&](const InputRule& rule) {
            for (InputSection* section : rule.sections)
                section->address = ++position;
        });
    sort_by_link_order(link);
}

void write_relocatable(Link& link) {
    trim_unwind_frames(link);
    lay_out(link);
    if (link.diagnostics.has_errors())
        return;
    check_padding(link);
    make_local_names_unique(link);
    ObjectJoiner joiner(link);
    Object object = joiner.join();
    ElfImage image(object, link.options.compress_debug);
    if (has_hashed_build_id(link)) {
        std::vector<QuickHash> hashes(image.pieces().size());
        link.workers.run(hashes.size(), [&](size_t i) { hashes[i] = quick_hash(image.pieces()[i]); });
        std::ranges::copy(build_id(link, image.pieces(), hashes),
                          joiner.bytes_of(*link.tables.build_id->output) + offset_of_build_id(link));
    }
    if (is_still_sound(link))
        deliver(link, image.bytes());
}

} // namespace tenon::linker
