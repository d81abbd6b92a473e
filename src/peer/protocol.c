#include "peer/protocol.h"

#include <string.h>

#include "base/text.h"

json_t *request_new(const char *name)
{
    return json_pack("{s:s}", "request", name);
}

json_t *notice_new(const char *name)
{
    return json_pack("{s:s}", "notice", name);
}

bool notice_is(const json_t *message, const char *name)
{
    return strcmp(json_get_text(message, "notice"), name) == 0;
}

json_t *message_with_error(json_t *message, const struct error *error)
{
    json_t *told = json_object();

    json_set_text(told, "kind", error_kind_names[error->kind]);
    json_set_text(told, "message", error->message);
    json_set_text(told, "fix", error->fix);
    json_object_set_new(message, "error", told);
    return message;
}

bool message_check(const json_t *message, struct error *error)
{
    const json_t *told = json_object_get(message, "error");
    const char *text = json_get_text(told, "message");
    int kind = text_index(error_kind_names, json_get_text(told, "kind"));

    if (!told)
        return true;
    if (kind <= ERROR_NONE || kind == ERROR_INTERRUPTED) /* its Ctrl-C is not ours */
        kind = ERROR_UNAVAILABLE;
    error_set(error, (enum error_kind)kind, "%s", *text ? text : "it failed, and did not say why");
    return fail_with_fix(error, "%s", json_get_text(told, "fix"));
}
