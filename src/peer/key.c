#include "peer/key.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "peer/secret.h"

#define LONGEST_FILE 4096

bool key_resembles(const char *word)
{
    const char *equals = strrchr(word, '=');
    uint8_t unused[KEY_BYTES];

    return secret_from_text(equals ? equals + 1 : word, unused, KEY_BYTES);
}

void key_forget(struct key *key)
{
    explicit_bzero(key->bytes, sizeof(key->bytes));
}

static size_t byte_order_mark_length(const char *text, size_t length)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};

    for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
        if (length >= strlen(marks[i]) && memcmp(text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    return 0;
}

/* Blanks and line ends are skipped, and so are the zero bytes of UTF-16. */
static bool parse(const char *text, size_t length, struct key *key, struct error *error)
{
    char digits[KEY_DIGITS + 2] = "";
    size_t count = 0;

    for (size_t i = byte_order_mark_length(text, length); i < length && count <= KEY_DIGITS; i++)
        if (text[i] != '\0' && !isspace((unsigned char)text[i]))
            digits[count++] = text[i];

    bool ok = secret_from_text(digits, key->bytes, KEY_BYTES);
    explicit_bzero(digits, sizeof(digits));
    if (ok)
        return true;
    error_set(error, ERROR_USAGE, "%s does not hold a key, which is %d hexadecimal digits",
              key->origin, KEY_DIGITS);
    return fail_with_fix(error, "put in it just what 'gpupath key' prints on the other machine");
}

static bool check_private(int file, const char *path, struct error *error)
{
    struct stat status;

    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(error, ERROR_USAGE, "the key file %s is not a regular file", path);
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
        return true;
    error_set(error, ERROR_USAGE, "the key file %s is open to other users (mode %04o)", path,
              status.st_mode & ALLPERMS);
    return fail_with_fix(error, "chmod 600 it; if others may have read it, make a new key");
}

static bool read_open_file(int file, struct key *key, struct error *error)
{
    char text[LONGEST_FILE];
    ssize_t length = read(file, text, sizeof(text));

    if (length < 0)
        return fail_errno(error, ERROR_USAGE, "cannot read the key file %s", key->origin);

    bool ok = parse(text, length == sizeof(text) ? 0 : (size_t)length, key, error);
    explicit_bzero(text, sizeof(text));
    return ok;
}

static bool read_file(struct key *key, struct error *error)
{
    int file = open(key->origin, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (file < 0)
        return fail_errno(error, ERROR_USAGE, "cannot read the key file %s", key->origin);

    bool ok = check_private(file, key->origin, error) && read_open_file(file, key, error);
    close(file);
    return ok;
}

static void make_folders_for(const char *path)
{
    char folder[PATH_MAX];

    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        TEXT_SET(folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }
}

/* Neither call replaces a file. NFS has only the first, and some file systems only the second. */
static bool publish(const char *temporary, const char *path)
{
    return link(temporary, path) == 0 ||
           (errno != EEXIST &&
            renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0);
}

/* The file gets its name only once it is whole, and not if another process was first. */
static bool make_file(struct key *key, struct error *error)
{
    char temporary[PATH_MAX + 8];
    char digits[KEY_DIGITS + 1];

    if (!secret_make(key->bytes, KEY_BYTES, error))
        return false;
    make_folders_for(key->origin);
    TEXT_SET(temporary, "%s.XXXXXX", key->origin);

    int file = mkostemp(temporary, O_CLOEXEC);
    secret_to_text(key->bytes, KEY_BYTES, digits);
    key->is_new = file >= 0 && dprintf(file, "%s\n", digits) > 0 && fsync(file) == 0 &&
                  publish(temporary, key->origin);
    bool ok = key->is_new || errno == EEXIST ||
              fail_errno(error, ERROR_USAGE, "cannot make the key file %s", key->origin);
    explicit_bzero(digits, sizeof(digits));
    if (file >= 0) {
        close(file);
        unlink(temporary);
    }
    return ok;
}

static bool find_usual_file(struct key *key, struct error *error)
{
    const char *config = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");

    if (config && *config == '/') {
        TEXT_SET(key->origin, "%s/gpupath/key", config);
        return true;
    }
    if (!home || !*home) {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : NULL;
    }
    if (!home)
        return fail(error, ERROR_USAGE, "no home folder holds a key; use --key-file or %s",
                    KEY_VARIABLE);
    TEXT_SET(key->origin, "%s/.config/gpupath/key", home);
    return true;
}

static bool load(const char *file, bool may_make, struct key *key, struct error *error)
{
    const char *variable = getenv(KEY_VARIABLE);

    *key = (struct key){0};
    TEXT_SET(key->origin, "%s", file ? file : KEY_VARIABLE);
    if (!file && variable && *variable)
        return parse(variable, strlen(variable), key, error);
    if (!file && !find_usual_file(key, error))
        return false;

    bool missing = access(key->origin, F_OK) != 0 && errno == ENOENT;
    if (missing && may_make)
        return make_file(key, error) && read_file(key, error);
    if (!missing || file)
        return read_file(key, error);
    error_set(error, ERROR_UNAVAILABLE, "there is no key in %s", key->origin);
    return fail_with_fix(error, "run 'gpupath key' on the server, and put what it prints in that "
                                "file (mode 600) or in " KEY_VARIABLE);
}

bool key_load(const char *file, struct key *key, struct error *error)
{
    return load(file, false, key, error);
}

bool key_load_or_make(const char *file, struct key *key, struct error *error)
{
    return load(file, true, key, error);
}
