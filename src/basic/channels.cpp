#include "basic/channels.h"

#include <algorithm>
#include <sys/stat.h>
#include <unistd.h>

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

Channel::~Channel() { std::fclose(file_); }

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
    int byte = getc_unlocked(file_);
    if (byte == EOF)
        fault(Fault::end_of_file, "End of file in `{}`", path_);
    return uint8_t(byte);
}

void Channel::get_line(std::string& line) {
    line.clear();
    int byte = get();
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(file_)) {
        line += char(byte);
        check_string_size(line.size());
    }
    if (byte == '\r' && (byte = getc_unlocked(file_)) != '\n')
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

Datum Channel::get_value(std::string& text) {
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
    default: fault(Fault::type_mismatch, "Type mismatch: PRINT# did not write what is here in `{}`", path_);
    }
}

bool Channel::at_end() {
    turn(false);
    return std::ungetc(getc_unlocked(file_), file_) == EOF;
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
    FILE* file = std::fopen(path.c_str(), modes[int(access)]);
    if (!file && access == Access::create)
        fault(Fault::file, "Cannot create `{}`: {}", path, std::strerror(errno));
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

void Channels::close(int64_t number) {
    if (number == 0) {
        for (size_t i = 0; i < open_.size(); ++i)
            if (open_[i])
                close(int64_t(i + 1));
        return;
    }
    Channel& channel = (*this)[number];
    std::unique_ptr<Channel> closing = std::move(open_[number - 1]);
    channel.flush();
}

void Channels::flush() {
    for (const auto& channel : open_)
        if (channel)
            channel->flush();
}

} // namespace tenon::basic
