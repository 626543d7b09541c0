// Link-time optimisation. An object of bytecode holds a compiler's view of a source file, and the compiler's plugin
// turns all of them into machine code at once, when it is told what became of each of their symbols.
//
// So the link runs twice. In the survey, each such object has a stand-in that holds only its symbols, and the link
// stops once they are resolved. In the final link, the compiled objects take the place of the first stand-in. A link in
// which no bytecode turns up never notices that it began as a survey.
#pragma once

#include "link/lto/members.h"
#include "link/lto/plugin.h"

#include <set>

namespace tenon::linker {

/// A symbol of those of gcc's objects that have no machine code.
constexpr std::string_view slim_object_mark = "__gnu_lto_slim";

inline bool is_bytecode_section(std::string_view name) {
    return name.starts_with(".gnu.lto_") || name.starts_with(".gnu.debuglto_") || name == ".llvm.lto";
}

struct Bytecode {
    FilePart part;
    /// An index into `LinkOptions::plugins`.
    size_t plugin = 0;
    std::vector<BytecodeSymbol> symbols;
    /// The final link has its machine code.
    bool is_compiled = false;
};

class Lto {
public:
    explicit Lto(const LinkOptions& options) : options_(options), readers_(options.plugins.size()) {}

    /// Null if no plugin takes the file, or if it is too late to compile it and it has machine code. Safe on any
    /// thread.
    const Bytecode* claim(const FilePart& part, bool has_machine_code);
    /// A stand-in is about to be linked. Says whether it is to be left out.
    bool replaces(Link& link, const ObjectFile& stand_in);
    /// Every input has been read. If the link must start again, this sets `Link::is_abandoned`.
    void review(Link& link);
    /// Between two links. Says whether there is to be another.
    bool prepare_next(Diagnostics& diagnostics, std::string& report);

    MemberChoice members;

private:
    struct Resolved {
        const Bytecode* bytecode;
        std::vector<Resolution> resolutions;
    };

    std::optional<Bytecode> offer(const FilePart& part);
    void end_survey(Link& link);
    void check_late_names(Link& link);
    bool compile(size_t plugin, Diagnostics& diagnostics, std::string& report);

    const LinkOptions& options_;
    std::mutex mutex_;
    /// A plugin compiles all that it has claimed, but an archive's member may be read and then not linked. So these
    /// only list symbols, and fresh ones compile.
    std::vector<std::unique_ptr<Plugin>> readers_;
    std::map<FilePart, std::optional<Bytecode>> claimed_;

    bool is_final_ = false, has_met_bytecode_ = false;
    std::vector<Resolved> resolved_;
    /// The signatures of the groups whose first copy is bytecode.
    std::vector<std::string> groups_;
    /// In a partial link, a file of machine code.
    std::string plain_file_;
    /// The names that the compiled code turned out to need from bytecode, though no bytecode had asked for them.
    std::set<std::string, std::less<>> late_names_;

    std::deque<std::pair<std::string, InputFile>> compiled_;
    std::set<const File*> compiled_files_;
    std::vector<std::string> libraries_, folders_;
};

// stand_ins.cpp
/// Gives `file`, or the stand-in for its bytecode. For LLVM's bitcode, which is no ELF file, `file` is null.
std::unique_ptr<ObjectFile> read_bytecode(const Link& link, std::unique_ptr<ObjectFile> file, const std::string& name,
                                          const FilePart& part);
/// A partial link keeps its inputs' bytecode only if that describes the whole output.
void settle_kept_bytecode(Link& link);

// resolutions.cpp
/// Ends the survey's resolution. Gives the fate of each symbol of each stand-in, in the order of the link.
std::vector<std::vector<Resolution>> resolve_stand_ins(Link& link);

} // namespace tenon::linker
