// The directives that every target has.
#include "dialect/gnu/parser.h"

#include "support/name_table.h"

namespace tenon::gnu {
namespace {

using P = Parser;
using Block = Directive::Block;
using Rule = UnwindRule::Kind;

constexpr Directive cfi(std::string_view name, Rule kind) { return {name, &P::cfi, static_cast<int>(kind)}; }
constexpr Directive test(std::string_view name, P::Test kind) { return {name, &P::condition, kind, Block::condition}; }

// clang-format off
constexpr Directive directives[] = {
    {".byte", &P::integers, 1},     {".dc.b", &P::integers, 1},
    {".short", &P::integers, 2},    {".hword", &P::integers, 2},  {".2byte", &P::integers, 2}, {".value", &P::integers, 2},
    {".half", &P::integers, 2},     {".dc", &P::integers, 2},     {".dc.w", &P::integers, 2},
    {".long", &P::integers, 4},     {".int", &P::integers, 4},    {".4byte", &P::integers, 4}, {".dc.l", &P::integers, 4},
    {".quad", &P::integers, 8},     {".8byte", &P::integers, 8},  {".xword", &P::integers, 8}, {".dword", &P::integers, 8},
    {".word", &P::integers, P::word_sized}, {".dc.a", &P::integers, P::address_sized},
    {".octa", &P::wide_integers},   {".uleb128", &P::lebs, false}, {".sleb128", &P::lebs, true},
    {".ascii", &P::strings, 0},     {".asciz", &P::strings, 1},   {".string", &P::strings, 1}, {".string8", &P::strings, 1},
    {".string16", &P::strings, 2},  {".string32", &P::strings, 4}, {".string64", &P::strings, 8}, {".base64", &P::base64},
    {".float", &P::floats, P::single}, {".single", &P::floats, P::single}, {".ffloat", &P::floats, P::single},
    {".double", &P::floats, P::twice}, {".dfloat", &P::floats, P::twice},  {".tfloat", &P::floats, P::extended},
    {".hfloat", &P::floats, P::half},  {".float16", &P::floats, P::half},  {".bfloat16", &P::floats, P::brain},
    {".dc.s", &P::floats, P::single},  {".dc.d", &P::floats, P::twice},    {".dc.x", &P::floats, P::extended},
    {".dcb.s", &P::float_block, P::single}, {".dcb.d", &P::float_block, P::twice}, {".dcb.x", &P::float_block, P::extended},
    {".space", &P::space, 1}, {".skip", &P::space, 1},  {".zero", &P::space, 1},  {".fill", &P::fill},
    {".dcb", &P::space, 2},   {".dcb.b", &P::space, 1}, {".dcb.w", &P::space, 2}, {".dcb.l", &P::space, 4},
    {".ds", &P::space, 2},    {".ds.b", &P::space, 1},  {".ds.w", &P::space, 2},  {".ds.l", &P::space, 4},
    {".ds.s", &P::space, 4},  {".ds.d", &P::space, 8},
    {".ds.x", &P::space, P::extended_sized}, {".ds.p", &P::space, P::extended_sized},
    {".align", &P::align, P::by_target + 1},
    {".balign", &P::align, P::by_bytes + 1},     {".balignw", &P::align, P::by_bytes + 2},     {".balignl", &P::align, P::by_bytes + 4},
    {".p2align", &P::align, P::by_exponent + 1}, {".p2alignw", &P::align, P::by_exponent + 2}, {".p2alignl", &P::align, P::by_exponent + 4},
    {".org", &P::org}, {".nop", &P::nop}, {".incbin", &P::incbin}, {".reloc", &P::reloc},
    {".vtable_inherit", &P::vtable, false}, {".vtable_entry", &P::vtable, true},
    {".bundle_align_mode", &P::bundle_mode}, {".bundle_lock", &P::bundle_lock, true}, {".bundle_unlock", &P::bundle_lock, false},

    {".section", &P::section, false}, {".sect", &P::section, false}, {".pushsection", &P::section, true},
    {".popsection", &P::pop_section}, {".previous", &P::previous},   {".subsection", &P::subsection},
    {".text", &P::standard, 0},       {".data", &P::standard, 1},    {".bss", &P::standard, 2},
    {".struct", &P::absolute_section}, {".offset", &P::absolute_section}, {".attach_to_group", &P::attach_to_group},
    {".ident", &P::ident},            {".version", &P::version},     {".gnu_attribute", &P::gnu_attribute},
    {".linkonce", &P::link_once},

    {".set", &P::set, P::again}, {".equ", &P::set, P::again}, {".equiv", &P::set, P::once}, {".eqv", &P::set, P::as_text},
    {".globl", &P::binding, int(Binding::global)}, {".global", &P::binding, int(Binding::global)},
    {".xdef", &P::binding, int(Binding::global)},  {".weak", &P::binding, int(Binding::weak)},
    {".local", &P::binding, int(Binding::local)},  {".protected", &P::visibility, int(Visibility::non_preemptible)},
    {".hidden", &P::visibility, int(Visibility::hidden)}, {".internal", &P::visibility, int(Visibility::internal)},
    {".type", &P::type}, {".size", &P::size}, {".symver", &P::symver}, {".weakref", &P::weakref},
    {".comm", &P::common, P::plain_common},        {".common", &P::common, P::plain_common}, {".lcomm", &P::common, P::local_common},
    {".tls_common", &P::common, P::thread_common}, {".largecomm", &P::common, P::large_common},

    {".file", &P::file}, {".loc", &P::loc}, {".loc_mark_labels", &P::loc_mark_labels},
    {".stabs", &P::stab, 's'}, {".stabn", &P::stab, 'n'}, {".stabd", &P::stab, 'd'}, {".xstabs", &P::stab, 'x'},
    cfi(".cfi_startproc", Rule::startproc),           cfi(".cfi_endproc", Rule::endproc),
    cfi(".cfi_sections", Rule::sections),             cfi(".cfi_def_cfa", Rule::def_cfa),
    cfi(".cfi_def_cfa_register", Rule::def_cfa_register), cfi(".cfi_def_cfa_offset", Rule::def_cfa_offset),
    cfi(".cfi_adjust_cfa_offset", Rule::adjust_cfa_offset), cfi(".cfi_offset", Rule::offset),
    cfi(".cfi_val_offset", Rule::val_offset),         cfi(".cfi_rel_offset", Rule::rel_offset),
    cfi(".cfi_register", Rule::in_register),          cfi(".cfi_restore", Rule::restore),
    cfi(".cfi_undefined", Rule::undefined),           cfi(".cfi_same_value", Rule::same_value),
    cfi(".cfi_remember_state", Rule::remember_state), cfi(".cfi_restore_state", Rule::restore_state),
    cfi(".cfi_return_column", Rule::return_column),   cfi(".cfi_signal_frame", Rule::signal_frame),
    cfi(".cfi_window_save", Rule::window_save),       cfi(".cfi_negate_ra_state", Rule::window_save),
    cfi(".cfi_b_key_frame", Rule::b_key_frame),       cfi(".cfi_escape", Rule::escape),
    cfi(".cfi_mte_tagged_frame", Rule::mte_tagged_frame), cfi(".cfi_negate_ra_state_with_pc", Rule::negate_ra_state_with_pc),
    cfi(".cfi_personality", Rule::personality),       cfi(".cfi_lsda", Rule::lsda),
    cfi(".cfi_val_encoded_addr", Rule::val_encoded_addr), cfi(".cfi_label", Rule::label),

    test(".if", P::nonzero),    test(".ifne", P::nonzero),      test(".ifeq", P::zero),
    test(".ifgt", P::positive), test(".ifge", P::not_negative), test(".iflt", P::negative), test(".ifle", P::not_positive),
    test(".ifdef", P::defined), test(".ifndef", P::undefined),  test(".ifnotdef", P::undefined),
    test(".ifb", P::blank),     test(".ifnb", P::not_blank),    test(".ifc", P::same),      test(".ifnc", P::different),
    test(".ifeqs", P::same_string), test(".ifnes", P::different_string),
    {".else", &P::alternative, false, Block::alternative},  {".elsec", &P::alternative, false, Block::alternative},
    {".elseif", &P::alternative, true, Block::alternative},
    {".endif", &P::condition_end, 0, Block::condition_end}, {".endc", &P::condition_end, 0, Block::condition_end},
    {".macro", &P::macro, 0, Block::macro}, {".endm", &P::stray_end, 0, Block::macro_end},
    {".exitm", &P::exit_macro}, {".mexit", &P::exit_macro}, {".purgem", &P::purge_macro},
    {".altmacro", &P::alternate_macros, true}, {".noaltmacro", &P::alternate_macros, false},
    {".rept", &P::repeat, 0, Block::repeat},         {".rep", &P::repeat, 0, Block::repeat},
    {".irp", &P::repeat_for, false, Block::repeat},  {".irep", &P::repeat_for, false, Block::repeat},
    {".irpc", &P::repeat_for, true, Block::repeat},  {".irepc", &P::repeat_for, true, Block::repeat},
    {".endr", &P::stray_end, 0, Block::repeat_end},  {".include", &P::include},

    {".print", &P::message, P::print}, {".warning", &P::message, P::warning}, {".error", &P::message, P::error},
    {".err", &P::message, P::error},   {".fail", &P::message, P::failure},    {".abort", &P::message, P::abort},
    {".linefile", &P::line_file},      {".end", &P::end},
    // These only shape listings, or say what is true anyway.
    {".extern", &P::ignore}, {".xref", &P::ignore},  {".list", &P::ignore},  {".nolist", &P::ignore}, {".eject", &P::ignore},
    {".psize", &P::ignore},  {".title", &P::ignore}, {".sbttl", &P::ignore}, {".page", &P::ignore},   {".nopage", &P::ignore},
    {".line", &P::ignore},   {".func", &P::ignore},  {".endfunc", &P::ignore}, {".lflags", &P::ignore},
    {".mri", &P::unsupported},
};
// clang-format on

constexpr NameTable directive_table(directives);

} // namespace

bool Directive::lays_numbers() const { return run == &P::integers || run == &P::lebs; }

bool Directive::can_be_rewound() const { return lays_numbers() || run == &P::align; }

[[gnu::flatten]] const Directive* find_directive(std::string_view name) { return directive_table.find_in_text(name); }

void suggest_directives(NearestName& nearest) {
    for (const Directive& directive : directives)
        nearest.consider(directive.name);
}

} // namespace tenon::gnu
