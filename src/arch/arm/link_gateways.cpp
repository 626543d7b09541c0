#include "arch/arm/link_gateways.h"

#include "arch/arm/link_branches.h"
#include "arch/arm/relocations.h"
#include "support/files.h"

#include <algorithm>

namespace tenon::arm {
namespace {

using linker::Symbol;

constexpr std::string_view body_prefix = "__acle_se_", gateway_section = ".gnu.sgstubs";
constexpr linker::VeneerForm gateway_form{0, {wide_piece(0xe97fe97f), wide_piece(0xf000b800, R_ARM_THM_JUMP24, -4)}};
constexpr uint64_t gateway_size = 8;
// The unit in which memory is made callable from non-secure code. No other bytes may share it: they could spell `sg`.
constexpr uint64_t region_unit = 32;

bool is_public_function(const Symbol& symbol) {
    return symbol.is_defined() && symbol.binding != Binding::local && symbol.type == SymbolType::function;
}

bool starts_with_gateway(const Symbol& function) {
    if (!function.section)
        return true;
    std::span<const uint8_t> bytes = function.section->bytes();
    uint64_t start = function.value & ~uint64_t{1};
    return start < bytes.size() && bytes.size() - start >= 4 &&
           load<uint32_t>(&bytes[start]) == gateway_form.pieces[0].bits;
}

} // namespace

void SecureGateways::report(std::string message, std::string note) const {
    link_.diagnostics.error({{}, std::move(message), std::move(note)});
}

bool SecureGateways::is_entry(const Symbol& symbol) const {
    const Symbol* body = link_.symbols.find(fmt::format("{}{}", body_prefix, symbol.name));
    return body && is_public_function(*body) && is_public_function(symbol);
}

// Where the two names differ in address, the function starts with an `sg` of its own.
void SecureGateways::add_entry(Symbol& body, bool is_supported) {
    std::string_view name = body.name.substr(body_prefix.size()), file = body.file ? body.file->name : body.name;
    Symbol* entry = link_.symbols.find(name);
    if (!is_supported)
        return report(fmt::format("`{}` of {} marks an entry to secure code, which needs ARMv8-M", body.name, file));
    if (!is_public_function(body))
        return report(fmt::format("`{}` of {} must be a global or weak function", body.name, file));
    if (!entry || !is_public_function(*entry))
        return report(fmt::format("`{}` of {} needs a global or weak function `{}`", body.name, file, name));
    if (entry->section != body.section)
        return report(fmt::format("`{}` and `{}` of {} must be in one section", name, body.name, file));
    link_.roots.push_back(&body);
    if (entry->value == body.value)
        gateways_.push_back({entry, &body});
}

// Non-secure programs were linked against its addresses, so those must stay.
void SecureGateways::read_previous_library() {
    const std::string& path = link_.options.arm.previous_import_library;
    if (!link_.options.arm.import_library_is_secure)
        return report("`--in-implib` needs `--cmse-implib`");
    NameMap<Gateway*> by_name;
    for (Gateway& gateway : gateways_)
        by_name[gateway.entry->name] = &gateway;
    InputFile file(path);
    Object library = read_elf_object(file.bytes(), path);
    for (const Object::Symbol& old : std::span(library.symbols).subspan(library.first_global)) {
        if (old.section != Object::Symbol::absolute || old.type != SymbolType::function || !(old.value & 1))
            return report(fmt::format("{} is no import library of secure code: `{}` is not a Thumb function at a fixed "
                                      "address",
                                      path, old.name));
        const Symbol* now = link_.symbols.find(old.name);
        Gateway** gateway = by_name.find(old.name);
        bool is_gone = !now || !now->is_defined();
        if (is_gone)
            link_.diagnostics.warning({{}, fmt::format("the entry function `{}` of {} is gone", old.name, path)});
        else if (!is_entry(*now) || (!gateway && !starts_with_gateway(*now)))
            report(fmt::format("`{}` is an entry function in {}, but no longer", old.name, path));
        else if (now->binding != old.binding)
            link_.diagnostics.warning({{}, fmt::format("`{}` has another binding than in {}", old.name, path)});
        if (!is_gone && !gateway)
            kept_entries_.emplace_back(now, old.value);
        if (gateway && old.size != gateway_size)
            report(fmt::format("`{}` had no veneer in {}, so it cannot keep its address", old.name, path));
        else if (gateway)
            (*gateway)->address = old.value - 1;
        if ((gateway || is_gone) && old.size == gateway_size) {
            old_start_ = std::min(old_start_, old.value - 1);
            old_end_ = std::max(old_end_, old.value - 1 + gateway_size);
        }
    }
    std::vector<uint64_t> taken;
    for (const Gateway& gateway : gateways_) {
        if (gateway.address)
            taken.push_back(*gateway.address);
        else if (link_.options.import_library.empty())
            link_.diagnostics.warning(
                {{},
                 fmt::format("the entry function `{}` is new, but there is no `--out-implib`", gateway.entry->name)});
    }
    std::ranges::sort(taken);
    if (std::ranges::adjacent_find(taken) != taken.end() ||
        std::ranges::any_of(taken, [&](uint64_t address) { return (address - old_start_) % gateway_size; }))
        report(fmt::format("the veneers that {} lists overlap", path));
    if (old_end_ && old_end_ - old_start_ > uint64_t(link_.kind(R_ARM_THM_JUMP24).range.high))
        report(fmt::format("the veneers that {} lists are too far apart to be in one section", path));
}

void SecureGateways::make_veneers() {
    std::ranges::reverse(gateways_);
    std::ranges::stable_sort(gateways_, {}, [](const Gateway& g) { return linker::gnu_rank(g.entry->name); });
    section_ = &link_.make_section(gateway_section, SectionKind::bytes, SectionFlag::allocated | SectionFlag::code,
                                   region_unit);
    uint64_t end = old_end_ ? old_end_ - old_start_ : 0;
    std::unordered_map<const Symbol*, Symbol*> bodies;
    for (const Gateway& gateway : gateways_) {
        uint64_t offset = gateway.address ? *gateway.address - old_start_ : std::exchange(end, end + gateway_size);
        gateway.entry->section = section_;
        gateway.entry->value = offset + 1;
        gateway.entry->size = gateway_size;
        link_.make_local("$t", *section_, offset);
        bodies[gateway.entry] = gateway.body;
    }
    // Secure code calls its own functions directly.
    for (linker::ObjectFile* file : link_.objects)
        for (Symbol*& symbol : file->symbols)
            if (auto found = bodies.find(symbol); found != bodies.end())
                symbol = found->second;
    linker::Link::fill(*section_, align_up(end, region_unit), [this](uint8_t* out) {
        std::memset(out, 0, section_->size);
        for (const Gateway& gateway : gateways_)
            gateway_form.write(link_, out + gateway.entry->value - 1, gateway.entry->address() - 1,
                               gateway.body->address());
    });
}

void SecureGateways::make(const LinkFeatures& features) {
    if (link_.is_relocatable())
        return;
    if (features.is_thumb_only) {
        auto consider = [&](Symbol& symbol) {
            if (symbol.name.starts_with(body_prefix) && symbol.is_defined() && !symbol.is_discarded())
                add_entry(symbol, features.has_gateways);
        };
        for (Symbol* symbol : link_.symbols.all())
            consider(*symbol);
        for (linker::ObjectFile* file : link_.objects)
            std::ranges::for_each(file->locals, consider);
    }
    if (!link_.options.arm.previous_import_library.empty())
        read_previous_library();
    if (!gateways_.empty() && !link_.diagnostics.has_errors())
        make_veneers();
}

// As in GNU ld, they come after all else that the script puts into their output section.
void SecureGateways::place() {
    if (!section_)
        return;
    linker::OutputSection* output = section_->output;
    const auto& starts = link_.options.section_starts;
    if (!output ||
        (output->is_orphan && !std::ranges::count(starts, gateway_section, &LinkOptions::SectionStart::name)))
        return report("the veneers of the entry functions have no address",
                      "give `.gnu.sgstubs` one, in the script or with `--section-start`");
    for (const Gateway& gateway : gateways_)
        if (gateway.body->is_discarded())
            report(fmt::format("the script discards the entry function `{}`", gateway.entry->name));
    if (output->name != gateway_section)
        return;
    for (linker::InputRule& rule : link_.script.rules)
        std::erase(rule.sections, section_);
    link_.script.add_rule(*output).add(*section_);
}

void SecureGateways::check_address() const {
    const std::string& path = link_.options.arm.previous_import_library;
    if (section_ && old_end_ && section_->address != old_start_)
        report(fmt::format("the veneers start at {:#x}, but in {} at {:#x}", section_->address, path, old_start_));
    for (auto [entry, address] : kept_entries_)
        if (entry->address() != address)
            link_.diagnostics.warning({{},
                                       fmt::format("the entry function `{}`, which has its own `sg`, has moved from "
                                                   "{:#x} in {} to {:#x}",
                                                   entry->name, address, path, entry->address())});
}

} // namespace tenon::arm
