#include "basic/language/channels.h"

#include "basic/language/replace_file.h"

#include <algorithm>
#include <optional>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace tenon::basic {
namespace {

// What a value in a data file starts with. Acorn's machines know the first three.
enum RecordTag : uint8_t { short_string = 0, integer32 = 0x40, real64 = 0x88, long_string = 2, integer64 = 0x60 };

} // namespace

std::string file_name(Datum name) {
    if (name.text().find('\0') != std::string_view::npos)
        fault(Fault::file, "A file's name cannot hold CHR$0");
    return std::string(name.text());
}

Channel::~Channel() {
    if (file_)
        std::fclose(file_);
}

void Channel::close() { check(std::fclose(std::exchange(file_, nullptr)) == 0); }

bool Channel::reads(const std::string& path) const {
    struct stat ours {
    }, theirs{};
    return !writable_ && fstat(fileno(file_), &ours) == 0 && S_ISREG(ours.st_mode) &&
           stat(path.c_str(), &theirs) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

// A program that took a failure for the end of the file would go on with half of it.
int Channel::next_byte() {
    int byte = getc_unlocked(file_);
    if (byte == EOF)
        check(std::feof(file_));
    return byte;
}

void Channel::check(bool succeeded) const {
    if (!succeeded)
        fault(Fault::file, "Cannot use `{}`: {}", path_, std::strerror(errno));
}

// C's streams need a seek between reading and writing.
void Channel::turn(bool writing) {
    if (writing && !writable_)
        fault(Fault::file, "`{}` is open for reading only", path_);
    if (writing == writing_)
        return;
    flush();
    fseeko(file_, 0, SEEK_CUR);
    writing_ = writing;
}

void Channel::flush() {
    if (writing_)
        check(std::fflush(file_) == 0);
}

uint8_t Channel::get() {
    turn(false);
    int byte = next_byte();
    if (byte == EOF)
        fault(Fault::end_of_file, "End of file in `{}`", path_);
    return uint8_t(byte);
}

void Channel::get_line(std::string& line) {
    line.clear();
    int byte = get();
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = next_byte()) {
        line += char(byte);
        check_string_size(line.size());
    }
    if (byte == '\r' && (byte = next_byte()) != '\n')
        std::ungetc(byte, file_);
}

void Channel::put(std::string_view bytes) {
    turn(true);
    check(fwrite_unlocked(bytes.data(), 1, bytes.size(), file_) == bytes.size());
}

void Channel::put_big_endian(uint64_t value, unsigned size) {
    std::string bytes;
    while (size--)
        bytes += char(value >> 8 * size);
    put(bytes);
}

uint64_t Channel::get_big_endian(unsigned size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | get();
    return value;
}

void Channel::put_value(Datum value) {
    if (value.is_real()) {
        // Two little-endian words, the high one first.
        put_big_endian(real64, 1);
        put_big_endian(__builtin_bswap64(std::rotl(value.bits, 32)), 8);
    } else if (value.is_integer()) {
        bool is_short = fits_signed(value.integer(), 32);
        put_big_endian(is_short ? integer32 : integer64, 1);
        put_big_endian(value.bits, is_short ? 4 : 8);
    } else {
        std::string_view text = value.text();
        bool is_short = text.size() < 256;
        put_big_endian(is_short ? short_string : long_string, 1);
        put_big_endian(text.size(), is_short ? 1 : 4);
        put(std::string(text.rbegin(), text.rend()));
    }
}

Datum Channel::get_value(std::string& text, bool wants_string) {
    switch (uint8_t tag = get()) {
    case integer32: return Datum::of(sign_extend(get_big_endian(4), 32));
    case integer64: return Datum::of(int64_t(get_big_endian(8)));
    case real64: return Datum::of(std::bit_cast<double>(std::rotl(__builtin_bswap64(get_big_endian(8)), 32)));
    case short_string:
    case long_string: {
        size_t size = get_big_endian(tag == short_string ? 1 : 4);
        check_string_size(size);
        text.resize(size);
        std::generate(text.rbegin(), text.rend(), [&] { return char(get()); });
        return Datum::of(text);
    }
    default:
        if (!wants_string)
            fault(Fault::type_mismatch, "Type mismatch: PRINT# did not write what is here in `{}`", path_);
        std::ungetc(tag, file_);
        get_line(text);
        return Datum::of(text);
    }
}

bool Channel::at_end() {
    turn(false);
    return std::ungetc(next_byte(), file_) == EOF;
}

int64_t Channel::position() { return ftello(file_); }

void Channel::seek(int64_t position) { check(fseeko(file_, position, SEEK_SET) == 0); }

int64_t Channel::extent() {
    flush();
    struct stat status {};
    check(fstat(fileno(file_), &status) == 0);
    return status.st_size;
}

void Channel::set_extent(int64_t size) {
    turn(true);
    flush();
    check(ftruncate(fileno(file_), size) == 0);
    seek(std::min(position(), size));
}

int64_t Channels::open(const std::string& path, Access access) {
    constexpr const char* modes[] = {"rbe", "w+be", "r+be"};
    // A program that rewrites a file as it reads it goes on reading the old one.
    if (access == Access::create &&
        std::any_of(open_.begin(), open_.end(), [&](const auto& channel) { return channel && channel->reads(path); }))
        replace_file(path, {});
    FILE* file = std::fopen(path.c_str(), modes[int(access)]);
    if (!file && access == Access::create)
        fault(Fault::file, "Cannot create `{}`: {}", path, std::strerror(errno));
    // To a program, 0 says that there is no such file, and so that it may make one.
    if (!file && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO))
        fault(Fault::file, "Cannot open `{}`: {}", path, std::strerror(errno));
    if (!file)
        return 0;
    size_t slot = std::find(open_.begin(), open_.end(), nullptr) - open_.begin();
    open_.resize(std::max(open_.size(), slot + 1));
    open_[slot] = std::make_unique<Channel>(file, path, access != Access::read);
    return int64_t(slot + 1);
}

Channel& Channels::operator[](int64_t number) {
    if (uint64_t(number) - 1 >= open_.size() || !open_[number - 1])
        fault(Fault::channel, "Channel {} is not open", number);
    return *open_[number - 1];
}

// One file's failure does not keep the others from being written.
template <typename Action>
void Channels::for_each_open(Action action) {
    std::optional<BasicError> failure;
    for (size_t i = 0; i < open_.size(); ++i) {
        try {
            if (open_[i])
                action(int64_t(i + 1));
        } catch (BasicError& error) {
            failure = failure.value_or(error);
        }
    }
    if (failure)
        throw *failure;
}

void Channels::close(int64_t number) {
    if (number == 0)
        return for_each_open([this](int64_t each) { close(each); });
    Channel& channel = (*this)[number];
    std::unique_ptr<Channel> closing = std::move(open_[number - 1]);
    channel.close();
}

void Channels::flush() {
    for_each_open([this](int64_t each) { (*this)[each].flush(); });
}

} // namespace tenon::basic
