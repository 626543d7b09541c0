// How the line cache knows that a line can be repeated. The code that carries out a line (an encoder, an
// expression reader, a few directives) has only three ways to reach anything that can change:
//
// - `Recorder`, a narrow view of the assembler. The cache can do again whatever went through it.
// - `Unrecorded<T>`, which wraps the rest of the assembler and any working memory. Touching it, even to read, keeps the
// line
//   out of the cache.
// - Settings, which any line may read. The only way to change one is an `edit`, which empties the cache.
//
// So code that knows nothing of the cache may be slow, but cannot be wrong. `mutable` and `const_cast` would be a
// fourth way, and the lint refuses them in the targets.
#pragma once

#include "assembler/observer.h"
#include "assembler/options.h"
#include "assembler/section.h"
#include "support/scanner.h"

namespace tenon {

class AssemblerCore;
class Encoder;
class ExpressionReader;

/// What the current line has done, besides adding bytes.
struct Recording {
    /// The one symbol that it has named.
    SymbolId symbol = 0;
    /// Its fixups and items, and its unwind rules and alignments. No line that is short enough has many.
    uint8_t references = 0, calls = 0;
    /// It has touched something that is not recorded.
    uint16_t is_spoiled = 0;

    bool is_empty() const { return !std::bit_cast<uint64_t>(*this); }
};

/// Each function is the Assembler's of that name. Where its answer could be another the next time, it spoils the
/// recording by itself. They are defined in recorder.h.
class Recorder {
public:
    explicit Recorder(AssemblerCore& assembler) : as_(&assembler) {}

    inline const AssemblerOptions& options() const;
    inline const Preferences& preferences() const;
    inline const Encoder& encoder() const;
    inline ExpressionReader& reader() const;
    inline unsigned address_size() const;
    inline Location statement() const;
    inline bool has_origin() const;

    /// What a name in source text stands for.
    inline Value use(std::string_view name) const;
    inline Value combine(Operator op, Value left, Value right, Location location) const;
    inline LinearValue combine(Operator op, const LinearValue& left, const LinearValue& right, Location location) const;
    inline int64_t constant(Value value, Span location) const;
    inline int64_t read_constant(Scanner& text) const;

    /// As a ByteBuffer's, for the bytes of an instruction.
    inline void put(uint64_t value, unsigned size) const;
    inline uint8_t* tail() const;
    inline void commit(uint8_t* end) const;

    inline void data(Value value, unsigned size, Location location) const;
    inline void leb(Value value, bool is_signed, Location location) const;
    inline void fixup(uint16_t type, Value value, unsigned back, Location location, uint16_t flags = 0) const;
    inline void item(const Item& item) const;
    void align(const Alignment& alignment, Location location) const;
    void unwind(const UnwindRule& rule) const;

    /// Gives write access to settings, after forgetting all lines that may have read them.
    template <typename T>
    T& edit(const T& settings) const {
        forget_lines();
        return const_cast<T&>(settings);
    }

private:
    template <typename T>
    friend class Unrecorded;

    inline AssemblerCore& spoil() const;
    void forget_lines() const;

    AssemblerCore* as_;
};

/// Holds what may change from line to line. A line that touches it is never repeated.
template <typename T>
class Unrecorded {
public:
    template <typename... Arguments>
    explicit Unrecorded(Recorder line, Arguments&&... arguments)
        : line_(line), value_(std::forward<Arguments>(arguments)...) {}

    T& operator*() const { return line_.spoil(), value_; }
    T* operator->() const { return &**this; }

private:
    Recorder line_;
    mutable T value_;
};

/// The assembler itself: `AssemblerCore` for an encoder, and `Assembler` for a dialect.
template <typename View>
class Unrecorded<View&> {
public:
    explicit Unrecorded(Recorder line) : line_(line) {}

    View& operator*() const { return static_cast<View&>(line_.spoil()); }
    View* operator->() const { return &**this; }
    Symbol& operator[](SymbolId id) const { return (**this)[id]; }

private:
    Recorder line_;
};

/// A setting whose owner is not const. Any line may read it.
template <typename T>
class Keyed {
public:
    explicit Keyed(Recorder line) : line_(line) {}

    const T& operator*() const { return value_; }
    const T* operator->() const { return &value_; }
    T& edit() { return line_.edit(value_); }

private:
    Recorder line_;
    T value_ = {};
};

} // namespace tenon
