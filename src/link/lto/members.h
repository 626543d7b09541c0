// Makes the final link take the archive members that the survey took. Left to itself it would not: the compiled code
// lacks the references that were optimised away, and has the others earlier on the command line.
#pragma once

#include "link/context.h"

namespace tenon::linker {

class MemberChoice {
public:
    /// An archive or a group is about to be searched.
    void before_search(Link& link);
    /// The command line has been read.
    void after_inputs(Link& link);
    void note_compiled_code(const Link& link, const ObjectFile& stand_in);
    /// At the end of the survey.
    void record(const Link& link);
    void restart(bool is_final);

private:
    struct Taken {
        uint32_t order;
        /// Indexes into `Inputs::archives` and its members.
        size_t archive, member;
        std::string name;
        std::optional<File> user;
    };

    void take_up_to(Link& link, size_t order);

    bool is_final_ = false, has_read_inputs_ = false;
    /// How many objects the survey had before each search.
    std::vector<size_t> searches_;
    /// In the order of the link.
    std::vector<Taken> taken_;
    /// For each archive, the members that define a name which the survey found elsewhere.
    std::vector<std::vector<uint32_t>> rivals_;
    size_t next_search_ = 0, next_taken_ = 0, next_archive_ = 0, first_archive_after_code_ = 0;
};

} // namespace tenon::linker
