/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "target.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "failure.h"
#include "signals.h"

static void free_target(gpointer data)
{
    Target *target = data;
    if (target->file >= 0)
        close(target->file);
    if (target->partial)
        g_unlink(target->partial);
    g_free(target->name);
    g_free(target->label);
    g_free(target->path);
    g_free(target->partial);
    g_free(target);
}

Targets targets_new(gboolean force)
{
    return (Targets){g_ptr_array_new_with_free_func(free_target),
                     g_array_new(FALSE, FALSE, sizeof(struct stat)), force,
                     g_ptr_array_new_with_free_func(g_free)};
}

void targets_clear(Targets *targets)
{
    g_ptr_array_unref(targets->all);
    for (guint n = targets->folders->len; n > 0; n--) /* this fails for those that hold results */
        g_rmdir(targets->folders->pdata[n - 1]);
    g_ptr_array_unref(targets->folders);
    g_array_unref(targets->inputs);
}

gboolean targets_make_folder(Targets *targets, const char *path, GError **error)
{
    for (char *missing = g_canonicalize_filename(path, NULL);;
         missing = g_path_get_dirname(missing)) {
        if (g_file_test(missing, G_FILE_TEST_EXISTS)) {
            g_free(missing);
            break;
        }
        g_ptr_array_insert(targets->folders, 0, missing);
    }
    for (guint n = 0; n < targets->folders->len; n++)
        signals_remove(targets->folders->pdata[n]);
    if (g_mkdir_with_parents(path, 0777) == 0)
        return TRUE;
    const char *reason = g_strerror(errno);
    g_autofree char *label = shown(path);
    return fail(error, "%s: cannot make this folder: %s", label, reason);
}

static gboolean exists_already(const Target *target, GError **error)
{
    return fail(error, "%s: the file exists; --force overwrites it", target->label);
}

static gboolean is_input(const Targets *targets, const struct stat *file)
{
    for (guint n = 0; n < targets->inputs->len; n++)
        if (same_file(&g_array_index(targets->inputs, struct stat, n), file))
            return TRUE;
    return FALSE;
}

static gboolean may_replace(const Targets *targets, const Target *target,
                            const struct stat *existing, GError **error)
{
    /* A socket may be standard input and output at once. */
    if (!S_ISSOCK(existing->st_mode) && is_input(targets, existing))
        return fail(error, "%s: this is an input, and is never overwritten", target->label);
    if (S_ISDIR(existing->st_mode))
        return fail(error, "%s: this is a folder", target->label);
    if (!target->path)
        return !isatty(STDOUT_FILENO) ||
               fail(error, "%s: this is a terminal; send it to a file or a pipe", target->label);
    return targets->force || exists_already(target, error);
}

static char *resolved(const char *path)
{
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real_folder = realpath(folder, NULL);
    return g_build_filename(real_folder ? real_folder : folder, name, NULL);
}

static char *partial_name(const Target *target)
{
    g_autofree char *folder = g_path_get_dirname(target->path);
    g_autofree char *name = g_strdup_printf("bssdemix-%08x.partial", g_random_int());
    return g_build_filename(folder, name, NULL);
}

/* exFAT and network shares have no unnamed files, and naming one takes /proc. */
static gboolean create(Target *target, mode_t mode, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(target->path);
    if (g_file_test("/proc/self/fd", G_FILE_TEST_IS_DIR))
        target->file = open(folder, O_TMPFILE | O_RDWR, mode);
    if (target->file >= 0)
        return TRUE;
    g_autofree char *partial = partial_name(target);
    target->file = open(partial, O_CREAT | O_EXCL | O_RDWR, mode);
    if (target->file < 0)
        return fail(error, "%s: cannot write there: %s", target->label, g_strerror(errno));
    signals_remove(partial);
    target->partial = g_steal_pointer(&partial);
    return TRUE;
}

static gboolean open_target(const Targets *targets, Target *target, const char *path,
                            GError **error)
{
    struct stat existing;
    struct stat output;
    for (guint n = 0; n + 1 < targets->all->len; n++)
        if (g_strcmp0(((const Target *)targets->all->pdata[n])->path, target->path) == 0)
            return fail(error, "%s: two results would go to this one file", target->label);
    if ((target->path ? stat(path, &existing) : fstat(STDOUT_FILENO, &existing)) != 0) {
        target->is_new = TRUE;
        return errno == ENOENT ? create(target, 0666, error)
                               : fail(error, "%s: %s", target->label, g_strerror(errno));
    }
    if (!may_replace(targets, target, &existing, error))
        return FALSE;
    target->to_stdout = fstat(STDOUT_FILENO, &output) == 0 && same_file(&output, &existing);
    target->streamed = !target->path || !S_ISREG(existing.st_mode);
    if (!target->streamed)
        return create(target, (existing.st_mode & 0777) | 0200, error);
    target->file = open_scratch(target->label, error);
    return target->file >= 0;
}

const Target *targets_add(Targets *targets, const char *path, GError **error)
{
    gboolean standard = g_str_equal(path, "-");
    Target *target = g_new(Target, 1);
    *target = (Target){.name = g_strdup(path),
                       .label = shown(standard ? "standard output" : path),
                       .file = -1,
                       .path = standard ? NULL : resolved(path)};
    g_ptr_array_add(targets->all, target);
    return open_target(targets, target, path, error) ? target : NULL;
}

static gboolean is_taken(const Targets *targets, const char *name, gboolean replaces)
{
    g_autofree char *path = resolved(name);
    for (guint n = 0; n < targets->all->len; n++)
        if (g_strcmp0(((const Target *)targets->all->pdata[n])->path, path) == 0)
            return TRUE;
    struct stat existing;
    return lstat(name, &existing) == 0 &&
           (!replaces || !S_ISREG(existing.st_mode) || is_input(targets, &existing));
}

const Target *targets_add_with(Targets *targets, const Target *chief, const char *stem,
                               const char *extension, GError **error)
{
    for (int number = 1;; number++) {
        g_autofree char *name = number > 1 ? g_strdup_printf("%s-%d%s", stem, number, extension)
                                           : g_strconcat(stem, extension, NULL);
        if (!is_taken(targets, name, number == 1 && !chief->is_new && !chief->streamed))
            return targets_add(targets, name, error);
    }
}

gboolean targets_use_stdout(const Targets *targets)
{
    for (guint n = 0; n < targets->all->len; n++)
        if (((const Target *)targets->all->pdata[n])->to_stdout)
            return TRUE;
    return FALSE;
}

/* These give FALSE with errno set. */

static gboolean stream_out(const Target *target)
{
    if (target->to_stdout)
        return copy_all(target->file, STDOUT_FILENO);
    int device = open(target->path, O_WRONLY | O_NOCTTY);
    return device >= 0 && copy_all(target->file, device) && close(device) == 0;
}

static gboolean link_as(const Target *target, const char *path)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", target->file);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* Without `force`, a file that has appeared since the start is left alone. */
static gboolean place(Target *target, gboolean force)
{
    /* The folder looked empty to any other job that made it, and then failed. */
    g_autofree char *folder = g_path_get_dirname(target->path);
    g_mkdir_with_parents(folder, 0777);
    if (!target->partial && !force)
        return link_as(target, target->path);
    if (!target->partial) {
        g_autofree char *partial = partial_name(target);
        if (!link_as(target, partial))
            return FALSE;
        target->partial = g_steal_pointer(&partial);
    } else if (!force) {
        int claim = open(target->path, O_CREAT | O_EXCL | O_WRONLY, 0600);
        if (claim < 0)
            return FALSE;
        close(claim);
    }
    if (g_rename(target->partial, target->path) != 0)
        return FALSE;
    g_clear_pointer(&target->partial, g_free);
    return TRUE;
}

static gboolean place_all(const Targets *targets, GError **error)
{
    for (guint n = 0; n < targets->all->len; n++) {
        Target *target = targets->all->pdata[n];
        if (target->streamed || place(target, targets->force))
            continue;
        if (errno == EEXIST)
            exists_already(target, error);
        else
            fail_to_write(error, target->label, errno);
        for (guint earlier = 0; earlier < n; earlier++)
            if (((Target *)targets->all->pdata[earlier])->is_new)
                g_unlink(((Target *)targets->all->pdata[earlier])->path);
        return FALSE;
    }
    return TRUE;
}

gboolean targets_commit(Targets *targets, GError **error)
{
    for (guint n = 0; n < targets->all->len; n++) {
        const Target *target = targets->all->pdata[n];
        if (target->streamed ? !stream_out(target) : fsync(target->file) != 0)
            return fail_to_write(error, target->label, errno);
    }
    signals_ignore(TRUE);
    gboolean placed = place_all(targets, error);
    signals_ignore(FALSE);
    return placed;
}
