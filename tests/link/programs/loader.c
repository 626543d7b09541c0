/* A dynamic loader for the targets that have none here. The library is linked in as data, with `-b binary`, and the
   program is linked with -N so that its own memory can hold code. */
typedef unsigned word;
typedef unsigned short half;
struct header {
    char ident[28];
    word segments, sections, flags;
    half size, segment_size, segment_count;
};
struct segment {
    word type, offset, address, load_address, file_size, memory_size, flags, alignment;
};
struct symbol {
    word name, value, size;
    char info, other;
    half section;
};
struct relocation {
    word offset, info, addend;
};
enum { LOAD = 1, DYNAMIC = 2, WRITABLE = 2 };
enum { PLT_SIZE = 2, HASH = 4, NAMES, SYMBOLS, RELOCATIONS, RELOCATIONS_SIZE, TEXT_RELOCATIONS = 22, PLT, TAGS };

#ifdef __XTENSA__
enum { WORD = 3, JUMP_SLOT = 4, RELATIVE = 5, ADDS_IN_PLACE = 1 };
#else
enum { WORD = 1, JUMP_SLOT = 5, RELATIVE = 3, ADDS_IN_PLACE = 0 };
#endif

long sys_write(int descriptor, const void* bytes, unsigned long count);
extern const char _binary_library_so_start[];
static volatile char memory[0x10000] __attribute__((aligned(4096)));
static word tags[TAGS], file[0x4000];

static int puts(const char* text) {
    for (; *text; text++)
        sys_write(1, text, 1);
    return sys_write(1, "\n", 1);
}

static int same(const char* a, const char* b) {
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

#define AT(type, address) ((type*)(memory + (address)))

static word find(const char* name) {
    for (word i = 1; i < AT(word, tags[HASH])[1]; i++) {
        const struct symbol* symbol = AT(struct symbol, tags[SYMBOLS]) + i;
        if (symbol->section && same(name, AT(char, tags[NAMES] + symbol->name)))
            return (word)memory + symbol->value;
    }
    return same(name, "puts") ? (word)puts : 0;
}

static int relocate(word table, word size) {
    for (const struct relocation* r = AT(struct relocation, table); r < AT(struct relocation, table + size); r++) {
        word *place = AT(word, r->offset), type = r->info & 0xff;
        if (type == RELATIVE)
            *place = (word)memory + r->addend + (ADDS_IN_PLACE ? *place : 0);
        else if (type == WORD || type == JUMP_SLOT)
            *place = find(AT(char, tags[NAMES] + AT(struct symbol, tags[SYMBOLS])[r->info >> 8].name)) + r->addend;
        else
            return 0;
    }
    return 1;
}

int main(void) {
    for (word i = 0; i < 1024; i++)
        ((volatile char*)file)[i] = _binary_library_so_start[i]; /* For alignment. */
    const struct header* header = (const void*)file;
    const struct segment* segment = (const void*)((char*)file + header->segments);
    for (int left = header->segment_count; left--; segment++) {
        for (word i = 0; segment->type == LOAD && i < segment->file_size; i++)
            memory[segment->address + i] = _binary_library_so_start[segment->offset + i];
        for (const word* entry = AT(word, segment->address); segment->type == DYNAMIC && entry[0]; entry += 2) {
            if (entry[0] == TEXT_RELOCATIONS)
                return 1;
            if (entry[0] < TAGS)
                tags[entry[0]] = entry[1];
        }
    }
    if (!relocate(tags[RELOCATIONS], tags[RELOCATIONS_SIZE]) || !relocate(tags[PLT], tags[PLT_SIZE]))
        return 2;
    ((void (*)(void))find("announce"))();
    puts(((int (*)(int))find("triple"))(*(int*)find("answer")) == 126 ? "126" : "wrong");
    puts(*(const char**)find("pointer"));
    return 0;
}
