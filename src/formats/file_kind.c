#include "formats/file_kind.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <string.h>

static const struct {
    size_t offset;
    const char *magic, *name;
    const char *remedy; /* if the caller's would not help */
} kinds[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch it with `git lfs pull`"},
    {0, ZIP_MAGIC, "a zip archive (an .npz, a .pt2, or from torch.save)"},
    {0, NPY_MAGIC, "a .npy file"},
    {0, KERNEL_FILE_MAGIC, "a kernel file"},
    {8, "{\"", "a safetensors file"},
    {0, "\x80\2", "a pickle, such as a state dict"},
    {0, "\x80\3", "a pickle"},
    {0, "\x80\4", "a pickle"},
    {0, "\x80\5", "a pickle"},
};

rush_status refuse_file_kind(const void *data, size_t size, const char *wanted, const char *remedy) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i].magic);
        if (size < kinds[i].offset + length ||
            memcmp((const char *)data + kinds[i].offset, kinds[i].magic, length) != 0)
            continue;
        return FAIL(RUSH_BAD_FILE, "is %s, not %s; %s", kinds[i].name, wanted,
                    kinds[i].remedy ? kinds[i].remedy : remedy);
    }
    return FAIL(RUSH_BAD_FILE, "is not %s; %s", wanted, remedy);
}
