// `.note.gnu.property`: what an object needs of the processor, and which protections of control flow it can run under.
#pragma once

#include "link/context.h"

namespace tenon::linker {

/// Gives the output the properties that are true of all its objects together.
void merge_properties(Link& link);
bool has_protection(const Link& link, Protection protection);
/// For code of the linker's own that cannot run under the protection. Says whether the note changed.
bool withdraw_protection(Link& link, Protection protection, std::string_view reason);

} // namespace tenon::linker
