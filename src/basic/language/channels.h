// The files that a program has open.
#pragma once

#include "basic/language/value.h"

#include <cstdio>

namespace tenon::basic {

/// A string that names a file.
std::string file_name(Datum name);

class Channel {
public:
    Channel(FILE* file, std::string path, bool writable) : file_(file), path_(std::move(path)), writable_(writable) {}
    Channel(const Channel&) = delete;
    ~Channel();

    uint8_t get();
    /// Up to a line feed, a carriage return or both.
    void get_line(std::string& line);
    void put(std::string_view bytes);
    /// PRINT# and INPUT#, in Acorn's format.
    void put_value(Datum value);
    /// Where the file has plain text instead, a string takes a line of it.
    Datum get_value(std::string& text, bool wants_string);

    bool at_end();
    int64_t position();
    void seek(int64_t position);
    int64_t extent();
    void set_extent(int64_t size);
    void flush();
    /// The last use, whether or not it fails.
    void close();
    bool reads(const std::string& path) const;

private:
    int next_byte();
    void turn(bool writing);
    void check(bool succeeded) const;
    void put_big_endian(uint64_t value, unsigned size);
    uint64_t get_big_endian(unsigned size);

    FILE* file_;
    std::string path_;
    bool writable_;
    bool writing_ = false;
};

class Channels {
public:
    enum class Access : uint8_t { read, create, update };

    /// 0 if the file is not there to be read or updated.
    int64_t open(const std::string& path, Access access);
    Channel& operator[](int64_t number);
    /// 0 closes all.
    void close(int64_t number);
    /// Lets other processes see what was written.
    void flush();

private:
    template <typename Action>
    void for_each_open(Action action);

    std::vector<std::unique_ptr<Channel>> open_;
};

} // namespace tenon::basic
