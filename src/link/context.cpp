#include "link/context.h"

#include "link/input/inputs.h"

namespace tenon::linker {
namespace {

class Generated final : public Contents {
public:
    explicit Generated(Link::Writer writer) : writer_(std::move(writer)) {}
    void write(Link&, const InputSection&, uint8_t* out) const override { writer_(out); }

private:
    Link::Writer writer_;
};

} // namespace

Link::Link(const LinkOptions& options, Diagnostics& diagnostics)
    : options(options), diagnostics(diagnostics), inputs(std::make_unique<Inputs>(*this)) {
    own.name = "the linker";
    own.order = UINT32_MAX;
    tables.slots.resize(1);
    for (InputSection* section : {&header, &nowhere}) {
        section->header = &own_headers.emplace_back(Object::Section{.flags = SectionFlag::allocated});
        section->file = &own;
        section->live = section->marked = true;
    }
}

Link::~Link() = default;

bool Link::leaves_teardown_behind() const {
    constexpr uint64_t bytes_worth_a_process = 8 << 20;
    return options.skip_teardown && options.may_fork && inputs->bytes_seen() > bytes_worth_a_process;
}

Slots& Link::add_slots(Symbol& symbol) {
    if (!symbol.slots) {
        symbol.slots = tables.slots.size();
        tables.slots.push_back({&symbol});
    }
    return tables.slots[symbol.slots];
}

[[gnu::noinline]] uint64_t Link::got_entry(const AlteredEntry& entry) const {
    if (entry.addend || entry.is_negated) [[unlikely]] {
        auto found = tables.altered_entries.find(entry);
        return got_word(found == tables.altered_entries.end() ? Slots::none : found->second);
    }
    const Slots& own = slots(*entry.symbol);
    return got_word(entry.referent == Referent::got_entry      ? own.got
                    : entry.referent == Referent::tls_ie_entry ? own.tls_ie
                    : entry.referent == Referent::tls_gd_entry ? own.tls_gd
                                                               : own.tls_desc);
}

uint64_t Link::call_address_with_slots(const Symbol& symbol, int64_t addend) const {
    const Slots& entries = slots(symbol);
    if (entries.stub != Slots::none)
        return tables.stubs->address + uint64_t{entries.stub} * traits().stub_size + addend;
    if (entries.plt != Slots::none && traits().second_plt_entry_size)
        return tables.second_plt->address + uint64_t{entries.plt} * traits().second_plt_entry_size + addend;
    if (entries.plt != Slots::none)
        return tables.plt->address + traits().plt_header_size + uint64_t{entries.plt} * traits().plt_entry_size +
               addend;
    return symbol.address(addend);
}

InputSection& Link::make_section(std::string_view name, SectionKind type, uint64_t flags, uint64_t alignment) {
    InputSection& section = own_sections.emplace_back();
    section.header = &own_headers.emplace_back(Object::Section{name, type, 0, flags, alignment});
    section.file = &own;
    section.live = section.marked = true;
    return section;
}

void Link::fill(InputSection& section, uint64_t size, Writer writer) {
    section.size = size;
    section.contents = std::make_unique<Generated>(std::move(writer));
}

void Link::fill(InputSection& section, std::span<const uint8_t> bytes) {
    section.header->bytes = section.file->keep(std::vector<uint8_t>(bytes.begin(), bytes.end()));
    section.size = bytes.size();
}

Symbol& Link::make_local(std::string_view name, InputSection& section, uint64_t offset, SymbolType type) {
    return own_locals.emplace_back(Symbol{.name = name,
                                          .file = &own,
                                          .section = &section,
                                          .value = offset,
                                          .kind = Symbol::Kind::defined,
                                          .binding = Binding::local,
                                          .type = type});
}

uint32_t Link::number_place(InputSection& section, uint64_t offset) {
    own.symbols.push_back(&make_local({}, section, offset, SymbolType::section));
    return own.symbols.size() - 1;
}

void Link::report(PlacedError error) {
    std::lock_guard lock(errors_mutex);
    placed_errors.push_back(std::move(error));
}

void Link::complain(Error error) {
    options.writes_despite_errors ? diagnostics.warning(std::move(error)) : diagnostics.error(std::move(error));
}

void Link::report(LinkOptions::Report how, Error error) {
    if (how == LinkOptions::Report::error)
        complain(std::move(error));
    else if (how == LinkOptions::Report::warning)
        diagnostics.warning(std::move(error));
}

} // namespace tenon::linker
