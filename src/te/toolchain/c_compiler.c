#include "te/toolchain/toolchain.h"

#include "base/arithmetic.h"
#include "base/file.h"
#include "base/isa_flags.h"
#include "base/setting.h"
#include "te/toolchain/process.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { DEFAULT_SECONDS = 300, MAX_ARGUMENTS = 48, SHOWN_OUTPUT = 1000, FILE_NAME_ROOM = 16 };

/* Floats and integers behave as in the built-in kernels. The rest keeps the compiler and linker quick. */
static const char *const common_flags[] = {
    "-std=c11",
    "-O2",
    "-ffp-contract=off",
    "-fwrapv",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fPIC",
    "-fno-semantic-interposition",
    "-fno-asynchronous-unwind-tables",
    "-w",
    "-pipe",
    "-shared",
    "-nostartfiles",
    "-s",
    NULL,
};

static const char *const isa_flags[ISA_COUNT][12] = {
    [ISA_AVX2] = {AVX2_FLAGS},
#ifndef RUSHLIGHT_EMULATE_AVX512
    [ISA_AVX512] = {AVX2_FLAGS, AVX512_ADDED_FLAGS},
#endif
};

typedef struct c_job {
    const char *source;
    char compiler[PATH_MAX];
    const char *arguments[MAX_ARGUMENTS]; /* all but the files */
    size_t argument_count;
} c_job;

typedef struct work_files {
    char folder[PATH_MAX - FILE_NAME_ROOM], source[PATH_MAX], object[PATH_MAX], log[PATH_MAX];
} work_files;

static bool is_program(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

/* Relative folders are passed over, so that the working folder cannot supply a compiler. */
static bool search_path(const char *name, char path[PATH_MAX]) {
    const char *folders = text_setting("PATH");
    for (const char *next = folders ? folders : "/usr/bin:/bin"; *next; next += *next == ':') {
        int length = (int)strcspn(next, ":");
        bool fits = snprintf(path, PATH_MAX, "%.*s/%s", length, next, name) < PATH_MAX;
        if (next[0] == '/' && fits && is_program(path)) return true;
        next += length;
    }
    return false;
}

/* Links stay in the path, since clang and ccache go by the name that they are called by. */
static rush_status find_compiler(char path[PATH_MAX]) {
    const char *name = secure_getenv("RUSHLIGHT_CC");
    if (!name) {
        if (search_path("cc", path)) return RUSH_OK;
        return FAIL(RUSH_NOT_FOUND,
                    "no C compiler: there is no cc on PATH; install gcc or clang, or set RUSHLIGHT_CC");
    }
    if (!*name) return FAIL(RUSH_NOT_FOUND, "no C compiler: RUSHLIGHT_CC is empty");
    bool found = strchr(name, '/') ? snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path)
                                   : search_path(name, path);
    if (found) return RUSH_OK;
    return FAIL(
        RUSH_NOT_FOUND,
        "no C compiler: RUSHLIGHT_CC is \"%.200s\", but there is no such program (give a name or a path, "
        "with no flags)",
        name);
}

static void add_arguments(c_job *job, const char *const *arguments) {
    while (*arguments)
        job->arguments[job->argument_count++] = *arguments++;
}

static te_cache_key key_of(const c_job *job, isa target) {
    char resolved[PATH_MAX], version[96];
    struct stat about = {0};
    stat(job->compiler, &about);
    snprintf(version, sizeof version, "%lld %lld.%09ld", (long long)about.st_size,
             (long long)about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
    te_cache_key key = {0};
    te_cache_key_add(&key, realpath(job->compiler, resolved) ? resolved : job->compiler);
    /* One file may be several compilers, told apart by name. */
    te_cache_key_add(&key, strrchr(job->compiler, '/'));
    te_cache_key_add(&key, version);
    te_cache_key_add(&key, isa_architecture());
    te_cache_key_add(&key, isa_name(target));
    for (size_t i = 1; i < job->argument_count; i++)
        te_cache_key_add(&key, job->arguments[i]);
    te_cache_key_add(&key, job->source);
    return key;
}

static rush_status make_work_folder(work_files *files) {
    const char *const places[] = {text_setting("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!places[i] || places[i][0] != '/') continue;
        int length = snprintf(files->folder, sizeof files->folder, "%s/rushlight-XXXXXX", places[i]);
        if (length >= (int)sizeof files->folder || !mkdtemp(files->folder)) continue;
        snprintf(files->source, PATH_MAX, "%s/kernels.c", files->folder);
        snprintf(files->object, PATH_MAX, "%s/kernels.so", files->folder);
        snprintf(files->log, PATH_MAX, "%s/log", files->folder);
        return RUSH_OK;
    }
    return FAIL(RUSH_IO_ERROR, "cannot make a folder for the C compiler's files: %s; set TMPDIR",
                strerror(errno));
}

/* A compiler that was killed may have left files of its own. */
static void remove_work_folder(const work_files *files) {
    /* These go by name, since listing the folder takes memory. */
    unlink(files->source);
    unlink(files->object);
    unlink(files->log);
    DIR *folder = opendir(files->folder);
    if (folder) {
        for (const struct dirent *item = readdir(folder); item; item = readdir(folder))
            unlinkat(dirfd(folder), item->d_name, 0);
        closedir(folder);
    }
    rmdir(files->folder);
}

static rush_status write_source(const char *path, const char *source) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool written = file >= 0 && write_fully(file, source, strlen(source));
    if (file >= 0 && close(file) != 0) written = false;
    return written ? RUSH_OK : FAIL(RUSH_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
}

/* Up to `limit` bytes, with a NUL after them. The data is NULL if the file cannot be read. */
static te_image read_start(const char *path, int64_t limit) {
    te_image contents = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return contents;
    struct stat about;
    if (fstat(file, &about) == 0) {
        contents.size = (size_t)min64(about.st_size, limit);
        contents.data = calloc(contents.size + 1, 1);
    }
    if (contents.data && !read_fully(file, contents.data, contents.size)) {
        free(contents.data);
        contents.data = NULL;
    }
    close(file);
    return contents;
}

/* NULL if it is a whole shared object that this process could load. The section table comes last. */
static const char *flaw_in(const te_image *object) {
    const Elf64_Ehdr *header = object->data;
    if (!header || object->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_type != ET_DYN)
        return "made no shared object";
#if defined(__x86_64__)
    if (header->e_machine != EM_X86_64) return "compiles for another architecture than x86_64";
#elif defined(__aarch64__)
    if (header->e_machine != EM_AARCH64) return "compiles for another architecture than aarch64";
#endif
    size_t table = (size_t)header->e_shnum * header->e_shentsize;
    return header->e_shoff > object->size || table > object->size - header->e_shoff
               ? "left its output unfinished"
               : NULL;
}

static rush_status compiler_failure(const c_job *job, const work_files *files, const char *how) {
    te_image log = read_start(files->log, SHOWN_OUTPUT);
    char *output = log.data;
    while (output && log.size > 0 && output[log.size - 1] == '\n')
        output[--log.size] = '\0';
    bool spoke = output && *output;
    error_set("the C compiler %s %s%s%s", job->compiler, how, spoke ? ":\n" : "", spoke ? output : "");
    free(output);
    return RUSH_IO_ERROR;
}

static rush_status compile_in(const c_job *job, const work_files *files, te_image *image) {
    c_job whole = *job;
    add_arguments(&whole, (const char *[]){"-o", files->object, files->source, "-lm", NULL});
    te_command command = {whole.arguments, files->folder, files->log, DEFAULT_SECONDS};
    TRY(number_setting("RUSHLIGHT_CC_SECONDS", 1, INT32_MAX, &command.seconds));
    TRY(write_source(files->source, job->source));
    int ending = 0;
    TRY(error_in(te_run_command(&command, &ending), "the C compiler"));
    if (ending != 0) {
        char how[48];
        if (WIFSIGNALED(ending))
            snprintf(how, sizeof how, "was killed by signal %d", WTERMSIG(ending));
        else
            snprintf(how, sizeof how, "failed with status %d", WEXITSTATUS(ending));
        return compiler_failure(job, files, how);
    }
    errno = 0;
    te_image object = read_start(files->object, INT64_MAX);
    if (!object.data && errno == ENOMEM) return out_of_memory();
    const char *flaw = flaw_in(&object);
    if (flaw) {
        free(object.data);
        return compiler_failure(job, files, flaw);
    }
    *image = object;
    return RUSH_OK;
}

static rush_status compile(const void *job, te_image *image) {
    work_files files;
    TRY(make_work_folder(&files));
    rush_status status = compile_in(job, &files, image);
    remove_work_folder(&files);
    return status;
}

rush_status te_compile_c(const char *source, isa target, te_image *image) {
    if (!isa_fits_architecture(target)) {
        return FAIL(RUSH_UNSUPPORTED, "cannot compile for %s, which belongs to another architecture than %s",
                    isa_name(target), isa_architecture());
    }
    c_job job = {.source = source};
    TRY(find_compiler(job.compiler));
    job.arguments[job.argument_count++] = job.compiler;
    add_arguments(&job, common_flags);
    add_arguments(&job, isa_flags[target]);
    return te_cached(key_of(&job, target), compile, &job, image);
}
