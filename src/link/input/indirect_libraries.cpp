// Opens the libraries that libraries need. The output does not name them, but the loader will load them, so they decide
// which names a program must export and which are really missing. They are sought where the loader would find them.
#include "link/input/inputs.h"
#include "link/passes.h"
#include "support/parts.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::linker {
namespace {

constexpr unsigned deepest_configuration = 8;

// An empty entry stands for the current folder.
void add_path_list(std::vector<std::string>& folders, std::string_view list, std::string_view root = {}) {
    std::string ended = list.empty() ? "" : fmt::format("{}:", list);
    for (std::string_view folder : Parts(ended, ':'))
        folders.push_back(fmt::format("{}{}", folder.starts_with('/') ? root : "", folder.empty() ? "." : folder));
}

void add_variable(std::vector<std::string>& folders, const char* name) {
    if (const char* list = std::getenv(name))
        add_path_list(folders, list);
}

void expand_token(std::string& folder, std::string_view name, std::string_view value) {
    for (const std::string& token : {fmt::format("${{{}}}", name), fmt::format("${}", name)})
        for (size_t at = folder.find(token); at != folder.npos; at = folder.find(token, at + value.size()))
            folder.replace(at, token.size(), value);
}

// `ld.so.conf` has a folder on each line, or `include` and a pattern.
void read_configuration(std::vector<std::string>& folders, const std::string& root, const std::string& pattern,
                        unsigned depth) {
    for (const std::string& path :
         depth < deepest_configuration ? matching_paths(pattern) : std::vector<std::string>()) {
        std::optional<InputFile> file;
        try {
            file.emplace(path);
        } catch (const Error&) { // The loader passes over what it cannot read, too.
            continue;
        }
        for (std::string_view line : Parts(file->text(), '\n')) {
            std::string words(line.substr(0, line.find('#')));
            std::replace_if(
                words.begin(), words.end(), [](char c) { return c == '\t' || c == '\r'; }, ' ');
            bool includes = false;
            for (std::string_view word : Parts(words, ' ')) {
                if (word == "include")
                    includes = true;
                else if (includes && !word.empty())
                    read_configuration(
                        folders, root,
                        (word[0] == '/' ? root : path.substr(0, path.rfind('/') + 1)) + std::string(word), depth + 1);
                else if (word.starts_with('/'))
                    folders.push_back(root + std::string(word.substr(0, word.find('='))));
            }
        }
    }
}

// The environment describes this machine, so it says nothing about a link for another.
bool is_native(const Link& link) {
    return link.machine() == host_target || (link.machine() == Target::i386 && host_target == Target::x86_64);
}

} // namespace

std::vector<std::string> Inputs::folders_for_needs_of(const SharedFile& user) {
    const LinkOptions& options = link_.options;
    std::vector<std::string> found;
    for (const std::string& list : options.link_paths)
        add_path_list(found, list);
    for (const std::string& list : options.run_paths)
        add_path_list(found, list, options.sysroot);
    if (is_native(link_) && found.empty())
        add_variable(found, "LD_RUN_PATH");
    if (is_native(link_))
        add_variable(found, "LD_LIBRARY_PATH");
    add_path_list(found, user.library.run_path, options.sysroot);
    size_t slash = user.name.rfind('/');
    for (std::string& folder : found) {
        expand_token(folder, "LIB", link_.word_size == 8 ? "lib64" : "lib");
        expand_token(folder, "ORIGIN", slash == user.name.npos ? "." : user.name.substr(0, slash));
    }
    if (!configured_folders_)
        read_configuration(configured_folders_.emplace(), options.sysroot, options.sysroot + "/etc/ld.so.conf", 0);
    found.insert(found.end(), configured_folders_->begin(), configured_folders_->end());
    // GNU ld leaves out the folders of `-L`, but it is built with those of its toolchain. Here they come last.
    add_system_folders();
    auto after_options = folders.begin() + std::min(options.library_folders.size(), folders.size());
    std::rotate_copy(folders.begin(), after_options, folders.end(), std::back_inserter(found));
    return found;
}

SharedFile* Inputs::library_at(const std::string& path) {
    if (!exists(path))
        return nullptr;
    Opened& entry = opened(path);
    if (!entry.library || entry.target != link_.options.target)
        return nullptr;
    if (!std::exchange(entry.seen, true))
        link_.result.files_read.push_back(path);
    return &register_library(*entry.library, path.substr(path.rfind('/') + 1));
}

SharedFile* Inputs::find_needed(std::string_view name, const SharedFile& user) {
    if (SharedFile** known = libraries_by_name_.find(name))
        return *known;
    SharedFile* file = name.find('/') != name.npos ? library_at(std::string(name)) : nullptr;
    if (!file && !name.starts_with('/'))
        for (const std::string& folder : folders_for_needs_of(user))
            if ((file = library_at(fmt::format("{}/{}", folder, name))))
                break;
    return file ? libraries_by_name_[name] = file : nullptr;
}

void Inputs::load_needs_of(SharedFile& user) {
    for (std::string_view name : user.library.needed) {
        SharedFile* file = find_needed(name, user);
        if (!file) {
            // Without ceremony the target's libc need not be installed, so what is not here is taken on trust.
            user.has_unseen_needs = link_.options.no_ceremony;
            absent_needs_.emplace_back(name, &user);
            continue;
        }
        if (user.lends_its_needs && !std::exchange(file->lends_its_needs, true)) {
            searchable_.push_back({nullptr, file});
            file->files_when_tried = 0;
            resolver.add_if_needed(*file, Resolver::Search::in_order);
        }
        if (std::find(link_.libraries.begin(), link_.libraries.end(), file) == link_.libraries.end())
            resolver.add(*file);
    }
}

void Inputs::load_indirect_libraries() {
    bool are_checked = library_reference_report(link_) != LinkOptions::Report::ignore;
    auto is_next = [&](SharedFile* file) { return !file->has_needs_loaded && (are_checked || file->lends_its_needs); };
    std::vector<SharedFile*>& all = link_.libraries;
    for (auto next = std::find_if(all.begin(), all.end(), is_next); next != all.end();
         next = std::find_if(all.begin(), all.end(), is_next)) {
        (*next)->has_needs_loaded = true;
        load_needs_of(**next);
    }
}

void Inputs::report_absent_libraries() {
    for (auto [name, user] : absent_needs_) {
        // It may have been found since, on the path of another library.
        if (user->has_unseen_needs || libraries_by_name_.find(name))
            continue;
        libraries_by_name_[name] = nullptr;
        link_.diagnostics.warning(
            {{}, fmt::format("{}, needed by {}, not found", name, user->name), "give its folder with `-rpath-link`"});
    }
}

} // namespace tenon::linker
