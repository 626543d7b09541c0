// What becomes of a reference to a section that is not in the output.
#include "link/messages.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {

const InputSection* kept_twin(const Link& link, const InputSection& dropped) {
    auto found = std::lower_bound(link.replacements.begin(), link.replacements.end(),
                                  std::pair<const InputSection*, InputSection*>(&dropped, nullptr));
    return found != link.replacements.end() && found->first == &dropped && found->second->live ? found->second
                                                                                               : nullptr;
}

// Zero would end a list of ranges, so there it is 1.
int64_t value_for_discarded(const Site& site) {
    return !(site.kind->flags & (RelocationKind::adds | RelocationKind::subtracts)) &&
           (site.section.name() == ".debug_ranges" || site.section.name() == ".debug_loc");
}

void refuse_discarded(Site& site) {
    const Symbol& symbol = *site.symbol;
    // Older compilers put the handlers of all functions in one section, and tables of jumps in no group.
    if (site.section.role != InputSection::Role::unwind_frames &&
        !site.section.name().starts_with(".gcc_except_table") && !site.section.name().starts_with(".gnu.linkonce.r."))
        site.refuse(fmt::format("`{}` is in the discarded section `{}` of {}", display_name(site.link, symbol),
                                symbol.section->name(), symbol.section->file->name));
}

} // namespace tenon::linker
