/* tenon for C: assemble, link and load in memory. A function that fails returns null. If `messages` is not null, it
   gets the text of the errors and warnings, or null if there are none; the caller frees that with `free`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_object tenon_object;
typedef struct tenon_module tenon_module;

enum tenon_dialect { TENON_GNU, TENON_NASM, TENON_FASM };
enum tenon_output { TENON_EXECUTABLE, TENON_PIE, TENON_SHARED_LIBRARY, TENON_OBJECT, TENON_BINARY, TENON_INTEL_HEX };

/* `target` is a name such as "aarch64", or null for the host. */
tenon_object* tenon_assemble(const char* target, enum tenon_dialect dialect, const char* text, size_t size,
                             char** messages);
void tenon_object_free(tenon_object* object);

/* Gives the bytes of the file, which the caller frees with `free`. `entry` may be null. */
uint8_t* tenon_link(const tenon_object* const* objects, size_t count, enum tenon_output output, const char* entry,
                    size_t* size, char** messages);

/* `resolve` gives the address of a symbol that the object does not define. If it is null, `dlsym` is asked. */
tenon_module* tenon_load(const tenon_object* object, const void* (*resolve)(const char* name, void* context),
                         void* context, char** messages);
void* tenon_address(const tenon_module* module, const char* name);
void tenon_module_free(tenon_module* module);

#ifdef __cplusplus
}
#endif
