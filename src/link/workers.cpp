#include "link/workers.h"

#include "support/heap.h"

#include <algorithm>
#include <mutex>
#include <sched.h>

namespace tenon::linker {
namespace {

// Past this the serial passes dominate, and starting threads costs more than they give.
constexpr unsigned most_useful_threads = 16;
// Batches follow each other closely, and waking a sleeping thread takes longer than most gaps between them.
constexpr unsigned yields_before_sleep = 2000;

void wait_while_equal(const std::atomic<unsigned>& value, unsigned old) {
    for (unsigned turn = 0; turn < yields_before_sleep && value == old; ++turn)
        sched_yield();
    value.wait(old);
}

} // namespace

struct Workers::Batch {
    size_t count;
    const void* job;
    void (*call)(const void*, size_t);
    bool is_timed;
    double all_time = 0, longest_time = 0;
    std::atomic<size_t> next = 0;
    std::mutex mutex = {};
    size_t failed_at = SIZE_MAX;
    std::exception_ptr failure = {};

    void call_timed(size_t index) {
        double start = Timing::thread_time();
        call(job, index);
        double taken = Timing::thread_time() - start;
        std::lock_guard lock(mutex);
        all_time += taken;
        longest_time = std::max(longest_time, taken);
    }

    void work() {
        for (size_t index; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;) {
            try {
                is_timed ? call_timed(index) : call(job, index);
            } catch (...) {
                next = count;
                std::lock_guard lock(mutex);
                if (index < failed_at) {
                    failed_at = index;
                    failure = std::current_exception();
                }
            }
        }
    }
};

Workers::~Workers() {
    stopping_ = true;
    ++generation_;
    generation_.notify_all();
    for (pthread_t thread : threads_)
        pthread_join(thread, nullptr);
}

void Workers::start(unsigned threads, bool owns_process) {
    if (started_)
        return;
    started_ = true;
    owns_process_ = owns_process;
    if (owns_process)
        use_huge_heap();
    if (threads == 0)
        threads = 1 + spare_.emplace(most_useful_threads - 1).count();
    auto body = [](void* self) -> void* {
        static_cast<Workers*>(self)->serve();
        return nullptr;
    };
    for (pthread_t thread; threads_.size() + 1 < threads && pthread_create(&thread, nullptr, body, this) == 0;)
        threads_.push_back(thread);
}

void Workers::serve() {
    if (owns_process_)
        use_huge_heap();
    for (unsigned seen = 0;;) {
        wait_while_equal(generation_, seen);
        seen = generation_;
        if (stopping_)
            return;
        ++helping_;
        if (Batch* batch = batch_)
            batch->work();
        --helping_;
        helping_.notify_all();
    }
}

void Workers::run_batch(size_t count, const void* job, void (*call)(const void*, size_t)) {
    Batch batch{count, job, call, timing.has_value()};
    double start = timing ? Timing::thread_time() : 0;
    bool shared = count > 1 && !threads_.empty();
    if (shared) {
        batch_ = &batch;
        ++generation_;
        generation_.notify_all();
    }
    batch.work();
    if (shared) {
        batch_ = nullptr;
        while (unsigned helping = helping_)
            wait_while_equal(helping_, helping);
    }
    if (timing)
        timing->add_jobs(batch.all_time, batch.longest_time, Timing::thread_time() - start);
    if (batch.failure)
        std::rethrow_exception(batch.failure);
}

} // namespace tenon::linker
