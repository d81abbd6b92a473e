/* An Ethernet interface's flow control, which the kernel tells anyone. False if it does not. */
#pragma once

#include <stdbool.h>

/* Whether pause frames are both sent and obeyed. */
bool flow_control_pause(const char *interface, bool *on);

/* A bit for each priority that has PFC. */
bool flow_control_priorities(const char *interface, unsigned *mask);
