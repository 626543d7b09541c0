// Where veneers lie. As in GNU ld, the code of each output section is cut into groups that a branch can cross, and each
// group keeps its veneers in a pool after one of its sections. Veneers are only ever added, so the layout settles.
#pragma once

#include "link/layout/gnu_order.h"
#include "link/site.h"

#include <map>
#include <unordered_map>

namespace tenon::linker {

/// An instruction or a constant. Its relocation is about the veneer's goal.
struct VeneerPiece {
    /// As in its mapping symbol.
    char letter = 0;
    uint8_t size = 0;
    uint32_t bits = 0;
    uint16_t relocation = 0;
    int8_t addend = 0;
};

struct VeneerForm {
    /// What GNU ld puts into its key.
    uint8_t number = 0;
    VeneerPiece pieces[10];
    uint8_t alignment = 4;
    /// The room that it adds to its pool is a multiple of this.
    uint8_t rounding = 8;
    /// A shorter form to write where its first instruction reaches the goal. The pool does not shrink.
    const VeneerForm* nearer = nullptr;

    uint64_t size() const;
    bool is_thumb() const { return pieces[0].letter == 't'; }
    /// Throws if the goal is out of reach.
    void write(const Link& link, uint8_t* out, uint64_t address, uint64_t goal) const;
};

struct Veneer {
    const VeneerForm* form;
    /// From `gnu_rank`.
    uint32_t rank;
    /// Of its symbol, if it gets one.
    std::string name;
    std::function<uint64_t()> goal;
    /// Writes what the form cannot say.
    std::function<void(uint8_t* out, uint64_t address)> complete = {};

    const InputSection* pool = nullptr;
    uint64_t offset = 0;
    const VeneerForm* written_form = nullptr;

    uint64_t address() const { return pool->address + offset; }
};

struct PoolRules {
    uint64_t group_size = 0;
    /// No branch goes back to a pool.
    bool only_after_branches = false;
    /// Starts each pool, with the pool's end as its goal.
    const VeneerForm* opening = nullptr;
    /// Pools that are whole pages do not move later code within its page, where it could meet an erratum anew. The last
    /// pool of an output section has a rule of its own.
    bool inner_pools_are_pages = false, last_pool_is_pages = false;
    uint32_t first_section_number = 0;
};

class VeneerPools {
public:
    /// Beside an input section.
    struct Place {
        const InputSection* neighbour;
        bool before = false;

        auto operator<=>(const Place&) const = default;
    };

    explicit VeneerPools(Link& link) : link_(link) {}

    /// `--stub-group-size` overrides the size in these.
    void set_rules(PoolRules rules);
    const GnuNumbers& numbers();

    /// The pool of the section's group, and then the two that are nearest.
    std::array<Place, 3> places_for(const InputSection& section);
    /// Roughly where a veneer that is added there would lie.
    uint64_t next_address(Place place) const;
    /// The first of `places_for` that a branch at `offset` reaches.
    std::optional<Place> place_in_reach(const InputSection& section, uint64_t offset, int64_t reach);
    bool reaches(uint64_t from, uint64_t to, int64_t reach) const;

    Veneer& add(Place place, Veneer veneer);
    /// Makes room in the layout for those that were added, and says whether there were any.
    bool commit();
    /// Once the layout is final.
    void finish();

private:
    struct Pool {
        InputSection* section = nullptr;
        std::vector<Veneer*> veneers;
        uint64_t room = 0;
        bool is_laid_out = false;
    };
    struct Group {
        const InputSection *last, *before_pool;
    };

    std::vector<Group> make_groups(const OutputSection& output) const;
    const std::vector<Group>& groups_of(const OutputSection& output);
    void make_pool(Place place, Pool& pool);
    void arrange(const Pool& pool);
    void insert_new_pools();
    void add_markers(InputSection& section, const VeneerForm& form, uint64_t offset);

    Link& link_;
    PoolRules rules_;
    std::optional<GnuNumbers> numbers_;
    std::unordered_map<const OutputSection*, std::vector<Group>> groups_;
    std::map<Place, Pool> pools_;
    /// In the order in which they were made.
    std::vector<Pool*> pool_list_;
    std::deque<Veneer> veneers_;
    size_t committed_ = 0;
};

/// Changes an instruction, after its section has been relocated. `out` is the section's place in the output.
void patch_code(InputSection& section, uint64_t offset, std::function<void(uint8_t* out)> change);
bool is_patched(const InputSection& section, uint64_t offset);

} // namespace tenon::linker
