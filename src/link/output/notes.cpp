// What the linker says about the output in notes: its build ID, its package, and the stack that it needs.
#include "link/output/output.h"
#include "link/passes.h"

#include <algorithm>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon::linker {
namespace {

constexpr std::string_view stack_note = ".note.GNU-stack";

void fill_build_id(Link& link) {
    link.tables.build_id = &link.make_section(".note.gnu.build-id", SectionKind::note, SectionFlag::allocated, 4);
    std::vector<uint8_t> id = link.options.build_id;
    id.resize(std::max<size_t>(id.size(), link.options.build_id_size));
    if (!id.empty() && !link.is_flat())
        Link::fill(*link.tables.build_id, elf::make_note(ELF_NOTE_GNU, NT_GNU_BUILD_ID, id));
    else if (link.is_relocatable())
        link.tables.build_id->live = false;
}

void add_package_note(Link& link) {
    std::vector<uint8_t> text(link.options.package_metadata.begin(), link.options.package_metadata.end());
    if (text.empty() || link.is_flat())
        return;
    text.resize(align_up(text.size() + 1, 4));
    Link::fill(link.make_section(".note.package", SectionKind::note, SectionFlag::allocated, 4),
               elf::make_note(ELF_NOTE_FDO, NT_FDO_PACKAGING_METADATA, text));
}

// The option overrules what the inputs ask for, as it does in a program.
void replace_stack_notes(Link& link) {
    for (ObjectFile* file : link.objects)
        for (InputSection& section : file->sections)
            section.live &= section.name() != stack_note;
    link.make_section(stack_note, SectionKind::bytes, *link.options.executable_stack ? SectionFlag::code : 0, 1);
}

void choose_stack(Link& link) {
    std::optional<bool>& is_executable = link.options.executable_stack;
    auto asker = std::find_if(link.objects.begin(), link.objects.end(),
                              [](const ObjectFile* file) { return file->wants_executable_stack; });
    if (link.options.warn_executable_stack && is_executable.value_or(asker != link.objects.end()))
        link.diagnostics.warning({{},
                                  fmt::format("the stack is executable, because {} asks for that",
                                              is_executable ? "`-z execstack`" : (*asker)->name)});
    if (is_executable && link.is_relocatable())
        replace_stack_notes(link);
    is_executable = is_executable.value_or(asker != link.objects.end());
}

template <typename Context>
void digest(void (*start)(Context*), void (*add)(Context*, const uint8_t*, size_t), void (*finish)(uint8_t*, Context*),
            FileParts parts, uint8_t* out) {
    Context context;
    start(&context);
    for (std::span<const uint8_t> part : parts)
        if (!part.empty())
            add(&context, part.data(), part.size());
    finish(out, &context);
}

} // namespace

void make_notes(Link& link) {
    fill_build_id(link);
    add_package_note(link);
    choose_stack(link);
}

bool has_hashed_build_id(const Link& link) {
    const InputSection& note = *link.tables.build_id;
    return link.options.build_id_size && note.live && note.output->has_bytes();
}

QuickHash quick_hash(std::span<const uint8_t> bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.low64, hash.high64};
}

std::vector<uint8_t> build_id(const Link& link, FileParts parts, std::span<const QuickHash> hashes) {
    uint8_t id[SHA256_DIGEST_LENGTH];
    switch (link.options.build_id_hash) {
    case LinkOptions::Hash::md5: digest(MD5Init, MD5Update, MD5Final, parts, id); break;
    case LinkOptions::Hash::sha1: digest(SHA1Init, SHA1Update, SHA1Final, parts, id); break;
    case LinkOptions::Hash::sha256: digest(SHA256Init, SHA256Update, SHA256Final, parts, id); break;
    case LinkOptions::Hash::quick:
        for (size_t at = 0; at < sizeof id; at += sizeof(XXH128_hash_t))
            store(id + at, XXH3_128bits_withSeed(hashes.data(), hashes.size_bytes(), at));
    }
    return {id, id + std::min<size_t>(link.options.build_id_size, sizeof id)};
}

uint64_t offset_of_build_id(const Link& link) {
    constexpr size_t note_header = 16;
    const InputSection& note = *link.tables.build_id;
    return note.address - note.output->address + note_header;
}

} // namespace tenon::linker
