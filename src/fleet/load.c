#include "fleet/load.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/interrupt.h"
#include "base/string_set.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "record/from_json.h"

#define MOST_FILES 200000
#define MOST_THREADS 16

/* Files above this size are read one at a time, so that memory does not grow with the cores. */
#define LARGE_FILE (8 * MIB)

struct loading {
    GArray *files;
    GHashTable *folders; /* those that were entered, by device and inode */
    struct kinds *kinds;
    atomic_uint next;
    GMutex large;
};

/* One thread's, for the file at hand. */
struct reader {
    struct kinds *kinds;
    struct memo memo;
    GString *text;
    struct loaded_file *file;
    bool was_cut_short; /* the record at hand */
};

static void run_free(void *item)
{
    struct saved_run *run = item;

    g_array_unref(run->settings);
    g_array_unref(run->readings);
    g_ptr_array_unref(run->faults);
    g_free(run);
}

static void file_clear(void *item)
{
    struct loaded_file *file = item;

    g_ptr_array_unref(file->runs);
    g_free(file->problem);
}

/* A fault between machines is that of the nodes that it names, or else of all. */
static bool concerns(const struct finding *finding, const char *machine)
{
    g_autofree char *own = g_strconcat("node/", machine, NULL);
    bool names_a_node = false;

    if (*finding->machine)
        return strcmp(finding->machine, machine) == 0;
    FOR_EACH_TEXT (subject, finding->subjects) {
        if (strcmp(subject, own) == 0)
            return true;
        names_a_node |= text_starts_with(subject, "node/");
    }
    return !names_a_node;
}

/* Every anonymized record calls its first machine the same, so there the file tells them apart. */
static struct saved_run *add_run(const struct reader *self, const struct record *record,
                                 const char *machine, GHashTable *facts)
{
    struct saved_run *run = g_new(struct saved_run, 1);

    *run = (struct saved_run){
        .machine = machine,
        .file = self->file->path,
        .command = g_intern_string(record_command(record)),
        .started = record->started,
        .was_cut_short = self->was_cut_short,
        .is_anonymous = record_is_anonymous(record),
        .settings = settings_of(g_hash_table_lookup(facts, machine), record->version),
        .readings = g_array_new(false, false, sizeof(struct reading)),
        .faults = g_ptr_array_new(),
    };
    if (run->is_anonymous)
        run->machine = record->matrices ? intern_printf("%s:%s", run->file, machine) : run->file;
    for (const struct finding *each = record->findings; each; each = each->next) {
        if (each->severity != SEVERITY_FAULT)
            continue;
        if (concerns(each, machine))
            g_ptr_array_add(run->faults, (char *)g_intern_string(each->id));
        else if (!record->matrices)
            run->blames_peer = true;
    }
    g_ptr_array_add(self->file->runs, run);
    return run;
}

static bool add_cluster(const struct reader *self, const struct result_source *source,
                        const struct record *record, GHashTable *facts, struct error *error)
{
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; i < record->matrices->node_count; i++) {
        const char *machine = g_intern_string(record->matrices->nodes[i].machine);
        g_hash_table_insert(runs, (char *)machine, add_run(self, record, machine, facts));
    }
    return readings_of_cluster(source, record, runs, error);
}

/* A server's facts are in its client's record too, but the run is the client's. */
static bool add_runs(struct reader *self, const struct scanned_record *scanned,
                     const struct record *record, struct error *error)
{
    const char *machine;
    g_autoptr(GHashTable) facts = facts_by_machine(scanned->facts, &self->memo, &machine);
    const struct result_source source = {self->kinds, &self->memo, record_command(record),
                                         g_hash_table_lookup(facts, machine)};

    if (!*source.command)
        return fail(error, ERROR_USAGE, "it does not say which command made it");
    if (record->matrices)
        return add_cluster(self, &source, record, facts, error);
    if (!*machine)
        return fail(error, ERROR_USAGE, "it does not say which machine it is of");
    readings_of_results(&source, scanned->results, add_run(self, record, machine, facts)->readings);
    return true;
}

/* The record, but for its two long lists. */
static bool read_heading(struct memo *memo, const struct scanned_record *scanned,
                         struct record *record, struct error *error)
{
    json_auto_t *document = json_object();

    for (enum member each = MEMBER_FORMAT; each <= MEMBER_MEASUREMENTS; each++) {
        const struct span span = scanned->members[each];
        const bool is_scanned = each >= MEMBER_FACTS && span.size > 0 && *span.text == '[';
        json_object_set_new(document, member_names[each],
                            is_scanned ? json_array() : memo_decode_once(memo, span));
    }
    return record_from_json(document, record, error);
}

static bool has_scanned_fact(const struct scanned_record *scanned, enum fact_key key)
{
    const char *name = intern_printf("\"%s\"", fact_key_names[key]);
    const struct span wanted = {name, strlen(name)};

    FOR_EACH_ELEMENT (const struct scanned_fact, each, scanned->facts)
        if (spans_equal(each->key, wanted))
            return true;
    return false;
}

static bool pass_over(const struct reader *self, const char *why, struct error *error)
{
    self->file->is_foreign = self->file->records == 0;
    return fail(error, ERROR_USAGE, "%s", why);
}

/* Records in an array, or one that has lost its heading, may show a fault. */
static bool refuse_other_json(const struct reader *self, struct error *error)
{
    if (strstr(self->text->str, "\"measurements\""))
        return fail(error, ERROR_USAGE, "it has results, but is not a record as gpupath writes it");
    return pass_over(self, "it is not a gpupath record", error);
}

static bool take_record(const struct scanned_record *scanned, void *reader, struct error *error)
{
    static const char *const of_no_machine[] = {"explain", "trace", "compare", "fleet", NULL};
    struct reader *self = reader;
    const guint runs_before = self->file->runs->len;
    struct record record;

    memo_trim(&self->memo);
    self->was_cut_short =
        has_scanned_fact(scanned, FACT_RUN_CUT_SHORT) || has_scanned_fact(scanned, FACT_CHECK_BUSY);
    if (scanned->members[MEMBER_FORMAT].size == 0 ||
        scanned->members[MEMBER_STARTED].size + scanned->members[MEMBER_FACTS].size == 0)
        return refuse_other_json(self, error);
    if (!read_heading(&self->memo, scanned, &record, error))
        return false;

    bool ok = text_index(of_no_machine, record_command(&record)) < 0
                  ? add_runs(self, scanned, &record, error)
                  : pass_over(self,
                              intern_printf("it is from gpupath %s, which tests no machine",
                                            record_command(&record)),
                              error);
    record_free(&record);
    if (ok && self->memo.met_damage)
        ok = fail(error, ERROR_USAGE, "the record is damaged");
    if (!ok)
        g_ptr_array_set_size(self->file->runs, (gint)runs_before);
    self->file->records += ok;
    return ok;
}

/* A file that is named or begins as a record does may be the very one that shows a fault. */
static bool read_file(struct reader *self, struct error *error)
{
    g_autofree char *name = g_path_get_basename(self->file->path), *decoded = NULL;

    if (!file_load_into(self->file->path, RECORD_MAX_BYTES, self->text, error))
        return false;

    size_t size = self->text->len;
    const char *text = encoding_decode(self->text->str, &size, &decoded);
    const size_t blank = strspn(text, " \t\r\n");
    if (blank == size)
        return fail(error, ERROR_USAGE, "it is empty");
    if (text[blank] == '{' || text[blank] == '[')
        return scan_records(text, size, take_record, self, error);
    return strstr(name, ".json") ? fail(error, ERROR_USAGE, "it is not JSON")
                                 : pass_over(self, "it is not a gpupath record", error);
}

static void load_one(struct loading *loading, struct reader *reader)
{
    struct loaded_file *file = reader->file;
    struct stat status;
    struct error error;
    const bool is_large = stat(file->path, &status) == 0 && (uint64_t)status.st_size > LARGE_FILE;

    if (is_large)
        g_mutex_lock(&loading->large);
    if (!read_file(reader, &error))
        file->problem = g_strdup(error.message);
    if (!is_large)
        return;
    g_string_free(reader->text, true);
    reader->text = g_string_new(NULL);
    g_mutex_unlock(&loading->large);
}

static void load_some(struct thread_pool *pool, unsigned member, void *context)
{
    struct loading *loading = context;
    struct reader reader = {loading->kinds, memo_new(), .text = g_string_new(NULL)};

    (void)pool, (void)member;
    for (guint i; (i = loading->next++) < loading->files->len && !interrupt_raised();) {
        reader.file = &g_array_index(loading->files, struct loaded_file, i);
        if (!reader.file->problem)
            load_one(loading, &reader);
    }
    g_string_free(reader.text, true);
    memo_free(&reader.memo);
}

static void add_file(struct loading *self, const char *path, const char *problem, bool is_foreign)
{
    const struct loaded_file file = {g_intern_string(path),
                                     g_ptr_array_new_with_free_func(run_free),
                                     .problem = g_strdup(problem), .is_foreign = is_foreign};

    g_array_append_val(self->files, file);
}

/* A file whose name begins with a dot is still being written, or is not the user's. */
static void enter(struct loading *self, const char *folder, GQueue *waiting)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    struct stat status;

    if (!entries)
        add_file(self, folder, g_strerror(errno), false);
    for (const char *name;
         entries && self->files->len <= MOST_FILES && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*name == '.')
            continue;
        if (stat(path, &status) != 0)
            add_file(self, path, g_strerror(errno), false);
        else if (S_ISDIR(status.st_mode))
            g_queue_push_tail(waiting, g_steal_pointer(&path));
        else
            add_file(self, path, S_ISREG(status.st_mode) ? NULL : "it is not a file",
                     !S_ISREG(status.st_mode));
    }
}

static bool is_new_folder(struct loading *self, const char *path)
{
    struct stat status = {0};

    stat(path, &status);
    return string_set_add(self->folders, intern_printf("%ju %ju", (uintmax_t)status.st_dev,
                                                       (uintmax_t)status.st_ino));
}

static bool add_path(struct loading *self, const char *path, struct error *error)
{
    GQueue waiting = G_QUEUE_INIT;
    struct stat status = {0};

    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return fail_errno(error, ERROR_USAGE, "%s", path);
    if (S_ISDIR(status.st_mode))
        g_queue_push_tail(&waiting, g_strdup(path));
    else
        add_file(self, path, NULL, false);
    for (char *folder; (folder = g_queue_pop_head(&waiting)); g_free(folder))
        if (!interrupt_raised() && is_new_folder(self, folder))
            enter(self, folder, &waiting);
    if (self->files->len <= MOST_FILES)
        return true;
    error_set(error, ERROR_USAGE, "there are more than the limit of %d files", MOST_FILES);
    return fail_with_fix(error, "name only the folders of the last weeks");
}

static int compare_files(const void *one, const void *other)
{
    return strverscmp(((const struct loaded_file *)one)->path,
                      ((const struct loaded_file *)other)->path);
}

static bool load_all(struct loading *self, struct error *error)
{
    struct thread_pool pool = {0};

    /* Without these, each record faults the same pages in again. */
    mallopt(M_TRIM_THRESHOLD, LARGE_FILE);
    mallopt(M_MMAP_THRESHOLD, LARGE_FILE);
    g_array_sort(self->files, compare_files);
    if (!thread_pool_start(&pool, MIN(usable_cpu_count(), MOST_THREADS), load_some, self, error))
        return false;
    thread_pool_wait(&pool, UINT64_MAX);
    while (!thread_pool_stop(&pool, NS_PER_SECOND))
        continue; /* they use what the caller frees, and each ends with the file at hand */
    return interrupt_check(error);
}

GArray *load_files(const char *const *paths, size_t count, struct kinds *kinds, struct error *error)
{
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct loaded_file));
    g_autoptr(GHashTable) folders = string_set_new();
    struct loading self = {files, folders, .kinds = kinds};
    bool ok = true;

    g_array_set_clear_func(files, file_clear);
    g_mutex_init(&self.large);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_path(&self, paths[i], error);
    ok = ok && load_all(&self, error);
    g_mutex_clear(&self.large);
    return ok ? g_steal_pointer(&files) : NULL;
}
