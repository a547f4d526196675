/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file to write. It is made with no name, and takes one only when all has gone well. What is
 * meant for a pipe or a device waits in a temporary file until then. */
#pragma once

#include "files.h"

typedef struct {
    char *name, *label; /* as it was given, and as it is shown */
    int file;           /* write here: a regular file */

    char *path;         /* with links followed; NULL for standard output */
    char *partial;      /* its name for now, on a file system that needs one; or NULL */
    gboolean streamed;  /* it goes to a pipe or a device */
    gboolean is_new;    /* there was no such file */
    gboolean to_stdout; /* under whatever name */
} Target;

typedef struct {
    GPtrArray *all;
    GArray *inputs; /* of struct stat: never to be written */
    gboolean force;
    GPtrArray *folders; /* that were made for them */
} Targets;

Targets targets_new(gboolean force);

/* Removes whatever was not committed. */
void targets_clear(Targets *targets);

/* With its parents, if they do not exist. */
gboolean targets_make_folder(Targets *targets, const char *path, GError **error);

/* "-" is standard output. */
const Target *targets_add(Targets *targets, const char *path, GError **error);

/* A file that the user did not name, and that goes with `chief`. If its name is taken it gets a
 * number, unless `chief` replaces a file too: then both are from an earlier run. */
const Target *targets_add_with(Targets *targets, const Target *chief, const char *stem,
                               const char *extension, GError **error);

gboolean targets_use_stdout(const Targets *targets);

/* Puts them all on the disk, and then in place. */
gboolean targets_commit(Targets *targets, GError **error);
