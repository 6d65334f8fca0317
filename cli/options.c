#include "options.h"

#include "failure.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE_ERROR(...) (say(__VA_ARGS__), fputs("See rushlight --help.\n", stderr), false)

static const char help[] =
    "Runs models saved by torch.export.save.\n"
    "\n"
    "Usage:\n"
    "  rushlight run MODEL.pt2 [--input INPUT]... [--output OUT.safetensors]\n"
    "  rushlight bench MODEL.pt2 [--input INPUT]... [--runs N] [--callers N] [--profile] [--json]\n"
    "  rushlight inspect MODEL.pt2 [--plan [--input INPUT]...] [--source] [--json]\n"
    "  rushlight compile MODEL.pt2 --output KERNELS [--isa NAME]...\n"
    "\n"
    "Inputs are matched by the names of forward()'s parameters:\n"
    "  -i, --input FILE.safetensors  every input that the file holds\n"
    "  -i, --input NAME=FILE.npy     one input\n"
    "  -i, --input NAME=VALUE        one that is no tensor: 3, 2.5, true or text\n"
    "\n"
    "run prints the model's outputs.\n"
    "  -o, --output FILE  save them as safetensors instead, named \"0\", \"1\", ...\n"
    "\n"
    "bench times the model. With no --input, it makes the inputs up.\n"
    "      --runs N       time N runs (default: as many as take a second)\n"
    "      --callers N    run N callers at once, each on a thread of its own (default: 1)\n"
    "      --profile      time each step too\n"
    "      --json         print JSON\n"
    "\n"
    "inspect prints the model's inputs, outputs and operators.\n"
    "      --plan         and the steps that run, for --input or the example shapes\n"
    "      --source       and the C or CUDA of the generated kernels\n"
    "      --json         print JSON\n"
    "\n"
    "compile saves the model's generated kernels, for hosts with no C compiler.\n"
    "  -o, --output FILE  the kernel file\n"
    "      --isa NAME     avx512, avx2, neon or baseline (default: all of this architecture)\n"
    "\n"
    "For run and bench:\n"
    "      --scratch-limit BYTES\n"
    "                     refuse a request that needs more scratch memory\n"
    "\n"
    "For run, bench and inspect:\n"
    "      --kernels FILE use a kernel file, and start no compiler\n"
    "      --no-fuse      merge no step into another, and start no C compiler\n"
    "\n"
    "For every command:\n"
    "      --threads N    threads to use (default: one for each available CPU)\n"
    "      --device NAME  cpu (default), cuda or cuda:N\n"
    "      --allow-tf32   let a GPU round the factors of float32 products to TF32\n"
    "      --embedding-bits 8|4\n"
    "                     quantise the float tables of embedding bags at load\n"
    "  -h, --help         print this help\n"
    "      --version      print the version\n"
    "\n"
    "Exit status: 0 done, 1 refused or failed, 2 wrong usage.\n";

static const char *const command_names[] = {[COMMAND_RUN] = "run",
                                            [COMMAND_BENCH] = "bench",
                                            [COMMAND_INSPECT] = "inspect",
                                            [COMMAND_COMPILE] = "compile"};

/* Options with no short form are numbered past the characters. */
enum {
    OPERAND = 1,
    THREADS = 256,
    DEVICE,
    ALLOW_TF32,
    EMBEDDING_BITS,
    NO_FUSE,
    RUNS,
    CALLERS,
    SCRATCH_LIMIT,
    PROFILE,
    PLAN,
    SOURCE,
    KERNELS,
    ISA,
    JSON,
    VERSION
};

static const struct option long_options[] = {
    {"input", required_argument, NULL, 'i'},
    {"output", required_argument, NULL, 'o'},
    {"threads", required_argument, NULL, THREADS},
    {"device", required_argument, NULL, DEVICE},
    {"allow-tf32", no_argument, NULL, ALLOW_TF32},
    {"embedding-bits", required_argument, NULL, EMBEDDING_BITS},
    {"no-fuse", no_argument, NULL, NO_FUSE},
    {"runs", required_argument, NULL, RUNS},
    {"callers", required_argument, NULL, CALLERS},
    {"scratch-limit", required_argument, NULL, SCRATCH_LIMIT},
    {"profile", no_argument, NULL, PROFILE},
    {"plan", no_argument, NULL, PLAN},
    {"source", no_argument, NULL, SOURCE},
    {"kernels", required_argument, NULL, KERNELS},
    {"isa", required_argument, NULL, ISA},
    {"json", no_argument, NULL, JSON},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

typedef struct parser {
    options *parsed;
    bool has_command;
} parser;

void print_help(void) {
    fputs(help, stdout);
}

static bool parse_number(const char *option, const char *text, int64_t most, int64_t *number) {
    char *end;
    *number = strtoll(text, &end, 10);
    return (!*end && *number >= 1 && *number <= most) ||
           USAGE_ERROR("%s takes a number from 1 to %" PRId64 ", not \"%s\"", option, most, text);
}

static bool parse_count(const char *option, const char *text, int most, int *count) {
    int64_t number = 0;
    if (!parse_number(option, text, most, &number)) return false;
    *count = (int)number;
    return true;
}

static bool parse_device(const char *text, rush_device *device) {
    if (rush_device_parse(text, device) == RUSH_OK && device->type != RUSH_DEVICE_META) return true;
    return USAGE_ERROR("--device takes cpu, cuda or cuda:N, not \"%s\"", text);
}

static bool parse_embedding_bits(const char *text, int *bits) {
    *bits = strcmp(text, "8") == 0 ? 8 : strcmp(text, "4") == 0 ? 4 : 0;
    return *bits || USAGE_ERROR("--embedding-bits takes 8 or 4, not \"%s\"", text);
}

static bool take_operand(parser *state, const char *text) {
    if (state->parsed->model) return USAGE_ERROR("unexpected \"%s\": each input needs its own --input", text);
    if (state->has_command) {
        state->parsed->model = text;
        return true;
    }
    for (command c = COMMAND_RUN; c <= COMMAND_COMPILE; c++) {
        if (strcmp(text, command_names[c]) != 0) continue;
        state->parsed->command = c;
        state->has_command = true;
        return true;
    }
    return USAGE_ERROR("unknown command \"%s\": use run, bench, inspect or compile", text);
}

/* `word` is the part of the command line in which getopt found `option`. */
static bool take_option(parser *state, int option, const char *word) {
    options *parsed = state->parsed;
    switch (option) {
    case OPERAND: return take_operand(state, optarg);
    case THREADS: return parse_count("--threads", optarg, RUSH_MAX_THREADS, &parsed->threads);
    case RUNS: return parse_count("--runs", optarg, MAX_RUNS, &parsed->runs);
    case CALLERS: return parse_count("--callers", optarg, MAX_CALLERS, &parsed->callers);
    case SCRATCH_LIMIT:
        return parse_number("--scratch-limit", optarg, INT64_C(1) << 56, &parsed->scratch_limit);
    case DEVICE: return parse_device(optarg, &parsed->device);
    case EMBEDDING_BITS: return parse_embedding_bits(optarg, &parsed->embedding_bits);
    case 'i': parsed->inputs[parsed->input_count++] = optarg; return true;
    case 'o':
        if (parsed->output) return USAGE_ERROR("--output is given twice");
        if (strrchr(optarg, '.') && strcmp(strrchr(optarg, '.'), ".npy") == 0)
            return USAGE_ERROR("--output writes safetensors, not .npy; name the file OUT.safetensors");
        parsed->output = optarg;
        return true;
    case KERNELS:
        if (parsed->kernels) return USAGE_ERROR("--kernels is given twice");
        parsed->kernels = optarg;
        return true;
    case ISA: parsed->isas[parsed->isa_count++] = optarg; return true;
    case SOURCE: parsed->source = true; return true;
    case NO_FUSE: parsed->no_fuse = true; return true;
    case ALLOW_TF32: parsed->allow_tf32 = true; return true;
    case PROFILE: parsed->profile = true; return true;
    case PLAN: parsed->plan = true; return true;
    case JSON: parsed->json = true; return true;
    case ':': return USAGE_ERROR("%s needs a value", word);
    default: return USAGE_ERROR("unknown option %s", word);
    }
}

/* The first option given that the command has no use for, or NULL. */
static const char *stray_option(const options *parsed) {
    bool compiles = parsed->command == COMMAND_COMPILE;
    if (parsed->output && parsed->command != COMMAND_RUN && !compiles) return "--output";
    if (parsed->isa_count && !compiles) return "--isa";
    if (parsed->input_count && compiles) return "--input";
    if (parsed->no_fuse && compiles) return "--no-fuse";
    if (parsed->kernels && compiles) return "--kernels";
    if (parsed->kernels && parsed->no_fuse) return "--kernels with --no-fuse";
    if (parsed->device.type == RUSH_DEVICE_CUDA && compiles) return "--device cuda";
    if (parsed->source && parsed->command != COMMAND_INSPECT) return "--source";
    if (parsed->runs && parsed->command != COMMAND_BENCH) return "--runs";
    if (parsed->callers && parsed->command != COMMAND_BENCH) return "--callers";
    if (parsed->scratch_limit && (parsed->command == COMMAND_INSPECT || compiles)) return "--scratch-limit";
    if (parsed->profile && parsed->command != COMMAND_BENCH) return "--profile";
    if (parsed->plan && parsed->command != COMMAND_INSPECT) return "--plan";
    if (parsed->json && (parsed->command == COMMAND_RUN || compiles)) return "--json";
    if (parsed->input_count && parsed->command == COMMAND_INSPECT && !parsed->plan)
        return "--input without --plan";
    return NULL;
}

bool options_parse(int argc, char **argv, options *parsed) {
    *parsed = (options){.inputs = calloc((size_t)argc, sizeof *parsed->inputs),
                        .isas = calloc((size_t)argc, sizeof *parsed->isas)};
    if (!allocated(parsed->inputs) || !allocated(parsed->isas)) return false;
    parser state = {parsed, false};
    while (optind < argc) {
        const char *word = argv[optind];
        /* "-" gives operands in their order, and ":" leaves the messages to us. */
        int option = getopt_long(argc, argv, "-:i:o:h", long_options, NULL);
        if (option == -1) break;
        if (option == 'h' || option == VERSION) {
            parsed->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
            return true;
        }
        if (!take_option(&state, option, word)) return false;
    }
    for (int after_dashes = optind; after_dashes < argc; after_dashes++)
        if (!take_operand(&state, argv[after_dashes])) return false;

    if (!state.has_command) return USAGE_ERROR("give a command: run, bench, inspect or compile");
    const char *name = command_names[parsed->command], *stray = stray_option(parsed);
    if (!parsed->model) return USAGE_ERROR("%s needs a MODEL.pt2", name);
    if (parsed->command == COMMAND_COMPILE && !parsed->output)
        return USAGE_ERROR("compile needs --output KERNELS");
    return !stray || USAGE_ERROR("%s does not take %s", name, stray);
}

void options_clear(options *parsed) {
    free(parsed->inputs);
    free(parsed->isas);
    *parsed = (options){0};
}
