// The GOT, the PLT, and copies of libraries' variables.
#include "link/layout/gnu_order.h"
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

using Base = DynamicRelocation::Base;

// In firmware, the GOT is part of the image that users compare.
bool has_gnu_got(const Link& link) { return link.has_chosen_layout() && !link.is_dynamic; }

class GotBuilder {
public:
    explicit GotBuilder(Link& link) : link_(link), tables_(link.tables), types_(link.traits().dynamic) {
        words_.resize(link.traits().got_header);
    }

    void add(Symbol& symbol) {
        // Code that takes a weak name to be zero must get the same from the GOT.
        if (symbol.is_absent() && symbol.needs & Symbol::fixed_address) {
            symbol.preemptible = symbol.needs & Symbol::dynamic_symbol;
            symbol.needs &= ~(Symbol::fixed_address | (symbol.preemptible ? 0 : Symbol::plt | Symbol::stub));
        }
        link_.add_slots(symbol);
        if (symbol.preemptible)
            symbol.needs |= Symbol::dynamic_symbol;
        if (symbol.needs & Symbol::fixed_address && symbol.kind == Symbol::Kind::shared && is_variable(symbol))
            add_copy(symbol);
        else if (symbol.needs & (Symbol::fixed_address | Symbol::plt | Symbol::stub))
            add_jump(symbol);
        Slots& slots = link_.add_slots(symbol);
        if (symbol.needs & Symbol::got)
            slots.got = add_address(symbol, 0);
        if (symbol.needs & Symbol::tls_ie)
            slots.tls_ie = add_thread_offset(symbol, 0, false);
        if (symbol.needs & Symbol::tls_gd)
            slots.tls_gd = add_module_and_offset(&symbol, 0);
        if (symbol.needs & Symbol::tls_desc)
            slots.tls_desc = add_descriptor(symbol, 0);
    }

    void add(const AlteredEntry& entry) {
        auto [found, is_new] = tables_.altered_entries.try_emplace(entry);
        if (!is_new)
            return;
        const Symbol& symbol = *entry.symbol;
        switch (entry.referent) {
        case Referent::got_entry: found->second = add_address(symbol, entry.addend); break;
        case Referent::tls_ie_entry: found->second = add_thread_offset(symbol, entry.addend, entry.is_negated); break;
        case Referent::tls_gd_entry: found->second = add_module_and_offset(&symbol, entry.addend); break;
        default: found->second = add_descriptor(symbol, entry.addend);
        }
    }

    void finish() {
        if (tables_.uses_tls_module)
            tables_.tls_module_slot = add_module_and_offset(nullptr, 0);
        std::vector<DynamicRelocation>& home = link_.traits().ifuncs_with_plt ? tables_.for_plt : tables_.at_load;
        if (link_.is_dynamic)
            home.insert(home.end(), tables_.for_ifuncs.begin(), tables_.for_ifuncs.end());
        if (link_.is_dynamic)
            tables_.for_ifuncs.clear();
        fill_got();
        fill_plt();
        if (link_.options.unwind_frames_for_plt)
            link_.target->add_plt_frames();
    }

private:
    // What a word of the GOT holds in the file.
    struct Word {
        enum class Kind : uint8_t { number, for_loader, tp_offset, dtp_offset } kind = Kind::number;
        DynamicRelocation value = {};
        bool is_negated = false;
    };

    static const SharedObject::Symbol& as_in_library(const Symbol& symbol) {
        return static_cast<const SharedFile*>(symbol.file)->library.symbols[symbol.number];
    }

    static bool is_variable(const Symbol& symbol) {
        return symbol.type != SymbolType::function &&
               !(symbol.type == SymbolType::none && as_in_library(symbol).in_code);
    }

    uint32_t add_word(Word::Kind kind, const Symbol* symbol, Base base, int64_t number = 0) {
        words_.push_back({kind, {tables_.got, words_.size() * link_.word_size, symbol, number, 0, base}});
        return words_.size() - 1;
    }

    uint32_t add_loaded_word(std::vector<DynamicRelocation>& list, uint32_t type, const Symbol* symbol, Base base,
                             int64_t addend = 0) {
        uint32_t index = add_word(Word::Kind::for_loader, symbol, base, addend);
        list.push_back(words_.back().value);
        list.back().type = type;
        return index;
    }

    uint32_t add_address(const Symbol& symbol, int64_t addend) {
        if (symbol.preemptible)
            return add_loaded_word(tables_.at_load, types_.got_entry, &symbol, Base::by_name, addend);
        if (const Slots& slots = link_.slots(symbol); slots.resolver_section && symbol.section != tables_.stubs)
            return slots.stub_got;
        if (symbol.section && link_.is_position_independent())
            return add_loaded_word(tables_.at_load, types_.relative, &symbol, Base::address, addend);
        return add_word(Word::Kind::for_loader, &symbol, Base::address, addend);
    }

    uint32_t add_thread_offset(const Symbol& symbol, int64_t addend, bool is_negated) {
        uint32_t index =
            !symbol.preemptible && !link_.is_shared()
                ? add_word(Word::Kind::tp_offset, &symbol, Base::address, addend)
                : add_loaded_word(tables_.at_load, is_negated ? types_.negated_tp_offset : types_.tp_offset, &symbol,
                                  symbol.preemptible ? Base::by_name : Base::tls_offset, addend);
        words_.back().is_negated = is_negated;
        return index;
    }

    // A program is always module 1.
    uint32_t add_module_and_offset(const Symbol* symbol, int64_t addend) {
        bool by_name = symbol && symbol->preemptible;
        uint32_t index = by_name || link_.is_shared() ? add_loaded_word(tables_.at_load, types_.tls_module, symbol,
                                                                        by_name ? Base::by_name : Base::nothing)
                                                      : add_word(Word::Kind::number, nullptr, Base::nothing, 1);
        if (by_name)
            add_loaded_word(tables_.at_load, types_.dtp_offset, symbol, Base::by_name, addend);
        else
            add_word(symbol ? Word::Kind::dtp_offset : Word::Kind::number, symbol, Base::nothing, addend);
        return index;
    }

    uint32_t add_descriptor(const Symbol& symbol, int64_t addend) {
        uint32_t index = add_loaded_word(tables_.at_load, types_.tls_descriptor, &symbol,
                                         symbol.preemptible ? Base::by_name : Base::tls_offset, addend);
        add_word(Word::Kind::number, nullptr, Base::nothing);
        if (link_.traits().descriptor_argument)
            std::swap(words_[index], words_[index + 1]);
        return index;
    }

    // Where the function's address is taken without the GOT, this jump becomes its address.
    void add_jump(Symbol& symbol) {
        const TargetTraits& traits = link_.traits();
        Slots& slots = link_.add_slots(symbol);
        bool is_stub = symbol.needs & Symbol::stub || !traits.plt_header_size ||
                       (symbol.needs & Symbol::fixed_address && !traits.plt_has_landing_pads);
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
            if (traits.slot_address_in_stub)
                relocate_stub(symbol, slots);
        }
        if (symbol.needs & Symbol::fixed_address) {
            symbol.section = is_stub ? tables_.stubs : traits.second_plt_entry_size ? tables_.second_plt : tables_.plt;
            symbol.value = (link_.call_address(symbol) - symbol.section->address) | traits.table_mode_bit;
        }
    }

    void relocate_stub(const Symbol& symbol, const Slots& slots) {
        if (std::optional<bool> allowed = link_.options.text_relocations; !slots.stub && allowed != true)
            link_.report(allowed ? LinkOptions::Report::error : LinkOptions::Report::warning,
                         {{},
                          fmt::format("with a shadow stack, the stub for `{}` makes the loader write to code",
                                      display_name(link_, symbol)),
                          "compile with `-fPIC`, or allow it with `-z notext`"});
        tables_.has_text_relocations = true;
        tables_.at_load.push_back(
            {tables_.stubs, uint64_t{slots.stub} * link_.traits().stub_size + link_.traits().slot_address_in_stub,
             &link_.make_local("", *tables_.got, uint64_t{slots.stub_got} * link_.word_size), 0, types_.relative,
             Base::address});
    }

    // The program holds the variable, and the library is made to use that copy under all of the variable's names.
    void add_copy(Symbol& symbol) {
        if (symbol.section)
            return;
        auto& file = static_cast<SharedFile&>(*symbol.file);
        const SharedObject::Symbol& given = as_in_library(symbol);
        if (!link_.options.copy_relocations || !types_.copy || given.visibility == Visibility::non_preemptible ||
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
                alias->type == SymbolType::per_thread)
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
        int64_t addend = word.value.addend;
        if (word.kind == Word::Kind::dtp_offset)
            return symbol->address(addend) - link.tls_start - link.traits().dtp_bias;
        uint64_t value = word.kind != Word::Kind::tp_offset ? addend_for_loader(link, word.value)
                         : symbol->section                  ? symbol->address(addend) - link.thread_pointer
                                                            : 0;
        return word.is_negated ? -value : value;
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
        bool has_got = tables_.uses_got || (tables_.got->size && !traits.name_makes_got);
        bool follows_got = traits.got_brings_got_plt && tables_.got->size && has_gnu_got(link);
        if (!tables_.for_plt.empty() || (has_got && !traits.got_header) || follows_got)
            Link::fill(
                *tables_.got_plt, (traits.got_plt_header + uint64_t{count}) * link.word_size, [&, count](uint8_t* out) {
                    std::memset(out, 0, size_t{traits.got_plt_header} * link.word_size);
                    store_sized(out, traits.got_header ? traits.got_plt_mark : dynamic_address(link), link.word_size);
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
        Link::fill(*tables_.second_plt, uint64_t{count} * traits.second_plt_entry_size, [&, count](uint8_t* out) {
            for (uint32_t i = 0; i < count; ++i) {
                uint64_t offset = uint64_t{i} * traits.second_plt_entry_size;
                link.target->write_second_plt_entry(
                    out + offset, {link.tables.second_plt->address + offset, plt_entry(link, i).slot, i});
            }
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

} // namespace

void fill_got_and_plt(Link& link) {
    GotBuilder builder(link);
    std::vector<Symbol*> globals = symbols_where(link, [](const Symbol& symbol) { return symbol.needs; });
    std::vector<Symbol*> locals = link.workers.gather<Symbol*>(link.objects.size(), [&](size_t i, auto& found) {
        for (Symbol& symbol : link.objects[i]->locals)
            if (symbol.needs)
                found.push_back(&symbol);
    });
    bool is_gnu = has_gnu_got(link);
    if (is_gnu)
        sort_like_gnu(link, globals);
    for (const std::vector<Symbol*>* symbols : {is_gnu ? &locals : &globals, is_gnu ? &globals : &locals})
        for (Symbol* symbol : *symbols)
            builder.add(*symbol);
    for (const ObjectFile* file : link.objects)
        for (const AlteredEntry& entry : file->altered_entries)
            builder.add(entry);
    builder.finish();
}

} // namespace tenon::linker
