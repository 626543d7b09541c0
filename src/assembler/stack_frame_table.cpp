// Writes `.sframe`: a header, an entry for each function, and the functions' rows. x86-64 gets version 3 and AArch64
// version 2, as from GNU as 2.46 and 2.45.
#include "assembler/stack_frame_rows.h"
#include "assembler/unwind_table.h"

#include <algorithm>

namespace tenon {
namespace {

struct FrameAbi {
    Target target;
    uint8_t number, version;
    FrameRegisters registers;
};
constexpr FrameAbi frame_abis[] = {{Target::x86_64, 3, 3, {7, 6, 16, -8, -8, false}},
                                   {Target::aarch64, 2, 2, {31, 29, 30, -8, 0, true}}};

// A plain row has only offsets, which are told apart by their order.
bool is_plain(const StackFrameRow& row, const FrameRegisters& registers) {
    if (row.is_outermost)
        return true;
    bool return_fits = row.return_address == registers.usual_return()
                           ? registers.return_offset || row.frame_pointer.is_absent()
                           : !registers.return_offset && row.return_address.is_in_frame();
    return (row.frame.base == registers.stack_pointer || row.frame.base == registers.frame_pointer) &&
           !row.frame.is_loaded && return_fits && (row.frame_pointer.is_absent() || row.frame_pointer.is_in_frame());
}

// In a flexible row, a word before each offset says what it counts from. False if a number is too large.
bool put_frame_row(ByteBuffer& out, const StackFrameRow& row, const FrameRegisters& registers, bool is_flexible) {
    std::array<int64_t, 6> words{};
    unsigned count = 0, size_exponent = 0;
    auto add = [&](int64_t word, bool is_signed) {
        words[count++] = word;
        while (size_exponent < 3 &&
               !(is_signed ? fits_signed(word, 8 << size_exponent) : fits_unsigned(word, 8 << size_exponent)))
            ++size_exponent;
    };
    auto add_value = [&](const FrameValue& value) {
        if (is_flexible)
            add(int64_t(value.base == FrameValue::from_frame ? 0 : value.base << 3 | 1) | value.is_loaded << 1, false);
        add(value.offset, true);
    };
    if (row.is_outermost)
        return out.put(0, 1), true;
    add_value(row.frame);
    if (row.return_address != registers.usual_return())
        add_value(row.return_address);
    else if (is_flexible && !row.frame_pointer.is_absent())
        add(0, false);
    if (!row.frame_pointer.is_absent())
        add_value(row.frame_pointer);
    bool is_from_stack = !is_flexible && row.frame.base == registers.stack_pointer;
    out.put(is_from_stack | count << 1 | size_exponent << 5 | row.is_signed << 7, 1);
    for (int64_t word : std::span(words).first(count))
        out.put(word, 1 << size_exponent);
    return size_exponent < 3 && row.frame.base != FrameValue::from_frame;
}

// `info` starts with the size of the rows' addresses. False if this version cannot say all that the rows do.
bool put_frame_rows(ByteBuffer& out, std::span<const StackFrameRow> rows, const FrameAbi& abi, uint8_t info) {
    bool is_flexible = !std::ranges::all_of(rows, [&](const auto& row) { return is_plain(row, abi.registers); });
    if (abi.version >= 3 ? rows.size() > UINT16_MAX
                         : is_flexible || rows.empty() || std::ranges::any_of(rows, &StackFrameRow::is_outermost))
        return false;
    if (abi.version >= 3)
        out.put(rows.size() | uint64_t{info} << 16 | uint64_t{is_flexible} << 24, 5);
    return std::ranges::all_of(rows, [&](const StackFrameRow& row) {
        out.put(row.start, 1 << (info & 3));
        return put_frame_row(out, row, abi.registers, is_flexible);
    });
}

} // namespace

// False if a rule says what no row can, or has bytes that are not known yet.
bool UnwindTable::run_rules(const Function& function, StackFrameRows& rows) const {
    std::span<const uint8_t> rules = rules_.span().subspan(function.first_byte, function.byte_count);
    size_t done = 0;
    for (const Insertion& insertion :
         std::span(insertions_).subspan(function.first_insertion, function.insertion_count)) {
        if (insertion.kind == Insertion::Kind::label)
            continue;
        if (insertion.kind != Insertion::Kind::advance ||
            !rows.run(ByteReader(rules.first(insertion.at).subspan(std::exchange(done, insertion.at)))))
            return false;
        rows.advance(as_.offset_of(insertion.position) - as_.offset_of(function.start));
    }
    return function.return_column == as_.encoder().traits.return_address_register &&
           rows.run(ByteReader(rules.subspan(done)));
}

void UnwindTable::write_stack_frames(std::span<const Function> functions) {
    constexpr uint32_t section_type = 0x6ffffff4, magic = 0xdee2, relative_to_entry = 4;
    const FrameAbi* abi = std::ranges::find(frame_abis, as_.options.target, &FrameAbi::target);
    if (abi == std::end(frame_abis))
        fail(functions[0].location, "only x86-64 and AArch64 have `.sframe`");
    struct Entry {
        const Function* function;
        uint64_t size, first_byte, row_count;
        uint8_t info;
    };
    std::vector<Entry> entries;
    ByteBuffer row_bytes;
    size_t row_count = 0;
    bool is_wide = abi->version >= 3;
    for (const Function& function : functions) {
        uint64_t size = as_.offset_of(function.end) - as_.offset_of(function.start), first_byte = row_bytes.size();
        uint8_t info =
            ((size > UINT8_MAX) + (size > UINT16_MAX)) | function.b_key << 5 | (is_wide && function.signal_frame) << 7;
        StackFrameRows runner(abi->registers);
        bool has_run = run_rules(function, runner);
        if (std::vector<StackFrameRow> rows = runner.finish(); has_run && put_frame_rows(row_bytes, rows, *abi, info)) {
            entries.push_back({&function, size, first_byte, rows.size(), info});
            row_count += rows.size();
        } else {
            row_bytes.truncate(first_byte);
            as_.diagnostics.warning({function.location, "`.sframe` cannot describe this function, and leaves it out"});
        }
    }

    dwarf::SectionWriter out(as_, {".sframe", SectionKind(section_type), SectionFlag::allocated});
    as_.align({8, 0}, nullptr);
    out.bytes().put(magic | abi->version << 16 | relative_to_entry << 24, 4);
    out.bytes().put(abi->number | uint8_t(abi->registers.return_offset) << 16, 4);
    for (size_t number : {entries.size(), row_count, row_bytes.size(), size_t{0}, entries.size() * (is_wide ? 16 : 20)})
        out.bytes().put(number, 4);
    for (const Entry& entry : entries) {
        as_.begin_statement(entry.function->location);
        write_pointer({uint8_t(dwarf::pointer_relative | (dwarf::pointer_signed4 + is_wide)),
                       Value::of(as_.label_at(entry.function->start))});
        out.bytes().put(entry.size, 4);
        out.bytes().put(entry.first_byte, 4);
        if (!is_wide)
            out.bytes().put(entry.row_count | uint64_t{entry.info} << 32, 8);
    }
    out.bytes().put(row_bytes.span());
}

} // namespace tenon
