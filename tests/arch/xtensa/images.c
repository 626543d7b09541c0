// Draws a picture, takes it through three file formats and back, and prints what came out.
#define STBI_NO_STDIO
#define STBI_NO_THREAD_LOCALS
#define STBI_NO_LINEAR
#define STBI_ONLY_BMP
#define STBI_ONLY_TGA
#define STBI_ONLY_PNG
#define STBI_WRITE_NO_STDIO
#define STBI_ASSERT(condition)
#define STBIW_ASSERT(condition)
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { width = 48, height = 32, size = width * height * 3 };

int write_out(int descriptor, const char* text, int length);

static unsigned char picture[size], file[4 * size];
static int file_size;

void* sbrk(int increment) {
    static _Alignas(16) char heap[1 << 20];
    static int used;
    return heap + (used += increment) - increment;
}

// The ESP8266 has these in its ROM, so its libgcc leaves them out.
unsigned __udivsi3(unsigned dividend, unsigned divisor) {
    unsigned quotient = 0;
    for (int bit = 31; bit >= 0; --bit)
        if (dividend >> bit >= divisor) {
            dividend -= divisor << bit;
            quotient |= 1u << bit;
        }
    return quotient;
}
int __divsi3(int a, int b) { return __udivsi3(abs(a), abs(b)) * ((a ^ b) < 0 ? -1 : 1); }
unsigned __umodsi3(unsigned a, unsigned b) { return a - __udivsi3(a, b) * b; }
int __modsi3(int a, int b) { return a - __divsi3(a, b) * b; }

static void collect(void* unused, void* bytes, int count) {
    memcpy(file + file_size, bytes, count);
    file_size += count;
}

static void print_hash(const unsigned char* bytes, int count) {
    unsigned hash = 2166136261u;
    for (int i = 0; i < count; ++i)
        hash = (hash ^ bytes[i]) * 16777619u;
    char text[9] = {[8] = '\n'};
    for (int i = 0; i < 8; ++i)
        text[i] = "0123456789abcdef"[hash >> 4 * i & 15];
    write_out(1, text, sizeof text);
}

// The largest difference between the picture and the file's.
static int decoding_error(void) {
    int x, y, channels, worst = 0;
    unsigned char* decoded = stbi_load_from_memory(file, file_size, &x, &y, &channels, 3);
    if (!decoded || x != width || y != height)
        return 256;
    print_hash(file, file_size);
    print_hash(decoded, size);
    for (int i = 0; i < size; ++i)
        if (abs(decoded[i] - picture[i]) > worst)
            worst = abs(decoded[i] - picture[i]);
    file_size = 0;
    return worst;
}

int main(void) {
    for (int i = 0; i < size; ++i)
        picture[i] = i / 3 % width * (i % 3 + 1) + i / 3 / width * 3;
    stbi_write_png_to_func(collect, 0, width, height, 3, picture, width * 3);
    if (decoding_error() != 0)
        return 1;
    stbi_write_bmp_to_func(collect, 0, width, height, 3, picture);
    if (decoding_error() != 0)
        return 2;
    stbi_write_tga_to_func(collect, 0, width, height, 3, picture);
    return decoding_error() != 0 ? 3 : 0;
}
