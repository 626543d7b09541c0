// The threads of one link. A pass hands out numbered jobs, and no job's result depends on which thread ran it.
#pragma once

#include "link/timing.h"
#include "support/processors.h"

#include <atomic>
#include <cstddef>
#include <exception>
#include <optional>
#include <pthread.h>
#include <vector>

namespace tenon::linker {

class Workers {
public:
    Workers() = default;
    Workers(const Workers&) = delete;
    ~Workers();

    /// Until this is called the caller does all the work, which is quicker for a small link. 0 is one per spare
    /// processor. With `owns_process`, the allocator is also set up for a program that takes much memory and soon
    /// exits.
    void start(unsigned threads, bool owns_process);

    bool has_threads() const { return !threads_.empty(); }

    /// Calls `job(0)` to `job(count - 1)`. If jobs throw, the exception of the lowest is thrown here. Not reentrant.
    template <typename Job>
    void run(size_t count, const Job& job) {
        run_batch(count, &job, [](const void* erased, size_t index) { (*static_cast<const Job*>(erased))(index); });
    }

    template <typename Items, typename Job>
    void for_each(Items& items, const Job& job) {
        run(items.size(), [&](size_t index) { job(items[index]); });
    }

    /// For work that is too small to hand out one at a time: `job(begin, end)`.
    template <typename Job>
    void run_in_ranges(size_t count, size_t step, const Job& job) {
        run((count + step - 1) / step, [&](size_t at) { job(at * step, std::min(count, (at + 1) * step)); });
    }

    /// Each job adds to a list of its own, with `job(index, list)`. Gives the lists joined.
    template <typename T, typename Job>
    std::vector<T> gather(size_t count, const Job& job) {
        std::vector<std::vector<T>> lists(count);
        run(count, [&](size_t index) { job(index, lists[index]); });
        std::vector<T> all;
        for (const std::vector<T>& list : lists)
            all.insert(all.end(), list.begin(), list.end());
        return all;
    }

    /// For a caller that skips the destructor.
    void give_back_processors() { spare_.reset(); }
    size_t thread_count() const { return threads_.size() + 1; }

    /// If it is set, it is told of all jobs.
    std::optional<Timing> timing;

private:
    struct Batch;

    void run_batch(size_t count, const void* job, void (*call)(const void*, size_t));
    void serve();

    std::optional<SpareProcessors> spare_;
    std::vector<pthread_t> threads_;
    bool started_ = false, owns_process_ = false;
    std::atomic<Batch*> batch_ = nullptr;
    std::atomic<unsigned> generation_ = 0, helping_ = 0;
    std::atomic<bool> stopping_ = false;
};

} // namespace tenon::linker
