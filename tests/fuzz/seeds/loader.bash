# Sourced by tests/fuzz/run: the first inputs for the targets of tests/fuzz/loader.c.
# shellcheck shell=bash
[ ! -e /etc/ld.so.cache ] || cp /etc/ld.so.cache ldcache
