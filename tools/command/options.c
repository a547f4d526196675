/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

#include <math.h>

#include "demix.h"
#include "failure.h"

static const char SUMMARY[] =
    "Takes a recording from several microphones and gives back each source on its own:\n"
    "track i is the talker nearest microphone i, without the others.\n"
    "An INPUT is a sound file or a video that FFmpeg decodes, its URI, or - for standard input.\n"
    "It holds one microphone or more.";

static const char EXAMPLES[] =
    "Examples:\n"
    "  bssdemix in.wav -o out.wav\n"
    "  bssdemix anna.wav ben.flac carol.mp3 --split clean/\n"
    "  bssdemix anna.wav ben.wav --mix episode.wav --labels who.txt\n"
    "  bssdemix recorder.wav phone.m4a --align -o together.wav\n"
    "  bssdemix interview.mov -o clean.mov\n"
    "  bssdemix array.wav --sources=2 --input-channels=1-4 -o talkers.flac\n"
    "  bssdemix ecg.wav --algorithm=easi -o parts.wav --report parts.html\n";

static char *expectation(GParamSpec *spec)
{
    GString *text = g_string_new(NULL);
    if (G_IS_PARAM_SPEC_ENUM(spec)) {
        for (GEnumValue *value = G_PARAM_SPEC_ENUM(spec)->enum_class->values; value->value_nick;
             value++)
            g_string_append_printf(text, "%s%s", text->len ? "|" : "", value->value_nick);
    } else if (G_IS_PARAM_SPEC_UINT(spec)) {
        g_string_printf(text, "%u..%u", G_PARAM_SPEC_UINT(spec)->minimum,
                        G_PARAM_SPEC_UINT(spec)->maximum);
    } else if (G_IS_PARAM_SPEC_INT(spec)) {
        g_string_printf(text, "%d..%d", G_PARAM_SPEC_INT(spec)->minimum,
                        G_PARAM_SPEC_INT(spec)->maximum);
    } else if (G_IS_PARAM_SPEC_DOUBLE(spec)) {
        g_string_printf(text, "%g..%g", G_PARAM_SPEC_DOUBLE(spec)->minimum,
                        G_PARAM_SPEC_DOUBLE(spec)->maximum);
    } else {
        g_string_append(text, G_IS_PARAM_SPEC_BOOLEAN(spec)  ? "true|false"
                              : G_IS_PARAM_SPEC_STRING(spec) ? "TEXT"
                                                             : "NUMBER");
    }
    return g_string_free(text, FALSE);
}

/* The class is kept for the life of the process. */
static GObjectClass *element_class(void)
{
    return g_type_class_ref(GST_TYPE_BSS_DEMIX);
}

/* GStreamer would take a leading zero to mean octal. */
static gboolean deserialize(GValue *value, const char *text)
{
    g_autoptr(GRegex) zeros = g_regex_new("^(\\s*[-+]?)0+(?=\\d)", G_REGEX_RAW, 0, NULL);
    g_autofree char *decimal = g_regex_replace(zeros, text, -1, 0, "\\1", 0, NULL);
    return *text && gst_value_deserialize(value, decimal);
}

static gboolean list_range(const GMatchInfo *match, GString *list, gpointer data)
{
    g_autofree char *from = g_match_info_fetch(match, 1);
    g_autofree char *to = g_match_info_fetch(match, 2);
    int channel = (int)g_ascii_strtoll(from, NULL, 10);
    int last = (int)g_ascii_strtoll(to, NULL, 10);
    (void)data;
    for (; channel != last; channel += channel < last ? 1 : -1)
        g_string_append_printf(list, "%d,", channel);
    g_string_append_printf(list, "%d", last);
    return FALSE;
}

/* 1-3 as 1,2,3. */
static char *expand_ranges(const char *text)
{
    g_autoptr(GRegex) range =
        g_regex_new("(?<![-\\d])(\\d\\d?)-(\\d\\d?)(?![-\\d])", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(range, text, -1, 0, 0, list_range, NULL, NULL);
}

/* An empty name is most often a variable that was not set, and a name like an option a forgotten
 * one. `earlier` is the name that the option has had already, or NULL. */
static gboolean check_name(const char *option, const char *name, const char *earlier,
                           GError **error)
{
    g_autofree char *given = shown(name);
    if (!*name || g_str_has_prefix(name, "--"))
        return fail(error, "%s takes the name of a %s, not \"%s\"", option,
                    g_str_equal(option, "--split") ? "folder" : "file", given);
    return !earlier || fail(error, "%s is given twice, and takes only one name", option);
}

static char **place_of(Options *options, const char *option)
{
    const struct {
        const char *option;
        char **place;
    } places[] = {{"--split", &options->split},
                  {"--mix", &options->mix},
                  {"--summary", &options->summary},
                  {"--report", &options->report},
                  {"--save-filters", &options->save_filters}};
    for (guint n = 0; n < G_N_ELEMENTS(places); n++)
        if (g_str_equal(option, places[n].option))
            return places[n].place;
    return &options->output;
}

static gboolean set_name(const char *option, const char *name, gpointer options, GError **error)
{
    char **place = place_of(options, option);
    if (!check_name(option, name, *place, error))
        return FALSE;
    *place = g_strdup(name);
    return TRUE;
}

static gboolean set_property(const char *option, const char *text, gpointer options, GError **error)
{
    GstBssProperties *properties = &((Options *)options)->properties;
    if (g_str_equal(option, "--filters-location") &&
        !check_name(option, text, properties->filters_location, error))
        return FALSE;
    GParamSpec *spec = g_object_class_find_property(element_class(), option + 2);
    g_auto(GValue) value = G_VALUE_INIT;
    g_value_init(&value, spec->value_type);
    if (g_str_has_suffix(spec->name, "-channels")) {
        g_value_take_string(&value, expand_ranges(text));
    } else if (G_IS_PARAM_SPEC_STRING(spec)) {
        g_value_set_string(&value, text);
    } else if (!deserialize(&value, text) || g_param_value_validate(spec, &value) ||
               (G_VALUE_HOLDS_DOUBLE(&value) && isnan(g_value_get_double(&value)))) {
        g_autofree char *expected = expectation(spec);
        g_autofree char *given = shown(text);
        return fail(error, "%s takes %s, not \"%s\"", option, expected, given);
    }
    gst_bss_properties_set(properties, spec, &value);
    return TRUE;
}

/* A switch alone means true. GLib's optional values would swallow the input after it. */
static GStrv complete_switches(char **words)
{
    GStrv all = g_strdupv(words);
    for (char **word = all; *word && !g_str_equal(*word, "--"); word++) {
        GParamSpec *spec = g_str_has_prefix(*word, "--")
                               ? g_object_class_find_property(element_class(), *word + 2)
                               : NULL;
        g_auto(GValue) next = G_VALUE_INIT;
        g_value_init(&next, G_TYPE_BOOLEAN);
        if (spec && G_IS_PARAM_SPEC_BOOLEAN(spec) && !(word[1] && deserialize(&next, word[1]))) {
            g_autofree char *alone = *word;
            *word = g_strconcat(alone, "=true", NULL);
        }
    }
    return all;
}

static void add_properties(GOptionGroup *group, GStringChunk *texts)
{
    guint count = 0;
    g_autofree GParamSpec **specs = g_object_class_list_properties(element_class(), &count);
    for (guint n = 0; n < count; n++) {
        if (specs[n]->owner_type != GST_TYPE_BSS_DEMIX || !(specs[n]->flags & G_PARAM_WRITABLE))
            continue;
        g_autofree char *expected = expectation(specs[n]);
        GOptionEntry entries[2] = {
            {specs[n]->name, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_property,
             g_param_spec_get_blurb(specs[n]),
             g_string_chunk_insert(texts, strlen(expected) > 16 ? "NAME" : expected)}};
        if (strlen(expected) > 16) {
            g_autofree char *blurb = g_strdup_printf("%s: %s", entries[0].description, expected);
            entries[0].description = g_string_chunk_insert(texts, blurb);
        }
        if (g_str_equal(specs[n]->name, "post-messages")) /* there is no bus here */
            entries[0].flags |= G_OPTION_FLAG_HIDDEN;
        g_option_group_add_entries(group, entries);
    }
}

gboolean options_parse(Options *options, char **words, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_name,
         "Write all sources to one .wav or .flac file, a .mp4, .mov or .mkv video, or - (WAV)",
         "FILE"},
        {"split", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_name,
         "Write one file for each source into this folder", "FOLDER"},
        {"align", 0, 0, G_OPTION_ARG_NONE, &options->align,
         "Put every track on the first input's timeline, in place of its own", NULL},
        {"mix", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_name,
         "Write one mono .wav or .flac mix at -19 LUFS, with all talkers equally loud", "FILE"},
        {"labels", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->labels,
         "Write who spoke when: .rttm for speech tools, or .txt for Audacity", "FILE"},
        {"summary", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_name,
         "Write the summary's facts as JSON", "FILE.json"},
        {"report", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_name,
         "Write a page with pictures and clips, before and after", "FILE.html"},
        {"save-filters", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, set_name,
         "Write the last filters, for --filters-location or the element", "FILE"},
        {"force", 'f', 0, G_OPTION_ARG_NONE, &options->force,
         "Overwrite files, though never an input", NULL},
        {"salvage", 0, 0, G_OPTION_ARG_NONE, &options->salvage,
         "Use what there is of a truncated or damaged input", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options->quiet, "Print nothing but errors", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs, NULL, NULL},
        {0},
    };
    gst_bss_properties_init(&options->properties, element_class());
    BssRecordingSetup best = bss_recording_default(0, 0);
    options->properties.latency = (guint)best.settings.latency_ms;
    options->properties.learn_ahead = LEARN_AHEAD_UNSET;
    options->properties.interval = (guint)best.interval_ms;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GOptionContext) context = g_option_context_new("INPUT...");
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, options, NULL);
    g_option_group_add_entries(group, entries);
    add_properties(group, texts);
    g_option_context_set_main_group(context, group);
    g_option_context_set_summary(context, SUMMARY);
    g_option_context_set_description(context, EXAMPLES);
    g_auto(GStrv) rest = complete_switches(words);
    if (!g_option_context_parse_strv(context, &rest, error))
        return FALSE;
    for (char **name = options->labels; name && *name; name++)
        if (!check_name("--labels", *name, NULL, error))
            return FALSE;
    if (options->inputs && g_strv_contains((const char *const *)options->inputs, ""))
        return fail(error, "the name of an input is empty");
    if (!options->version && !options->inputs)
        return fail(error, "name at least one input; --help has examples");
    if (!options->version && !options->output && !options->split && !options->report &&
        !options->save_filters && !options->mix && !options->labels && !options->summary)
        return fail(error, "say where the result should go, with -o FILE or --split FOLDER");
    return TRUE;
}

void options_clear(Options *options)
{
    gst_bss_properties_clear(&options->properties);
    g_strfreev(options->inputs);
    g_free(options->output);
    g_free(options->split);
    g_free(options->report);
    g_free(options->summary);
    g_free(options->mix);
    g_strfreev(options->labels);
    g_free(options->save_filters);
}
