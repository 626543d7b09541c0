// What the loader reads to bind symbols: `.dynsym` with its names, hash tables and versions, and `.dynamic`.
#include "link/output/output.h"
#include "link/passes.h"
#include "support/parts.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::linker {
namespace {

constexpr uint32_t relr_size_tag = 35, relr_tag = 36, relr_entry_tag = 37;
constexpr uint32_t gnu_flags_tag = 0x6ffffdf4, unique_flag = 1;

uint32_t gnu_hash_of(std::string_view name) {
    uint32_t hash = 5381;
    for (uint8_t c : name)
        hash = hash * 33 + c;
    return hash;
}

uint32_t sysv_hash_of(std::string_view name) {
    uint32_t hash = 0;
    for (uint8_t c : name) {
        hash = (hash << 4) + c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

struct DynamicSymbol {
    Symbol* symbol;
    /// Without its version.
    std::string_view name;
    uint32_t hash = 0, name_offset = 0;
};

struct DynamicEntry {
    uint64_t tag;
    std::function<uint64_t()> value;
};

class DynamicBuilder {
public:
    explicit DynamicBuilder(Link& link) : link_(link), tables_(link.tables), options_(link.options) {
        names_.put(0, 1);
    }

    void build() {
        list_symbols();
        if (options_.gnu_hash)
            fill_gnu_hash();
        for (size_t i = 0; i < symbols_.size(); ++i) {
            link_.add_slots(*symbols_[i].symbol).dynamic_symbol = i + 1;
            if (!symbols_[i].symbol->is_defined())
                symbols_[i].symbol->version = VER_NDX_GLOBAL;
            symbols_[i].name_offset = add_name(symbols_[i].name);
            if (symbols_[i].symbol->file == &link_.own)
                own_names_[symbols_[i].name] = symbols_[i].name_offset;
        }
        if (options_.sysv_hash)
            fill_sysv_hash();
        fill_defined_versions();
        fill_needed_versions();
        list_names();
        list_tables();
        list_flags();
        Link::fill(*tables_.dynamic_names, names_.span());
        fill_symbols_and_entries();
    }

private:
    uint32_t add_name(std::string_view name) {
        uint32_t offset = names_.size();
        names_.put_string(name);
        return offset;
    }

    // Tools know a version's own symbol by the name that the two share.
    uint32_t add_version_name(std::string_view name) {
        const uint32_t* known = own_names_.find(name);
        return known ? *known : add_name(name);
    }

    // Some names are imported though no relocation needs them. `dlopen` and packaging tools still see that they are.
    bool is_imported_anyway(const Symbol& symbol) const {
        if (!symbol.preemptible || !symbol.used || symbol.is_defined() || options_.gc_sections)
            return false;
        return symbol.kind == Symbol::Kind::shared || (link_.is_shared() && symbol.used_strongly && symbol.file);
    }

    // Only those that have an address here can be looked up, and the GNU hash table wants them last.
    void list_symbols() {
        auto is_listed = [&](const Symbol& symbol) {
            return symbol.needs & Symbol::dynamic_symbol || (symbol.exported && !symbol.is_discarded()) ||
                   is_imported_anyway(symbol);
        };
        for (Symbol* symbol : symbols_where(link_, is_listed))
            symbols_.push_back({symbol, symbol->name.substr(0, symbol->name.find('@'))});
        first_hashed_ = std::stable_partition(symbols_.begin(), symbols_.end(),
                                              [](const DynamicSymbol& entry) {
                                                  return !entry.symbol->is_defined() && !entry.symbol->section;
                                              }) -
                        symbols_.begin();
    }

    void fill_gnu_hash() {
        constexpr uint32_t bloom_shift = 26, bloom_bits_per_symbol = 12;
        std::span<DynamicSymbol> hashed = std::span(symbols_).subspan(first_hashed_);
        uint32_t bucket_count = hashed.size() / 3 + 1, word_bits = 8 * link_.word_size;
        link_.workers.run_in_ranges(hashed.size(), 1024, [&](size_t begin, size_t end) {
            for (DynamicSymbol& entry : hashed.subspan(begin, end - begin))
                entry.hash = gnu_hash_of(entry.name);
        });
        std::stable_sort(hashed.begin(), hashed.end(), [&](const DynamicSymbol& a, const DynamicSymbol& b) {
            return a.hash % bucket_count < b.hash % bucket_count;
        });
        std::vector<uint64_t> bloom(std::bit_ceil(hashed.size() * bloom_bits_per_symbol / word_bits + 1));
        std::vector<uint32_t> buckets(bucket_count);
        for (size_t i = hashed.size(); i--;) {
            uint32_t hash = hashed[i].hash;
            bloom[hash / word_bits % bloom.size()] |=
                uint64_t{1} << hash % word_bits | uint64_t{1} << (hash >> bloom_shift) % word_bits;
            buckets[hash % bucket_count] = first_hashed_ + i + 1;
        }
        ByteBuffer table;
        for (size_t word : {size_t{bucket_count}, first_hashed_ + 1, bloom.size(), size_t{bloom_shift}})
            table.put(word, 4);
        for (uint64_t word : bloom)
            table.put(word, link_.word_size);
        for (uint32_t first : buckets)
            table.put(first, 4);
        for (size_t i = 0; i < hashed.size(); ++i) {
            bool ends_chain =
                i + 1 == hashed.size() || hashed[i + 1].hash % bucket_count != hashed[i].hash % bucket_count;
            table.put((hashed[i].hash & ~1u) | ends_chain, 4);
        }
        Link::fill(*tables_.gnu_hash, table.span());
    }

    void fill_sysv_hash() {
        uint32_t count = symbols_.size() + 1, bucket_count = count / 2 | 1;
        std::vector<uint32_t> words(2 + bucket_count + count);
        words[0] = bucket_count;
        words[1] = count;
        for (uint32_t i = 1; i < count; ++i)
            words[2 + bucket_count + i] =
                std::exchange(words[2 + sysv_hash_of(symbols_[i - 1].name) % bucket_count], i);
        Link::fill(*tables_.sysv_hash, {reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size()});
    }

    void fill_defined_versions() {
        const std::vector<DefinedVersion>& nodes = link_.versions;
        if (nodes.empty())
            return;
        DefinedVersion base{base_version_name(link_)};
        ByteBuffer table;
        for (size_t i = 0; i <= nodes.size(); ++i) {
            const DefinedVersion& node = i ? nodes[i - 1] : base;
            uint16_t flags = i == 0 ? VER_FLG_BASE : node.is_weak ? VER_FLG_WEAK : 0;
            uint32_t names = 1 + node.parents.size(), size = sizeof(Elf64_Verdef) + names * sizeof(Elf64_Verdaux);
            store(table.extend(sizeof(Elf64_Verdef)),
                  Elf64_Verdef{VER_DEF_CURRENT, flags, uint16_t(i + 1), uint16_t(names), sysv_hash_of(node.name),
                               sizeof(Elf64_Verdef), i == nodes.size() ? 0 : size});
            for (uint32_t k = 0; k < names; ++k)
                store(table.extend(sizeof(Elf64_Verdaux)),
                      Elf64_Verdaux{add_version_name(k ? node.parents.end()[-ptrdiff_t{k}] : node.name),
                                    uint32_t(k + 1 < names ? sizeof(Elf64_Verdaux) : 0)});
        }
        Link::fill(*tables_.defined_versions, table.span());
        last_version_ = defined_version_count_ = nodes.size() + 1;
    }

    NameMap<uint16_t> versions_needed_from(const SharedFile& file) {
        NameMap<uint16_t> versions;
        for (DynamicSymbol& entry : symbols_) {
            if (entry.symbol->file != &file)
                continue;
            std::string_view version = file.library.symbols[entry.symbol->number].version;
            if (version.empty() && !options_.default_imported_version)
                continue;
            uint16_t& index = versions[version.empty() ? file.soname : version];
            entry.symbol->version = index = index ? index : ++last_version_;
        }
        if (versions.empty() || !versions.begin()->name.starts_with("GLIBC_2") || !file.soname.starts_with("libc.so"))
            return versions;
        // glibc refuses packed relocations in a file that does not ask for them.
        if (!tables_.packed.empty())
            versions["GLIBC_ABI_DT_RELR"] = ++last_version_;
        // Earlier ones add the addends of a marked PLT to the functions' addresses.
        if (link_.has_marked_plt() && !versions.find("GLIBC_2.36"))
            versions["GLIBC_2.36"] = ++last_version_;
        return versions;
    }

    void fill_needed_versions() {
        ByteBuffer table;
        size_t last_start = 0;
        for (const SharedFile* file : link_.libraries) {
            if (!file->needed)
                continue;
            uint32_t name = add_name(file->soname);
            add(DT_NEEDED, name);
            NameMap<uint16_t> versions = versions_needed_from(*file);
            size_t left = versions.size();
            if (!left)
                continue;
            last_start = table.size();
            ++needed_file_count_;
            store(table.extend(sizeof(Elf64_Verneed)),
                  Elf64_Verneed{VER_NEED_CURRENT, uint16_t(left), name, sizeof(Elf64_Verneed),
                                uint32_t(sizeof(Elf64_Verneed) + left * sizeof(Elf64_Vernaux))});
            for (const auto& [version, index] : versions)
                store(table.extend(sizeof(Elf64_Vernaux)),
                      Elf64_Vernaux{sysv_hash_of(version), 0, index, add_name(version),
                                    uint32_t(--left ? sizeof(Elf64_Vernaux) : 0)});
        }
        if (table.size())
            store<uint32_t>(table.data() + last_start + offsetof(Elf64_Verneed, vn_next), 0);
        Link::fill(*tables_.needed_versions, table.span());
        if (last_version_ == VER_NDX_GLOBAL)
            return;
        ByteBuffer versions;
        versions.put(VER_NDX_LOCAL, 2);
        for (const DynamicSymbol& entry : symbols_)
            versions.put(entry.symbol->version, 2);
        Link::fill(*tables_.symbol_versions, versions.span());
    }

    void add(uint64_t tag, uint64_t number) {
        entries_.push_back({tag, [number] { return number; }});
    }

    // Says whether there is such a table.
    bool add_table(uint64_t tag, const InputSection* table, uint64_t size_tag = DT_NULL) {
        if (!table->size)
            return false;
        if (!table->live)
            fail({}, "the script discards `{}`, which the loader needs", table->name());
        entries_.push_back({tag, [table] { return table->address; }});
        if (size_tag)
            entries_.push_back({size_tag, [table] { return table->size; }});
        return true;
    }

    bool add_relocations(uint64_t tag, uint64_t size_tag) {
        bool has_main_table = add_table(tag, tables_.dynamic_relocations, size_tag);
        if (tables_.parts_set_apart.empty())
            return has_main_table;
        entries_.resize(entries_.size() - 2 * has_main_table);
        entries_.push_back({tag, [&link = link_] { return relocations_for_loader(link).first; }});
        entries_.push_back({size_tag, [&link = link_] { return relocations_for_loader(link).second; }});
        return true;
    }

    // A program that relocates itself, as a kernel does, may throw away what only serves to look symbols up.
    bool add_lookup_table(uint64_t tag, const InputSection* table, uint64_t size_tag = DT_NULL) {
        return (table->live || (tables_.dynamic->live && !symbols_.empty())) && add_table(tag, table, size_tag);
    }

    // The loader takes these as one text with colons.
    void add_list(uint64_t tag, const std::vector<std::string>& lists) {
        NameMap<bool> seen;
        std::string joined;
        for (const std::string& list : lists)
            if (!std::exchange(seen[list], true))
                joined += (seen.size() > 1 ? ":" : "") + list;
        if (!joined.empty())
            add(tag, add_name(joined));
    }

    void list_names() {
        if (!options_.soname.empty())
            add(DT_SONAME, add_name(options_.soname));
        std::vector<std::string> run_paths = options_.run_paths, auditors = options_.dependency_auditors;
        if (const char* path = std::getenv("LD_RUN_PATH"); path && run_paths.empty() && !options_.no_ceremony)
            run_paths.emplace_back(path);
        add_list(options_.new_dynamic_tags ? DT_RUNPATH : DT_RPATH, run_paths);
        for (const SharedFile* file : link_.libraries)
            for (std::string_view name : Parts(file->needed ? file->library.auditors : "", ':'))
                auditors.emplace_back(name);
        add_list(DT_AUDIT, options_.auditors);
        add_list(DT_DEPAUDIT, auditors);
        if (!options_.filters.empty())
            add(DT_FILTER, add_name(options_.filters.back()));
        for (const std::string& name : options_.auxiliary_filters)
            add(DT_AUXILIARY, add_name(name));
        for (auto [tag, name] : {std::pair(DT_INIT, &options_.init_symbol), std::pair(DT_FINI, &options_.fini_symbol)})
            if (const Symbol* symbol = link_.symbols.find(*name);
                symbol && symbol->is_defined() && !symbol->is_discarded())
                entries_.push_back(
                    {uint64_t(tag), [&link = link_, symbol] { return link.target->entry_address(*symbol); }});
    }

    void list_array(std::string_view name, uint64_t tag, uint64_t size_tag) {
        if (OutputSection** found = link_.outputs_by_name.find(name); found && !(*found)->inert) {
            if (tag == DT_PREINIT_ARRAY && link_.is_shared())
                for_each_rule(**found, [](const InputRule& rule) {
                    if (!rule.sections.empty())
                        fail({}, "{} has a `.preinit_array`, which the loader runs only for a program",
                             rule.sections[0]->file->name);
                });
            entries_.push_back({tag, [array = *found] { return array->address; }});
            entries_.push_back({size_tag, [array = *found] { return array->size; }});
        }
    }

    void list_tables() {
        bool rela = link_.explicit_addends;
        list_array(".preinit_array", DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ);
        list_array(".init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ);
        list_array(".fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
        tables_.dynamic_names->size = names_.size();
        tables_.dynamic_symbols->size = (symbols_.size() + 1) * link_.records().symbol_size();
        if (tables_.sysv_hash->live)
            add_table(DT_HASH, tables_.sysv_hash);
        if (tables_.gnu_hash->live)
            add_table(DT_GNU_HASH, tables_.gnu_hash);
        add_lookup_table(DT_STRTAB, tables_.dynamic_names, DT_STRSZ);
        add_lookup_table(DT_SYMTAB, tables_.dynamic_symbols);
        add(DT_SYMENT, link_.records().symbol_size());
        if (add_relocations(rela ? DT_RELA : DT_REL, rela ? DT_RELASZ : DT_RELSZ))
            add(rela ? DT_RELAENT : DT_RELENT, tables_.dynamic_relocations->header->entry_size);
        if (tables_.relative_count)
            add(rela ? DT_RELACOUNT : DT_RELCOUNT, tables_.relative_count);
        if (add_table(relr_tag, tables_.packed_relocations, relr_size_tag))
            add(relr_entry_tag, link_.word_size);
        if (add_table(DT_JMPREL, tables_.plt_relocations, DT_PLTRELSZ))
            add(DT_PLTREL, rela ? DT_RELA : DT_REL);
        if (tables_.got_plt->live || tables_.plt->size)
            add_table(DT_PLTGOT, tables_.got_plt);
        add_lookup_table(DT_VERSYM, tables_.symbol_versions);
        if (add_lookup_table(DT_VERDEF, tables_.defined_versions))
            add(DT_VERDEFNUM, defined_version_count_);
        if (add_lookup_table(DT_VERNEED, tables_.needed_versions))
            add(DT_VERNEEDNUM, needed_file_count_);
    }

    void list_flags() {
        const TargetTraits& traits = link_.traits();
        if (std::any_of(tables_.for_plt.begin(), tables_.for_plt.end(),
                        [&](const DynamicRelocation& slot) { return slot.symbol->marks & traits.variant_call_bit; }))
            add(traits.variant_call_tag, 0);
        for (uint32_t tag : traits.plt_form_tags)
            if (tag && tables_.plt->size)
                add(tag, 0);
        if (link_.has_marked_plt()) {
            constexpr uint32_t start_tag = DT_LOPROC, size_tag = DT_LOPROC + 1, entry_size_tag = DT_LOPROC + 3;
            add_table(start_tag, traits.second_plt_entry_size ? tables_.second_plt : tables_.plt, size_tag);
            add(entry_size_tag, traits.plt_entry_size);
        }
        if (!link_.is_shared())
            add(DT_DEBUG, 0);
        if (tables_.has_text_relocations)
            add(DT_TEXTREL, 0);
        bool is_symbolic = link_.is_shared() && options_.symbolic == LinkOptions::Symbolic::all &&
                           !has_dynamic_list(link_) && link_.script.export_list.empty();
        if (is_symbolic)
            add(DT_SYMBOLIC, 0);
        if (options_.is_unique)
            add(gnu_flags_tag, unique_flag);
        uint32_t flags =
            options_.dynamic_flags | (options_.bind_now ? DF_BIND_NOW : 0) | (is_symbolic ? DF_SYMBOLIC : 0) |
            (tables_.has_text_relocations ? DF_TEXTREL : 0) |
            (tables_.uses_static_tls && link_.is_shared() && link_.traits().announces_static_tls ? DF_STATIC_TLS : 0);
        // DT_FLAGS is one of the new tags. All its bits but this one can be said in another way.
        if (options_.new_dynamic_tags ? flags : flags & DF_STATIC_TLS)
            add(DT_FLAGS, flags);
        else if (options_.bind_now)
            add(DT_BIND_NOW, 0);
        uint32_t only_for_libraries = link_.is_shared() ? 0 : DF_1_INITFIRST | DF_1_NODELETE | DF_1_NOOPEN;
        if (uint32_t more = (options_.dynamic_flags_1 & ~only_for_libraries) | (options_.bind_now ? DF_1_NOW : 0) |
                            (options_.kind == LinkKind::pie ? DF_1_PIE : 0))
            add(DT_FLAGS_1, more);
        for (unsigned spare = 0; spare <= options_.spare_dynamic_tags; ++spare)
            add(DT_NULL, 0);
    }

    void fill_symbols_and_entries() {
        Link& link = link_;
        Link::fill(*tables_.dynamic_symbols, tables_.dynamic_symbols->size,
                   [&link, symbols = std::move(symbols_)](uint8_t* out) {
                       out = link.records().store(out, Elf64_Sym{});
                       for (const DynamicSymbol& listed : symbols) {
                           Elf64_Sym entry = symbol_entry(link, *listed.symbol);
                           entry.st_name = listed.name_offset;
                           out = link.records().store(out, entry);
                       }
                   });
        uint64_t size = 2 * entries_.size() * link.word_size;
        Link::fill(*tables_.dynamic, size, [word = link.word_size, entries = std::move(entries_)](uint8_t* out) {
            for (size_t i = 0; i < entries.size(); ++i) {
                store_sized(out + 2 * i * word, entries[i].tag, word);
                store_sized(out + (2 * i + 1) * word, entries[i].value(), word);
            }
        });
        link_section(tables_.dynamic_symbols, tables_.dynamic_names, 1);
        link_section(tables_.dynamic, tables_.dynamic_names);
        link_section(tables_.defined_versions, tables_.dynamic_names, defined_version_count_);
        link_section(tables_.needed_versions, tables_.dynamic_names, needed_file_count_);
        for (InputSection* table : {tables_.gnu_hash, tables_.sysv_hash, tables_.symbol_versions,
                                    tables_.dynamic_relocations, tables_.plt_relocations})
            link_section(table, tables_.dynamic_symbols);
        for (const RelocationPart& part : tables_.parts_set_apart)
            link_section(part.table, tables_.dynamic_symbols);
    }

    static void link_section(const InputSection* table, const InputSection* to, uint32_t info = 0) {
        if (table->output && table->size) {
            table->output->linked_to = to;
            table->output->info = info;
        }
    }

    Link& link_;
    Tables& tables_;
    const LinkOptions& options_;
    std::vector<DynamicSymbol> symbols_;
    size_t first_hashed_ = 0;
    ByteBuffer names_;
    NameMap<uint32_t> own_names_;
    std::vector<DynamicEntry> entries_;
    uint16_t last_version_ = VER_NDX_GLOBAL;
    uint32_t defined_version_count_ = 0, needed_file_count_ = 0;
};

} // namespace

void fill_dynamic_tables(Link& link) {
    const Tables& tables = link.tables;
    // A `.got.plt` that is only there to give the GOT an address can go.
    for (const InputSection* table : {tables.got, tables.plt, tables.second_plt, tables.stubs, tables.copies,
                                      tables.read_only_copies, tables.ifunc_relocations})
        if (table->size && !table->live)
            fail({}, "the script discards `{}`, which the program needs", table->name());
    if (!link.is_shared() && !(link.options.filters.empty() && link.options.auxiliary_filters.empty()))
        fail({}, "only a shared library can be a filter, as `-F` and `-f` ask");
    if (link.is_dynamic)
        DynamicBuilder(link).build();
}

} // namespace tenon::linker
