// A literal template, parsed once for each target and each list of argument shapes.
//
// The targets' parsers know nothing of holes. A statement is parsed several times with sample arguments, and where the
// results differ shows where each argument goes. A statement in which that is not a plain copy or a linear function,
// such as `{%, lr}` or `% >> 2`, stays text and is parsed whenever it is emitted.
#pragma once

#include "emit/template_bytes.h"
#include "emit/template_text.h"

#include <algorithm>
#include <atomic>

namespace tenon::emit {

struct CompiledStatement : TemplateStatement {
    /// Whether `instruction` and `patches` can stand for the text.
    bool is_patched = false;
    /// A quicker way still, if there is one.
    std::unique_ptr<BytePattern> bytes;
    std::vector<Patch> patches;
    Instruction instruction;
};

struct CompiledTemplate {
    uint64_t key;
    Target target;
    /// Only compared, never read: the literal may have been unloaded.
    const char* literal;
    std::string text;
    std::vector<uint16_t> shapes;
    std::vector<CompiledStatement> statements;
    /// The symbols and local labels that instructions name.
    std::vector<std::string> names;
    /// Whether an island nearby could change its meaning.
    bool counts_bytes = false;
    const CompiledTemplate* next = nullptr;
};

/// Only the shapes of the arguments count. The statements have no `bytes` yet.
std::unique_ptr<CompiledTemplate> compile_template(Target target, std::string_view text,
                                                   std::span<const Argument> arguments);

/// Puts an entry at the head of a list for good. Two threads may both add one template, which does no harm.
template <typename Entry>
const Entry& publish(std::atomic<const Entry*>& head, std::unique_ptr<Entry> entry) {
    while (!head.compare_exchange_weak(entry->next, entry.get(), std::memory_order_acq_rel))
        continue;
    return *entry.release();
}

/// The one thing that emitters share. Entries are only added, and never change.
class TemplateCache {
public:
    static const CompiledTemplate& find(Target target, const TemplateText& text, std::span<const Argument> arguments) {
        uint64_t key = text.hash + static_cast<uint64_t>(target);
        for (const CompiledTemplate* entry = buckets_[key % bucket_count].load(std::memory_order_acquire); entry;
             entry = entry->next) {
            bool same = entry->key == key && entry->target == target &&
                        (entry->literal == text.text.data() || entry->text == text.text);
            auto has_shape = [](const Argument& argument, uint16_t shape) { return argument.shape() == shape; };
            if (same && std::equal(arguments.begin(), arguments.end(), entry->shapes.begin(), has_shape)) [[likely]]
                return *entry;
        }
        return add(key, target, text.text, arguments);
    }

    /// Lets `sources` say which line of which template a place is in.
    static void declare_all(Sources& sources);

private:
    static constexpr size_t bucket_count = 4096;

    static const CompiledTemplate& add(uint64_t key, Target target, std::string_view text,
                                       std::span<const Argument> arguments);

    static constinit inline std::atomic<const CompiledTemplate*> buckets_[bucket_count] = {};
};

AssemblerOptions emitter_assembler_options(Target target);

} // namespace tenon::emit
