/* Writes a picture of one grey dot, and reads it again. */
#include <png.h>
#include <stdio.h>
#include <zlib.h>

int main(void) {
    png_image image = {.version = PNG_IMAGE_VERSION, .width = 1, .height = 1, .format = PNG_FORMAT_GRAY};
    unsigned char dot = 42, read = 0, file[256];
    png_alloc_size_t size = sizeof file;
    if (!png_image_write_to_memory(&image, file, &size, 0, &dot, 0, NULL)) return 1;
    if (!png_image_begin_read_from_memory(&image, file, size)) return 2;
    if (!png_image_finish_read(&image, NULL, &read, 0, NULL)) return 3;
    printf("libpng %s with zlib %s read back %d\n", png_get_libpng_ver(NULL), zlibVersion(), read);
    return 0;
}
