#include "arch/arm/unwind.h"

#include "arch/arm/relocations.h"
#include "support/name_table.h"

namespace tenon::arm {

bool UnwindTables::directive(std::string_view name, Scanner& operands) {
    struct Row {
        std::string_view name;
        void (UnwindTables::*run)(Scanner&);
    };
    // clang-format off
    static constexpr Row rows[] = {
        {".fnstart", &UnwindTables::start},              {".fnend", &UnwindTables::end},
        {".cantunwind", &UnwindTables::cannot_unwind},   {".personality", &UnwindTables::personality},
        {".handlerdata", &UnwindTables::handler_data},   {".personalityindex", &UnwindTables::personality_index},
        {".save", &UnwindTables::save},                  {".vsave", &UnwindTables::vector_save},
        {".pad", &UnwindTables::pad},                    {".movsp", &UnwindTables::move_sp},
        {".setfp", &UnwindTables::set_fp},               {".unwind_raw", &UnwindTables::raw},
        {".pacspval", &UnwindTables::signs_with_sp},
    };
    // clang-format on
    static constexpr NameTable table(rows);
    const Row* row = table.find(name);
    if (!row)
        return false;
    if (!function_.start && row->run != &UnwindTables::start)
        fail({}, "`{}` must come after `.fnstart`", row->name);
    if (function_.table && row->run != &UnwindTables::end && row->run != &UnwindTables::start)
        fail({}, "`{}` must come before `.handlerdata`", row->name);
    (this->*row->run)(operands);
    return true;
}

void UnwindTables::on_end_of_source() {
    if (function_.start)
        as_.warn(function_.location, "this `.fnstart` has no `.fnend`, so the function gets no unwind entry");
}

void UnwindTables::start(Scanner&) {
    if (function_.start)
        throw Error{{}, "`.fnstart` inside another function", "that one starts here", function_.location};
    function_.location = as_.statement();
    function_.start = as_.label_here();
    function_.section = as_.current_section();
    function_.subsection = as_.current_subsection();
}

void UnwindTables::check_no_personality() const {
    if (function_.personality || function_.model || function_.cannot_unwind)
        fail({}, "a function takes only one of `.personality`, `.personalityindex` and `.cantunwind`");
}

void UnwindTables::cannot_unwind(Scanner&) {
    if (!function_.cannot_unwind)
        check_no_personality();
    function_.cannot_unwind = true;
}

void UnwindTables::personality(Scanner& operands) {
    check_no_personality();
    std::string_view name = as_.reader->symbol_name(operands);
    if (name.empty())
        operands.fail_expected("the name of a routine");
    function_.personality = as_.symbol_copying_name(name);
    as_.use(function_.personality);
}

void UnwindTables::personality_index(Scanner& operands) {
    check_no_personality();
    Location start = operands.location();
    function_.model = check_range(start, "the index of a personality routine", as_.read_constant(operands), 0, 2);
}

void UnwindTables::handler_data(Scanner&) {
    if (function_.cannot_unwind)
        fail({}, "a function with `.cantunwind` cannot have `.handlerdata`");
    finish_opcodes(true);
}

void UnwindTables::add(std::initializer_list<uint32_t> opcode) {
    flush_pending();
    function_.just_moved_sp = false;
    function_.opcodes.insert(function_.opcodes.end(), std::rbegin(opcode), std::rend(opcode));
}

void UnwindTables::flush_pending() {
    int64_t distance = std::exchange(function_.pending, 0);
    if (distance > 0x200) {
        ByteBuffer opcode;
        opcode.put(0xb2, 1);
        opcode.put_uleb((distance - 0x204) / 4);
        function_.just_moved_sp = false;
        function_.opcodes.insert(function_.opcodes.end(), opcode.span().rbegin(), opcode.span().rend());
        return;
    }
    uint32_t direction = distance < 0 ? 0x40 : 0;
    if (distance < -0x10000)
        fail({}, "the unwinder cannot move sp down by {} bytes", -distance);
    for (distance = std::abs(distance); distance > 0; distance -= 0x100)
        add({direction | uint32_t(std::min<int64_t>(distance, 0x100) - 4) / 4});
}

int64_t UnwindTables::read_offset(Scanner& operands) {
    Location start = operands.location();
    int64_t offset = as_.constant(Parser(Recorder(as_), aliases_, operands).value(), start);
    if (offset % 4 || !fits_signed(offset, 32))
        fail(operands.since(start), "an offset on the stack must be a multiple of 4 that fits in 32 bits");
    return offset;
}

uint32_t UnwindTables::read_doubles(Scanner& operands) {
    Operand list;
    Location start = operands.location();
    Parser(Recorder(as_), aliases_, operands).register_list(list);
    if (list.reg.bank != double_bank || list.flags)
        fail(operands.since(start), "expected a list of core or D registers");
    return uint32_t(list.value.constant);
}

void UnwindTables::save(Scanner& operands) {
    Scanner start = operands;
    Operand list;
    Parser parser(Recorder(as_), aliases_, operands);
    parser.register_list(list, Parser::ListKind::saved);
    if (list.reg.bank == wr_bank || list.reg.bank == wc_bank)
        return save_wmmx(list);
    if (list.reg.bank == core_bank) {
        // GNU as starts a new opcode after each range. The highest registers were pushed first.
        auto registers = uint32_t(list.value.constant);
        uint32_t return_code = parser.lists_return_code() ? 1 << ip.number : 0;
        for (uint32_t ends = parser.range_ends() | return_code | return_code >> 1; registers;) {
            uint32_t top = std::bit_floor(registers), lower_ends = ends & (top - 1);
            uint32_t part = registers & ~uint32_t(low_mask(std::bit_width(lower_ends)));
            if (part == return_code)
                add({0xb4}), function_.frame_size += 4;
            else
                save_core(part);
            registers &= ~part;
        }
        return;
    }

    // The old `fstmx` leaves a spare word.
    uint32_t doubles = read_doubles(start), first = std::countr_zero(doubles), count = std::popcount(doubles);
    if (doubles > 0xffff || doubles >> first != low_mask(count))
        fail({}, "the registers must be consecutive, and below d16");
    if (first == 8)
        add({0xb8 | (count - 1)});
    else
        add({0xb3, first << 4 | (count - 1)});
    function_.frame_size += 8 * count + 4;
}

void UnwindTables::save_wmmx(const Operand& list) {
    auto registers = uint32_t(list.value.constant);
    if (list.reg.bank == wc_bank) {
        if (registers & 0xff)
            fail({}, "of the control registers, only wcgr0 to wcgr3 can be restored");
        add({0xc7, registers >> 8});
        function_.frame_size += 4 * std::popcount(registers);
        return;
    }
    function_.frame_size += 8 * std::popcount(registers);
    // Each is pushed by an instruction of its own, so a run may go on from the `.save` before.
    WmmxRun& run = function_.wmmx_run;
    if (run.end == function_.opcodes.size() && !function_.pending &&
        std::bit_floor(registers) << 1 == (run.registers & -run.registers)) {
        function_.opcodes.resize(run.start);
        registers |= run.registers;
    }
    while (registers) {
        uint32_t last = std::bit_width(registers) - 1, first = last + 1 - std::countl_one(registers << (31 - last));
        flush_pending();
        run = {registers & ~uint32_t(low_mask(first)), function_.opcodes.size()};
        if (first == 10)
            add({0xc0 | (last - first)});
        else
            add({0xc6, first << 4 | (last - first)});
        run.end = function_.opcodes.size();
        registers &= ~run.registers;
    }
}

void UnwindTables::signs_with_sp(Scanner&) { add({0xb5}); }

void UnwindTables::save_core(uint32_t list) {
    // `mov ip, sp` and then a push of ip is a push of the old sp.
    if (function_.just_moved_sp && function_.frame_register == ip && (list & 0x3000) == 0x1000) {
        function_.opcodes.pop_back();
        function_.just_moved_sp = false;
        function_.pending = 0;
        list ^= 0x3000;
    }
    uint32_t run = std::min(std::countr_one(list >> 4), 8);
    if (run && !((list & 0xbff0) >> (4 + run)))
        add({(list & 0x4000 ? 0xa8 : 0xa0) | (run - 1)});
    else if (list >> 4)
        add({0x80 | list >> 12, list >> 4 & 0xff});
    if (list & 0xf)
        add({0xb1, list & 0xf});
    function_.frame_size += 4 * std::popcount(list);
}

void UnwindTables::vector_save(Scanner& operands) {
    uint32_t doubles = read_doubles(operands);
    function_.frame_size += 8 * std::popcount(doubles);
    // Each opcode covers a run within one half of the bank.
    while (doubles) {
        uint32_t last = std::bit_width(doubles) - 1;
        uint32_t count = std::min<uint32_t>(std::countl_one(doubles << (31 - last)), last % 16 + 1);
        add({last >= 16 ? 0xc8u : 0xc9u, (last + 1 - count) % 16 << 4 | (count - 1)});
        doubles &= low_mask(last + 1 - count);
    }
}

void UnwindTables::pad(Scanner& operands) {
    int64_t offset = read_offset(operands);
    function_.frame_size += offset;
    function_.pending += offset;
}

void UnwindTables::move_sp(Scanner& operands) {
    Location start = operands.location();
    Register reg = Parser(Recorder(as_), aliases_, operands).core_register();
    int64_t offset = operands.accept(',') ? read_offset(operands) : 0;
    if (reg == sp || reg == pc)
        fail(start, "`.movsp` takes neither sp nor pc");
    if (function_.frame_register != sp)
        fail({}, "`.movsp` cannot follow another, or `.setfp`");
    add({0x90u | reg.number});
    function_.frame_register = reg;
    function_.frame_offset = function_.frame_size - offset;
    function_.just_moved_sp = true;
}

void UnwindTables::set_fp(Scanner& operands) {
    Parser parser(Recorder(as_), aliases_, operands);
    Register reg = parser.core_register();
    operands.expect(',');
    Location start = operands.location();
    Register from = parser.core_register();
    int64_t offset = operands.accept(',') ? read_offset(operands) : 0;
    if (from != sp && from != function_.frame_register)
        fail(start, "this must be sp, or the register of the last `.movsp` or `.setfp`");
    function_.frame_offset = (from == sp ? function_.frame_size : function_.frame_offset) - offset;
    function_.frame_register = reg;
    function_.uses_frame_register = true;
}

void UnwindTables::raw(Scanner& operands) {
    int64_t offset = read_offset(operands);
    std::vector<uint8_t> opcode;
    operands.expect(',');
    do {
        Location start = operands.location();
        opcode.push_back(check_range(start, "an opcode", as_.read_constant(operands), 0, 255));
    } while (operands.accept(','));
    add({});
    function_.opcodes.insert(function_.opcodes.end(), opcode.rbegin(), opcode.rend());
    function_.frame_size += offset;
}

// A function's tables are named after its section, and share its group.
SectionId UnwindTables::enter_table(bool is_index) {
    const Section& code = as_.section_at(function_.section);
    constexpr std::string_view once = ".gnu.linkonce.t.";
    std::string name = is_index ? ".ARM.exidx" : ".ARM.extab";
    if (code.name.starts_with(once))
        name = fmt::format(".gnu.linkonce.arm{}.{}", name.substr(5), code.name.substr(once.size()));
    else if (code.name != ".text")
        name += code.name;
    SectionSpec spec{name, SectionKind::bytes, SectionFlag::allocated | (code.flags & SectionFlag::grouped),
                     0,    code.group,         code.comdat};
    spec.unique = code.unique;
    if (is_index)
        spec.type = unwind_index_section, spec.flags |= SectionFlag::follows_link, spec.linked_to = code.symbol;
    SectionId section = as_.section(spec);
    as_.switch_to(section);
    as_.align({4, 0}, as_.statement());
    return section;
}

void UnwindTables::put_relative(SymbolId symbol) {
    as_.data(0, 4, as_.statement());
    as_.fixup(R_ARM_PREL31, Value::of(symbol), 4, as_.statement());
}

// Gives the word for the index, or else writes an entry of the table.
std::optional<uint32_t> UnwindTables::finish_opcodes(bool has_data) {
    constexpr uint32_t cannot_unwind_mark = 1, finish_opcode = 0xb0;
    if (function_.cannot_unwind)
        return cannot_unwind_mark;
    if (function_.uses_frame_register) {
        function_.pending += function_.frame_offset - function_.frame_size;
        add({0x90u | function_.frame_register.number});
    }
    flush_pending();

    // The header joins the opcodes, which are in reverse. All but the shortest model count their further words.
    std::vector<uint8_t>& bytes = function_.opcodes;
    if (!function_.personality && !function_.model)
        function_.model = bytes.size() > 3;
    bool is_short = function_.model == 0u;
    size_t words = (bytes.size() + !is_short + function_.model.has_value() + 3) / 4;
    if (words > (is_short ? 1 : 256))
        fail({}, "the unwind opcodes are too many for the personality routine");
    if (!is_short)
        bytes.push_back(words - 1);
    if (function_.model)
        bytes.push_back(0x80 | *function_.model);
    bytes.insert(bytes.begin(), 4 * words - bytes.size(), finish_opcode);
    if (is_short && !has_data)
        return load<uint32_t>(bytes.data());

    enter_table(false);
    function_.table = as_.label_here();
    if (function_.personality)
        put_relative(function_.personality);
    while (words--)
        as_.bytes(std::span(bytes).subspan(4 * words, 4));
    if (!has_data)
        as_.data(0, 4, as_.statement());
    return std::nullopt;
}

void UnwindTables::end(Scanner&) {
    struct Reset {
        Function& function;
        ~Reset() { function = {}; }
    } reset{function_};
    std::optional<uint32_t> word = function_.table ? std::nullopt : finish_opcodes(false);
    SectionId index = enter_table(true);
    put_relative(function_.start);

    // The compact models have no pointer to their routine, so an empty relocation makes the linker keep it.
    models_named_.resize(as_.section_count());
    if (function_.model && !(models_named_[index] >> *function_.model & 1)) {
        models_named_[index] |= 1 << *function_.model;
        SymbolId routine = as_.symbol_copying_name(fmt::format("__aeabi_unwind_cpp_pr{}", *function_.model));
        as_.fixup(R_ARM_NONE, as_.use(routine), 4, as_.statement());
    }
    if (word)
        as_.data(*word, 4, as_.statement());
    else
        put_relative(function_.table);
    as_.switch_to(function_.section, function_.subsection);
}

} // namespace tenon::arm
