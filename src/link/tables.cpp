// The GOT, the PLT, copies of libraries' variables, and the relocations that the loader applies to them all.
#include "link/elf_records.h"
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

using Base = DynamicRelocation::Base;

constexpr uint32_t relr_section_type = 19;

uint64_t addend_for_loader(const Link& link, const DynamicRelocation& relocation) {
    switch (relocation.base) {
    case Base::address: return relocation.symbol->address(relocation.addend);
    case Base::tls_offset: return relocation.symbol->section ? relocation.symbol->address() - link.tls_start : 0;
    case Base::resolver: {
        const Slots& slots = link.slots(*relocation.symbol);
        return slots.resolver_section->address_at(slots.resolver_offset);
    }
    default: return relocation.addend;
    }
}

class GotBuilder {
public:
    explicit GotBuilder(Link& link) : link_(link), tables_(link.tables), types_(link.traits().dynamic) {
        words_.resize(link.traits().got_header);
    }

    void add(Symbol& symbol) {
        link_.add_slots(symbol);
        if (symbol.preemptible)
            symbol.needs |= Symbol::dynamic_symbol;
        if (symbol.needs & Symbol::fixed_address && is_variable(symbol))
            add_copy(symbol);
        else if (symbol.needs & (Symbol::fixed_address | Symbol::plt | Symbol::stub))
            add_jump(symbol);
        Slots& slots = link_.add_slots(symbol);
        if (symbol.needs & Symbol::got)
            slots.got = add_address(symbol);
        if (symbol.needs & Symbol::tls_ie)
            slots.tls_ie = add_thread_offset(symbol);
        if (symbol.needs & Symbol::tls_gd)
            slots.tls_gd = add_module_and_offset(&symbol);
        if (symbol.needs & Symbol::tls_desc)
            slots.tls_desc = add_descriptor(symbol);
    }

    void finish() {
        if (tables_.uses_tls_module)
            tables_.tls_module_slot = add_module_and_offset(nullptr);
        std::vector<DynamicRelocation>& home = link_.traits().ifuncs_with_plt ? tables_.for_plt : tables_.at_load;
        if (link_.is_dynamic)
            home.insert(home.end(), tables_.for_ifuncs.begin(), tables_.for_ifuncs.end());
        if (link_.is_dynamic)
            tables_.for_ifuncs.clear();
        fill_got();
        fill_plt();
    }

private:
    // What a word of the GOT holds in the file.
    struct Word {
        enum class Kind : uint8_t { number, for_loader, tp_offset, dtp_offset } kind = Kind::number;
        DynamicRelocation value = {};
    };

    static bool is_variable(const Symbol& symbol) {
        const SharedObject::Symbol& given = static_cast<const SharedFile*>(symbol.file)->library.symbols[symbol.number];
        return symbol.type != STT_FUNC && !(symbol.type == STT_NOTYPE && given.in_code);
    }

    uint32_t add_word(Word::Kind kind, const Symbol* symbol, Base base, int64_t number = 0) {
        words_.push_back({kind, {tables_.got, words_.size() * link_.word_size, symbol, number, 0, base}});
        return words_.size() - 1;
    }

    uint32_t add_loaded_word(std::vector<DynamicRelocation>& list, uint32_t type, const Symbol* symbol, Base base) {
        uint32_t index = add_word(Word::Kind::for_loader, symbol, base);
        list.push_back(words_.back().value);
        list.back().type = type;
        return index;
    }

    uint32_t add_address(const Symbol& symbol) {
        if (symbol.preemptible)
            return add_loaded_word(tables_.at_load, types_.got_entry, &symbol, Base::by_name);
        if (symbol.section && link_.is_position_independent())
            return add_loaded_word(tables_.at_load, types_.relative, &symbol, Base::address);
        return add_word(Word::Kind::for_loader, &symbol, Base::address);
    }

    uint32_t add_thread_offset(const Symbol& symbol) {
        if (!symbol.preemptible && !link_.is_shared())
            return add_word(Word::Kind::tp_offset, &symbol, Base::address);
        return add_loaded_word(tables_.at_load, types_.tp_offset, &symbol,
                               symbol.preemptible ? Base::by_name : Base::tls_offset);
    }

    // A program is always module 1.
    uint32_t add_module_and_offset(const Symbol* symbol) {
        bool by_name = symbol && symbol->preemptible;
        uint32_t index = by_name || link_.is_shared() ? add_loaded_word(tables_.at_load, types_.tls_module, symbol,
                                                                        by_name ? Base::by_name : Base::nothing)
                                                      : add_word(Word::Kind::number, nullptr, Base::nothing, 1);
        if (by_name)
            add_loaded_word(tables_.at_load, types_.dtp_offset, symbol, Base::by_name);
        else
            add_word(symbol ? Word::Kind::dtp_offset : Word::Kind::number, symbol, Base::nothing);
        return index;
    }

    uint32_t add_descriptor(const Symbol& symbol) {
        uint32_t index = add_loaded_word(tables_.at_load, types_.tls_descriptor, &symbol,
                                         symbol.preemptible ? Base::by_name : Base::tls_offset);
        add_word(Word::Kind::number, nullptr, Base::nothing);
        if (link_.traits().descriptor_argument)
            std::swap(words_[index], words_[index + 1]);
        return index;
    }

    // Where the function's address is taken without the GOT, or it is an ifunc, this jump becomes its address.
    void add_jump(Symbol& symbol) {
        const TargetTraits& traits = link_.traits();
        Slots& slots = link_.add_slots(symbol);
        bool is_stub = symbol.needs & Symbol::stub || !traits.plt_header_size;
        if (!symbol.preemptible) {
            if (!types_.ifunc || !symbol.section)
                fail({}, "the ifunc `{}` cannot be resolved on {}", display_name(link_, symbol),
                     target_name(link_.machine()));
            slots.resolver_section = symbol.section;
            slots.resolver_offset = symbol.value;
            slots.stub_got = add_loaded_word(tables_.for_ifuncs, types_.ifunc, &symbol, Base::resolver);
        } else if (is_stub) {
            slots.stub_got = add_loaded_word(tables_.at_load, types_.jump_slot, &symbol, Base::by_name);
        } else {
            slots.plt = tables_.for_plt.size();
            tables_.for_plt.push_back({tables_.got_plt, (traits.got_plt_header + uint64_t{slots.plt}) * link_.word_size,
                                       &symbol, 0, types_.jump_slot, Base::by_name});
            ++plt_count_;
        }
        if (is_stub) {
            slots.stub = stub_slots_.size();
            stub_slots_.push_back(slots.stub_got);
        }
        if (!symbol.preemptible || symbol.needs & Symbol::fixed_address) {
            symbol.section = is_stub ? tables_.stubs : tables_.plt;
            symbol.value = link_.call_address(symbol) - symbol.section->address;
        }
    }

    // The program holds the variable, and the library is made to use that copy under all of the variable's names.
    void add_copy(Symbol& symbol) {
        if (symbol.section)
            return;
        auto& file = static_cast<SharedFile&>(*symbol.file);
        const SharedObject::Symbol& given = file.library.symbols[symbol.number];
        if (!link_.options.copy_relocations || !types_.copy || ELF64_ST_VISIBILITY(given.other) == STV_PROTECTED ||
            given.size > UINT32_MAX)
            return link_.diagnostics.error(
                {{},
                 fmt::format("`{}` of {} cannot be copied into the program, which refers to it directly",
                             display_name(link_, symbol), file.name),
                 "compile with `-fPIC`"});
        InputSection& home = *(given.read_only && link_.options.relro ? tables_.read_only_copies : tables_.copies);
        uint64_t offset = align_up(home.size, given.alignment), size = given.size;
        for (Symbol* alias : file.symbols) {
            if (!alias || alias->file != &file || file.library.symbols[alias->number].value != given.value ||
                alias->type == STT_TLS)
                continue;
            alias->section = &home;
            alias->value = offset;
            alias->needs |= Symbol::dynamic_symbol;
            size = std::max(size, std::min<uint64_t>(alias->size, UINT32_MAX));
        }
        home.size = offset + size;
        home.header->alignment = std::max<uint64_t>(home.header->alignment, given.alignment);
        tables_.at_load.push_back({&home, offset, &symbol, 0, types_.copy, Base::by_name});
    }

    static uint64_t value_of(const Link& link, const Word& word) {
        const Symbol* symbol = word.value.symbol;
        switch (word.kind) {
        case Word::Kind::tp_offset: return symbol->section ? symbol->address() - link.thread_pointer : 0;
        case Word::Kind::dtp_offset: return symbol->address() - link.tls_start - link.traits().dtp_bias;
        default: return addend_for_loader(link, word.value);
        }
    }

    static uint64_t dynamic_address(const Link& link) { return link.is_dynamic ? link.tables.dynamic->address : 0; }

    void fill_got() {
        size_t header = link_.traits().got_header;
        if (words_.size() == header && !(header && (tables_.uses_got || link_.is_dynamic)))
            return;
        uint64_t size = words_.size() * link_.word_size;
        Link::fill(*tables_.got, size, [&link = link_, words = std::move(words_), header](uint8_t* out) {
            for (size_t i = 0; i < words.size(); ++i)
                store_sized(out + i * link.word_size,
                            i == 0 && header ? dynamic_address(link) : value_of(link, words[i]), link.word_size);
        });
    }

    static PltEntry plt_entry(const Link& link, uint32_t index) {
        const TargetTraits& traits = link.traits();
        return {link.tables.plt->address + traits.plt_header_size + uint64_t{index} * traits.plt_entry_size,
                link.tables.got_plt->address + (traits.got_plt_header + uint64_t{index}) * link.word_size, index};
    }

    void fill_plt() {
        Link& link = link_;
        const TargetTraits& traits = link.traits();
        uint32_t count = plt_count_;
        if (!tables_.for_plt.empty() || (tables_.uses_got && !traits.got_header))
            Link::fill(*tables_.got_plt, (traits.got_plt_header + uint64_t{count}) * link.word_size,
                       [&, count](uint8_t* out) {
                           std::memset(out, 0, size_t{traits.got_plt_header} * link.word_size);
                           store_sized(out, traits.got_header ? 0 : dynamic_address(link), link.word_size);
                           for (uint32_t i = 0; i < count; ++i)
                               store_sized(out + (traits.got_plt_header + size_t{i}) * link.word_size,
                                           link.target->lazy_address(plt_entry(link, i), link.tables.plt->address),
                                           link.word_size);
                       });
        if (count)
            Link::fill(*tables_.plt, traits.plt_header_size + uint64_t{count} * traits.plt_entry_size,
                       [&, count](uint8_t* out) {
                           link.target->write_plt_header(out, link.tables.plt->address, link.tables.got_plt->address);
                           for (uint32_t i = 0; i < count; ++i)
                               link.target->write_plt_entry(out + traits.plt_header_size +
                                                                size_t{i} * traits.plt_entry_size,
                                                            plt_entry(link, i));
                       });
        Link::fill(*tables_.stubs, stub_slots_.size() * traits.stub_size, [&, slots = stub_slots_](uint8_t* out) {
            for (uint32_t i = 0; i < slots.size(); ++i) {
                uint64_t offset = uint64_t{i} * traits.stub_size;
                link.target->write_stub(out + offset,
                                        {link.tables.stubs->address + offset, link.got_word(slots[i]), i});
            }
        });
        for (InputSection* code : {tables_.plt, tables_.stubs})
            if (code->size)
                link.make_local(traits.code_marker, *code, 0);
    }

    Link& link_;
    Tables& tables_;
    const decltype(TargetTraits::dynamic)& types_;
    std::vector<Word> words_;
    std::vector<uint32_t> stub_slots_;
    uint32_t plt_count_ = 0;
};

void fill_relocation_table(Link& link, InputSection& table, const std::vector<DynamicRelocation>& relocations) {
    unsigned word = link.word_size, entry_size = (2 + link.explicit_addends) * word;
    table.header->entry_size = entry_size;
    Link::fill(table, relocations.size() * entry_size, [&link, &relocations, word, entry_size](uint8_t* out) {
        for (const DynamicRelocation& relocation : relocations) {
            uint64_t symbol = relocation.base == Base::by_name ? link.slots(*relocation.symbol).dynamic_symbol : 0;
            store_sized(out, relocation.section->address_at(relocation.offset), word);
            store_sized(out + word, symbol << (word == 8 ? 32 : 8) | relocation.type, word);
            bool is_in_place = relocation.base == Base::address && link.traits().relative_adds_in_place;
            if (link.explicit_addends)
                store_sized(out + 2 * word, is_in_place ? 0 : addend_for_loader(link, relocation), word);
            out += entry_size;
        }
    });
}

// An address, and then bitmaps of which of the next words need the same.
std::vector<uint64_t> packed_relocations(const Link& link) {
    std::vector<uint64_t> places, words;
    for (const DynamicRelocation& relocation : link.tables.packed)
        places.push_back(relocation.section->address_at(relocation.offset));
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    uint64_t span = (8 * link.word_size - 1) * link.word_size;
    for (size_t i = 0; i < places.size();) {
        words.push_back(places[i]);
        for (uint64_t start = places[i++] + link.word_size; i < places.size() && places[i] - start < span;
             start += span) {
            uint64_t& bitmap = words.emplace_back(1);
            for (; i < places.size() && places[i] - start < span; ++i)
                bitmap |= uint64_t{2} << (places[i] - start) / link.word_size;
        }
    }
    return words;
}

void fill_interpreter(Link& link) {
    const LinkOptions& options = link.options;
    if (!link.is_dynamic || options.is_static || (link.is_shared() && !options.interpreter))
        return;
    std::string path =
        options.interpreter.value_or(std::string(link.targets.interpreter(link.machine(), link.elf_flags)));
    if (!path.empty())
        Link::fill(*link.tables.interpreter, {reinterpret_cast<const uint8_t*>(path.c_str()), path.size() + 1});
}

void fill_build_id(Link& link) {
    std::vector<uint8_t> id = link.options.build_id;
    id.resize(std::max<size_t>(id.size(), link.options.build_id_size));
    if (id.empty() || link.is_flat())
        return;
    ByteBuffer note;
    for (size_t word : {size_t{4}, id.size(), size_t{NT_GNU_BUILD_ID}})
        note.put(word, 4);
    note.put_string(ELF_NOTE_GNU);
    id.resize(align_up(id.size(), 4));
    note.put(id);
    Link::fill(*link.tables.build_id, note.span());
}

void add_own_name(Link& link) {
    constexpr char text[] = "Linker: tenon " TENON_VERSION;
    InputSection& comment = link.make_section(".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1);
    comment.header->entry_size = 1;
    comment.role = InputSection::Role::mergeable;
    Link::fill(comment, {reinterpret_cast<const uint8_t*>(text), sizeof text});
}

} // namespace

void make_tables(Link& link) {
    constexpr uint64_t constant = SHF_ALLOC, data = SHF_ALLOC | SHF_WRITE, code = SHF_ALLOC | SHF_EXECINSTR;
    struct Row {
        InputSection* Tables::*table;
        std::string_view name;
        uint32_t type;
        uint64_t flags, alignment, entry_size = 0;
    };
    bool rela = link.explicit_addends;
    uint32_t relocations = rela ? SHT_RELA : SHT_REL;
    uint64_t word = link.word_size;
    // clang-format off
    const Row rows[] = {
        {&Tables::interpreter,         ".interp",                         SHT_PROGBITS,      constant, 1},
        {&Tables::build_id,            ".note.gnu.build-id",              SHT_NOTE,          constant, 4},
        {&Tables::sysv_hash,           ".hash",                           SHT_HASH,          constant, 4, 4},
        {&Tables::gnu_hash,            ".gnu.hash",                       SHT_GNU_HASH,      constant, word},
        {&Tables::dynamic_symbols,     ".dynsym",                         SHT_DYNSYM,        constant, word, symbol_entry_size(link)},
        {&Tables::dynamic_names,       ".dynstr",                         SHT_STRTAB,        constant, 1},
        {&Tables::symbol_versions,     ".gnu.version",                    SHT_GNU_versym,    constant, 2, 2},
        {&Tables::defined_versions,    ".gnu.version_d",                  SHT_GNU_verdef,    constant, word},
        {&Tables::needed_versions,     ".gnu.version_r",                  SHT_GNU_verneed,   constant, word},
        {&Tables::dynamic_relocations, rela ? ".rela.dyn" : ".rel.dyn",   relocations,       constant, word},
        {&Tables::plt_relocations,     rela ? ".rela.plt" : ".rel.plt",   relocations,       constant, word},
        {&Tables::ifunc_relocations,   rela ? ".rela.iplt" : ".rel.iplt", relocations,       constant, word},
        {&Tables::packed_relocations,  ".relr.dyn",                       relr_section_type, constant, word, word},
        {&Tables::frame_index,         ".eh_frame_hdr",                   SHT_PROGBITS,      constant, 4},
        {&Tables::plt,                 ".plt",                            SHT_PROGBITS,      code,     16},
        {&Tables::stubs,               ".iplt",                           SHT_PROGBITS,      code,     16},
        {&Tables::read_only_copies,    ".data.rel.ro",                    SHT_PROGBITS,      data,     1},
        {&Tables::dynamic,             ".dynamic",                        SHT_DYNAMIC,       data,     word, 2 * word},
        {&Tables::got,                 ".got",                            SHT_PROGBITS,      data,     word, word},
        {&Tables::got_plt,             ".got.plt",                        SHT_PROGBITS,      data,     word, word},
        {&Tables::copies,              ".dynbss",                         SHT_NOBITS,        data,     1},
    };
    // clang-format on
    for (const Row& row : rows) {
        link.tables.*row.table = &link.make_section(row.name, row.type, row.flags, row.alignment);
        (link.tables.*row.table)->header->entry_size = row.entry_size;
    }
    fill_interpreter(link);
    fill_build_id(link);
    add_own_name(link);
    link.options.eh_frame_header |= link.options.no_ceremony && link.is_dynamic;
    if (!link.options.executable_stack)
        link.options.executable_stack =
            std::any_of(link.objects.begin(), link.objects.end(),
                        [](const ObjectFile* file) { return file->wants_executable_stack; });
}

void fill_got_and_plt(Link& link) {
    GotBuilder builder(link);
    for (Symbol* symbol : link.symbols.all())
        if (symbol->needs)
            builder.add(*symbol);
    for (ObjectFile* file : link.objects)
        for (Symbol& symbol : file->locals)
            if (symbol.needs)
                builder.add(symbol);
    builder.finish();
}

void fill_relocation_tables(Link& link) {
    // The loader has a quick loop for relative relocations that come first. Those of ifuncs stay last.
    Tables& tables = link.tables;
    std::vector<DynamicRelocation> relative, others;
    auto sort_out = [&](const std::vector<DynamicRelocation>& relocations) {
        for (const DynamicRelocation& relocation : relocations) {
            const InputSection& section = *relocation.section;
            bool can_pack = link.options.pack_relative_relocations && section.role == InputSection::Role::plain &&
                            !section.is_code() && (section.header->alignment | relocation.offset) % link.word_size == 0;
            (relocation.base != Base::address ? others : can_pack ? tables.packed : relative).push_back(relocation);
        }
    };
    for (const ObjectFile* file : link.objects)
        sort_out(file->dynamic_relocations);
    sort_out(tables.at_load);
    tables.relative_count = relative.size();
    tables.at_load = std::move(relative);
    tables.at_load.insert(tables.at_load.end(), others.begin(), others.end());

    fill_relocation_table(link, *tables.dynamic_relocations, tables.at_load);
    fill_relocation_table(link, *tables.plt_relocations, tables.for_plt);
    fill_relocation_table(link, *tables.ifunc_relocations, tables.for_ifuncs);
    Link::fill(*tables.packed_relocations, tables.packed.empty() ? 0 : link.word_size, [&link](uint8_t* out) {
        std::vector<uint64_t> words = packed_relocations(link);
        words.resize(link.tables.packed_relocations->size / link.word_size, 1); // An empty bitmap does nothing.
        for (size_t i = 0; i < words.size(); ++i)
            store_sized(out + i * link.word_size, words[i], link.word_size);
    });
}

bool pack_relative_relocations(Link& link) {
    uint64_t &size = link.tables.packed_relocations->size, needed = packed_relocations(link).size() * link.word_size;
    return std::exchange(size, std::max(size, needed)) < needed;
}

} // namespace tenon::linker
