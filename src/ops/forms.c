/* A row names its out= and in-place forms, and their schemas follow from the functional one. Where ATen's
 * does not follow, the row spells it out after the name. */
#include "ops/forms.h"

#include "base/text_stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *form_name(const op_row *row, op_form form) {
    if (form == FORM_FUNCTIONAL) return strchr(row->schema, ':') + strlen("::");
    return form == FORM_OUT ? row->out : row->in_place;
}

static void print_in_place_parameters(FILE *text, const schema *s) {
    (void)fputs("Tensor(a!) self", text);
    for (int i = 1; i < s->parameter_count; i++)
        (void)fprintf(text, ", %s%s", i == s->positional_count ? "*, " : "", s->parameters[i].text);
    (void)fputs(") -> Tensor(a!)", text);
}

/* ATen's letters for the outs follow those of the written parameters, with one left out between. */
static int first_free_letter(const schema *s) {
    int written = 0;
    for (int i = 0; i < s->parameter_count; i++)
        written += s->parameters[i].written;
    return 'a' + (written > 1 ? written + 1 : 0);
}

static void print_outs(FILE *text, const op_row *row, const schema *s, bool as_results) {
    const char *names = row->out_names ? row->out_names : "out";
    for (int i = 0; i < s->result_count; i++) {
        int length = (int)strcspn(names, " ");
        (void)fprintf(text, "%sTensor(%c!)", i ? ", " : "", first_free_letter(s) + i);
        if (!as_results)
            (void)fprintf(text, " %.*s", length, names);
        else if (s->result_count > 1 && *s->results[i].name)
            (void)fprintf(text, " %s", s->results[i].name);
        names += length + (names[length] == ' ');
    }
}

/* A factory's out= form takes the dtype, layout and device from `out`. */
static void print_out_parameters(FILE *text, const op_row *row, const schema *s) {
    int last_option = schema_find_parameter(s, "pin_memory");
    int first_option = last_option < 0 ? -1 : schema_find_parameter(s, "dtype");
    for (int i = 0; i <= s->parameter_count; i++) {
        if (i == s->positional_count) (void)fputs("*, ", text);
        if (i < s->parameter_count && (first_option < 0 || i < first_option || i > last_option))
            (void)fprintf(text, "%s, ", s->parameters[i].text);
    }
    print_outs(text, row, s, false);
    (void)fputs(s->result_count > 1 ? ") -> (" : ") -> ", text);
    print_outs(text, row, s, true);
    if (s->result_count > 1) (void)fputc(')', text);
}

static rush_status derive_schema(arena *memory, rush_op *op) {
    text_stream stream;
    TRY(text_stream_open(&stream));
    FILE *text = stream.file;
    const op_row *row = op->row;
    const char *name = form_name(row, op->form);
    (void)fprintf(text, "%.*s::%s", (int)strcspn(row->schema, ":"), row->schema, name);
    if (!strchr(name, '(')) {
        (void)fputc('(', text);
        if (op->form == FORM_OUT)
            print_out_parameters(text, row, &op->functional);
        else
            print_in_place_parameters(text, &op->functional);
    }
    const char *derived = text_stream_close_into(&stream, memory);
    return derived ? schema_parse(memory, derived, &op->schema) : out_of_memory();
}

rush_status derive_form(arena *memory, const op_row *row, op_form form, const rush_op **op) {
    rush_op *made = ARENA_NEW(memory, rush_op, 1);
    if (!made) return RUSH_OUT_OF_MEMORY;
    *made = (rush_op){.row = row, .form = form};
    TRY(schema_parse(memory, row->schema, &made->functional));
    made->schema = made->functional;
    if (form != FORM_FUNCTIONAL) TRY(derive_schema(memory, made));
    *op = made;
    return RUSH_OK;
}
