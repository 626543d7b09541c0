#include "jit/loader.h"

#include "arch/targets.h"

#include <cerrno>
#include <chrono>
#include <dlfcn.h>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace tenon::jit {
namespace {

enum Run { code_run, constant_run, variable_run, run_count };

// A stub jumps to the address that follows it: `jmp [rip + 2]`, or `ldr x16, . + 8; br x16`.
constexpr uint64_t stub_code = host_target == Target::x86_64 ? 0xcccc'00000002'25ff : 0xd61f0200'58000050;
constexpr uint64_t stub_size = 16;
/// What a branch's relocation adds to its destination.
constexpr int64_t branch_addend = host_target == Target::x86_64 ? -4 : 0;
constexpr uint64_t largest_image = uint64_t{1} << 31;

Run run_of(const Object::Section& section) {
    return section.flags & SectionFlag::code       ? code_run
           : section.flags & SectionFlag::writable ? variable_run
                                                   : constant_run;
}

class Loader {
public:
    Loader(const Object& object, const JitOptions& options)
        : object_(object), options_(options), entries_(object.symbols.size()) {
        image_.section_addresses.resize(object.sections.size());
        image_.symbol_addresses.resize(object.symbols.size());
    }

    Image load() {
        if (object_.target != host_target || (host_target != Target::x86_64 && host_target != Target::aarch64))
            fail({}, "code for {} cannot be loaded into this process", target_name(object_.target));
        for (const Object::Section& section : object_.sections)
            for (const Object::Relocation& relocation :
                 section.flags& SectionFlag::allocated ? section.relocations : section.relocations.first(0))
                plan(section, relocation);
        lay_out();
        for (size_t i = 0; i < object_.sections.size(); ++i)
            if (uint64_t address = image_.section_addresses[i])
                for (const Object::Relocation& relocation : object_.sections[i].relocations)
                    apply(address + relocation.offset, object_.sections[i], relocation);
        char* code = reinterpret_cast<char*>(image_.pages.data());
        __builtin___clear_cache(code, code + stubs_ + stub_size * entry_count_);
        image_.pages.protect(0, ends_[code_run], PROT_READ | PROT_EXEC);
        image_.pages.protect(ends_[code_run], ends_[constant_run], PROT_READ);
        return std::move(image_);
    }

private:
    uint64_t host_address(const Object::Symbol& symbol) const {
        const void* address =
            options_.resolve ? options_.resolve(symbol.name) : dlsym(RTLD_DEFAULT, std::string(symbol.name).c_str());
        if (!address && symbol.binding != Binding::weak)
            throw Error{
                {}, fmt::format("`{}` is not defined", symbol.name), "give its address through `JitOptions::resolve`"};
        return reinterpret_cast<uint64_t>(address);
    }

    // Where a call or jump to a plain number goes. On x86 only the opcode tells it from a reference to data.
    std::optional<uint64_t> fixed_destination(const Object::Section& section,
                                              const Object::Relocation& relocation) const {
        if (relocation.symbol)
            return std::nullopt;
        const RelocationKind& kind = table_[relocation.type];
        uint8_t opcode = relocation.offset ? section.bytes[relocation.offset - 1] : 0;
        bool is_branch =
            host_target == Target::x86_64
                ? kind.formula.referent == Referent::symbol && kind.formula.origin == Origin::place &&
                      kind.field->size == 4 && (section.flags & SectionFlag::code) &&
                      (opcode == 0xe8 || opcode == 0xe9 ||
                       (opcode >> 4 == 8 && relocation.offset > 1 && section.bytes[relocation.offset - 2] == 0x0f))
                : kind.formula.referent == Referent::plt_entry;
        return is_branch ? std::optional(relocation.addend - branch_addend) : std::nullopt;
    }

    // Finds the host's symbols, the stubs that are needed, and where the code has to be.
    void plan(const Object::Section& section, const Object::Relocation& relocation) {
        const RelocationKind* kind = table_.find(relocation.type);
        if (!kind || relocation.symbol >= object_.symbols.size() || relocation.offset > section.bytes.size() ||
            kind->field->size > section.bytes.size() - relocation.offset)
            fail({}, "section `{}` has a faulty relocation", section.name);
        const Object::Symbol& symbol = object_.symbols[relocation.symbol];
        Referent referent = kind->formula.referent;
        if (referent > Referent::size || symbol.type == SymbolType::indirect_function)
            fail({}, "`{}` needs {} or an indirect function, which loaded code cannot have", symbol.name, kind->name);
        uint64_t& address = image_.symbol_addresses[relocation.symbol];
        bool is_hosts =
            relocation.symbol && symbol.section == Object::Symbol::undefined && symbol.name != "_GLOBAL_OFFSET_TABLE_";
        if (is_hosts && !address)
            address = host_address(symbol);
        if ((referent == Referent::got_entry || (referent == Referent::plt_entry && is_hosts)) &&
            !entries_[relocation.symbol])
            entries_[relocation.symbol] = ++entry_count_;
        if (std::optional<uint64_t> fixed = fixed_destination(section, relocation); fixed && !fixed_entries_[*fixed])
            fixed_entries_[*fixed] = ++entry_count_;
        bool is_narrow = referent == Referent::symbol && kind->range.high < INT64_MAX;
        if (is_narrow && !near_ && is_hosts != (kind->formula.origin == Origin::zero))
            near_ = is_hosts ? address : uint64_t{1} << 30;
    }

    void lay_out() {
        uint64_t page = sysconf(_SC_PAGESIZE), size = 0;
        auto take = [&](uint64_t bytes, uint64_t alignment) {
            if (alignment > page || bytes > largest_image || size > largest_image)
                fail({}, "this object is too large to load, or wants more alignment than a page has");
            size = align_up(size, std::max<uint64_t>(alignment, 1)) + bytes;
            return size - bytes;
        };
        std::vector<uint64_t> offsets(object_.sections.size()), commons(object_.symbols.size());
        for (int run = code_run; run < run_count; ++run) {
            for (size_t i = 0; i < offsets.size(); ++i)
                if (const Object::Section& section = object_.sections[i];
                    (section.flags & SectionFlag::allocated) && run_of(section) == run)
                    offsets[i] = take(section.size + 4 * (section.name == ".eh_frame"),
                                      section.alignment); // It ends with a zero.
            if (run == code_run)
                stubs_ = take(stub_size * entry_count_, stub_size);
            for (size_t i = 0; run == variable_run && i < commons.size(); ++i)
                if (object_.symbols[i].section == Object::Symbol::common)
                    commons[i] = take(object_.symbols[i].size, object_.symbols[i].value);
            size = ends_[run] = align_up(size, page);
        }

        image_.pages = Pages(std::max(size, page), near_);
        uint8_t* memory = image_.pages.data();
        base_ = reinterpret_cast<uint64_t>(memory);
        for (size_t i = 0; i < offsets.size(); ++i)
            if (const Object::Section& section = object_.sections[i]; section.flags & SectionFlag::allocated) {
                image_.section_addresses[i] = base_ + offsets[i];
                std::copy(section.bytes.begin(), section.bytes.end(), memory + offsets[i]);
            }
        for (size_t i = 1; i < commons.size(); ++i) {
            const Object::Symbol& symbol = object_.symbols[i];
            uint64_t& address = image_.symbol_addresses[i];
            if (symbol.section == Object::Symbol::common || symbol.section == Object::Symbol::absolute)
                address = symbol.section == Object::Symbol::common ? base_ + commons[i] : symbol.value;
            else if (symbol.section && symbol.section < offsets.size() && image_.section_addresses[symbol.section])
                address = image_.section_addresses[symbol.section] + symbol.value;
            else if (symbol.name == "_GLOBAL_OFFSET_TABLE_")
                address = base_ + stubs_;
            if (entries_[i])
                write_stub(entries_[i], address);
        }
        for (auto [address, entry] : fixed_entries_)
            write_stub(entry, address);
    }

    uint64_t stub_at(uint32_t entry) const { return base_ + stubs_ + stub_size * (entry - 1); }
    uint64_t stub_of(uint32_t symbol) const { return stub_at(entries_[symbol]); }

    void write_stub(uint32_t entry, uint64_t address) {
        uint8_t* stub = image_.pages.data() + (stub_at(entry) - base_);
        store(stub, stub_code);
        store(stub + 8, address);
    }

    // The address in a symbol's stub is also its entry in the global offset table.
    void apply(uint64_t place, const Object::Section& section, const Object::Relocation& relocation) {
        const RelocationKind& kind = table_[relocation.type];
        const Object::Symbol& symbol = object_.symbols[relocation.symbol];
        uint64_t table = base_ + stubs_;
        auto result_for = [&](uint64_t referent) {
            return from_origin(kind.formula.origin, referent + relocation.addend, place, table);
        };
        auto put = [&](uint64_t referent) {
            return kind.apply(image_.pages.data() + (place - base_), result_for(referent));
        };
        uint64_t referent = image_.symbol_addresses[relocation.symbol];
        switch (kind.formula.referent) {
        case Referent::nothing: return;
        case Referent::got_entry: referent = stub_of(relocation.symbol) + 8; break;
        case Referent::got: referent = table; break;
        case Referent::size: referent = symbol.size; break;
        default: break;
        }
        if (std::optional<uint64_t> fixed = fixed_destination(section, relocation); fixed && !put(referent))
            referent = stub_at(fixed_entries_[*fixed]) - *fixed;
        if (!put(referent) && !(kind.formula.referent == Referent::plt_entry && entries_[relocation.symbol] &&
                                put(stub_of(relocation.symbol))))
            throw Error{{},
                        fmt::format("{} cannot reach `{}`: {}", kind.name, symbol.name,
                                    kind.explain_misfit(result_for(referent))),
                        "load its address from the global offset table, or as a 64-bit constant"};
    }

    const Object& object_;
    const JitOptions& options_;
    const RelocationTable& table_ = relocation_table(host_target);
    Image image_;
    /// For each symbol, the number of its stub from 1.
    std::vector<uint32_t> entries_;
    /// The same for each plain address that code goes to.
    std::map<uint64_t, uint32_t> fixed_entries_;
    uint32_t entry_count_ = 0;
    std::optional<uint64_t> near_;
    uint64_t base_ = 0, stubs_ = 0, ends_[run_count] = {};
};

} // namespace

Pages::Pages(size_t size, std::optional<uint64_t> near) {
    auto map = [&](uint64_t address, int flags) {
        return mmap(reinterpret_cast<void*>(address), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
                    -1, 0);
    };
    // Free places are sought at scattered distances below and above, so that many modules each find one soon.
    constexpr uint64_t granule = 1 << 16, reach = 1 << 30, attempts = 200;
    void* memory = MAP_FAILED;
    for (uint64_t i = 0, seed = __builtin_bswap64(std::chrono::steady_clock::now().time_since_epoch().count());
         near && i < attempts && memory == MAP_FAILED; ++i) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        uint64_t address = (*near - reach + (seed >> 33) % (2 * reach - std::min(size, reach))) & -granule;
        if (address < granule || address > *near + reach) // Below a host that lies low, it has wrapped.
            continue;
        memory = map(address, MAP_FIXED_NOREPLACE);
        if (memory != MAP_FAILED && uintptr_t(memory) != address) // qemu takes the address as a hint.
            munmap(std::exchange(memory, MAP_FAILED), size);
    }
    if (memory == MAP_FAILED && (memory = map(0, 0)) == MAP_FAILED)
        fail({}, "cannot get {} bytes of memory: {}", size, std::strerror(errno));
    memory_ = {static_cast<uint8_t*>(memory), size};
}

Pages& Pages::operator=(Pages&& other) noexcept {
    std::swap(memory_, other.memory_);
    return *this;
}

Pages::~Pages() {
    if (!memory_.empty())
        munmap(memory_.data(), memory_.size());
}

void Pages::protect(size_t start, size_t end, int protection) {
    if (end > start && mprotect(data() + start, end - start, protection) != 0)
        fail({}, "cannot protect the loaded code: {}", std::strerror(errno));
}

Image load(const Object& object, const JitOptions& options) { return Loader(object, options).load(); }

} // namespace tenon::jit
