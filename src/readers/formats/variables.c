/* Lists of variables, and the command lines that set them. Prose that mentions one sets nothing. */
#include "readers/formats/formats.h"

#define MOST_WORDS 512

static bool is_wanted(const char *name)
{
    static const char *const others[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                         "UCX_IB_PCI_RELAXED_ORDERING", "FI_PROVIDER", NULL};
    static const char *const secrets[] = {"KEY", "SECRET", "TOKEN", "PASS", "CREDENTIAL", "AUTH"};

    for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
        if (strstr(name, secrets[i]))
            return false;
    return text_starts_with(name, "NCCL_") || text_index(others, name) >= 0;
}

bool variables_add(struct reading *reading, const char *name, const char *value, bool quote_line)
{
    const struct subject variable = SUBJECT(reading, "env/%s", name);
    const char *line = reading->text;
    char setting[QUOTE_SIZE];

    if (!is_wanted(name))
        return false;
    TEXT_SET(setting, "%s=%s", name, value);
    reading->text = quote_line ? line : setting;
    reading_add(reading, &variable, FACT_VARIABLE, json_text(value));
    reading->text = line;
    return true;
}

static size_t name_length(const char *word)
{
    const size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

    return word[length] == '=' ? length : 0;
}

static bool is_program(const char *word)
{
    static const char *const programs[] = {
        "mpirun",  "mpiexec", "srun",       "sbatch",     "torchrun", "deepspeed", "docker",
        "podman",  "numactl", "nvidia-smi", "ethtool",    "sudo",     "export",    "env",
        "declare", "ENV",     "python",     "python3",    "bash",     "-x",        "-e",
        "--env",   "-genv",   "accelerate", "horovodrun", "\\",       NULL,
    };
    const char *slash = strrchr(word, '/');
    const char *name = slash ? slash + 1 : word;

    return text_index(programs, name) >= 0 || scan(word, "./") || scan(name, "ib_%_w_") ||
           strstr(name, "_perf") || scan(name, "bandwidthTest$");
}

bool variables_is_command(const char *line)
{
    struct word word;

    while ((line = scan(line, " %w", &word)) && name_length(word.text) > 0)
        continue;
    return line && is_program(word.text);
}

static bool is_list(const char *line)
{
    while (*line && name_length(line) > 0) {
        const char *value = line + name_length(line) + 1;
        const char *quote = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
        line = skip_blanks(strchrnul(quote ? quote : value, ' '));
    }
    return !*line || *line == '#';
}

static bool read_setting(struct reading *reading, const char *word)
{
    const char *start = word + strspn(word, "\"'");
    struct word name;
    char value[1024];

    if (scan(start, "--%_w="))
        start = scan(start, "--%_w=") + (scan(start, "--%_w=ALL,") ? strlen("ALL,") : 0);

    const size_t length = name_length(start);
    if (length == 0)
        return false;
    TEXT_SET(name.text, "%.*s", (int)length, start);
    start += length + 1 + strspn(start + length + 1, "\"'");
    TEXT_SET(value, "%.*s", (int)strcspn(start, "\"';"), start);
    return !strchr(value, '$') && variables_add(reading, name.text, value, false);
}

static bool read_line(struct reading *reading, void *state, const char *line)
{
    const char *words[MOST_WORDS];
    char copy[MAX_TEXT_LINE];

    (void)state;
    if (!strchr(line, '=') || !(reading->is_command || (name_length(line) > 0 && is_list(line))))
        return false;

    const size_t count = split_words(line, copy, sizeof(copy), words, MOST_WORDS);
    for (size_t i = 0; i < count && *words[i] != '#'; i++)
        read_setting(reading, words[i]);
    return false;
}

const struct format variables_reader = {"variables and command lines", .read = read_line};
