/* Names for the errors that a system call on a path can return. musl has no strerrorname_np(). */
#pragma once

/* NULL if the number has no name here. */
const char *errno_name(int number);
