#include "jit/padding.h"

#include "support/bits.h"
#include "support/error.h"

#include <algorithm>
#include <elf.h>

namespace tenon::jit {
namespace {

bool marks_padding(const Object::Relocation& relocation) { return relocation.type == R_RISCV_ALIGN; }

struct TrimmedSection {
    /// Bytes that are removed, and how many are removed before them.
    struct Cut {
        uint64_t offset, size, earlier;
    };

    void trim(Object::Section& section) {
        relocations.assign(section.relocations.begin(), section.relocations.end());
        std::ranges::stable_sort(relocations, {}, &Object::Relocation::offset);
        uint64_t copied = 0;
        for (const Object::Relocation& mark : relocations) {
            if (!marks_padding(mark))
                continue;
            if (mark.offset < copied || mark.offset > section.bytes.size() ||
                uint64_t(mark.addend) > section.bytes.size() - mark.offset)
                fail({}, "section `{}` has a faulty relocation", section.name);
            uint64_t most = mark.addend, alignment = std::bit_ceil(most + 1);
            bytes.insert(bytes.end(), section.bytes.begin() + copied, section.bytes.begin() + mark.offset);
            uint64_t needed = -bytes.size() & (alignment - 1);
            if (needed > most || needed % 2)
                fail({}, "section `{}` has too little padding to be aligned to {}", section.name, alignment);
            cuts.push_back({mark.offset + needed, most - needed, mark.offset - bytes.size()});
            if (needed % 4)
                bytes.insert(bytes.end(), {0x01, 0}); // c.nop
            for (; needed >= 4; needed -= 4)
                bytes.insert(bytes.end(), {0x13, 0, 0, 0}); // nop
            section.alignment = std::max(section.alignment, alignment);
            copied = mark.offset + most;
        }
        std::erase_if(relocations, marks_padding);
        section.relocations = relocations;
        if (cuts.empty())
            return;
        bytes.insert(bytes.end(), section.bytes.begin() + copied, section.bytes.end());
        section.bytes = bytes;
        section.size = bytes.size();
        for (Object::Relocation& relocation : relocations)
            relocation.offset = moved(relocation.offset);
    }

    uint64_t moved(uint64_t offset) const {
        auto after = std::ranges::upper_bound(cuts, offset, {}, &Cut::offset);
        if (after == cuts.begin())
            return offset;
        const Cut& cut = after[-1];
        return offset - cut.earlier - std::min(cut.size, offset - cut.offset);
    }

    std::vector<uint8_t> bytes;
    std::vector<Object::Relocation> relocations;
    std::vector<Cut> cuts;
};

} // namespace

std::optional<Object> without_spare_padding(const Object& object) {
    auto has_padding = [](const Object::Section& section) {
        return std::ranges::any_of(section.relocations, marks_padding);
    };
    if (object.target != Target::riscv64 || std::ranges::none_of(object.sections, has_padding))
        return std::nullopt;
    Object result = object;
    auto storage = std::make_shared<std::vector<TrimmedSection>>(object.sections.size());
    std::vector<TrimmedSection>& sections = *storage;
    for (size_t i = 0; i < sections.size(); ++i)
        sections[i].trim(result.sections[i]);
    for (Object::Symbol& symbol : result.symbols)
        if (symbol.section < sections.size()) {
            uint64_t end = sections[symbol.section].moved(symbol.value + symbol.size);
            symbol.value = sections[symbol.section].moved(symbol.value);
            symbol.size = end - symbol.value;
        }
    result.storage = std::move(storage);
    return result;
}

} // namespace tenon::jit
