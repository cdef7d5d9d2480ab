# Sourced by tests/fuzz/run: the first inputs for the target of tests/fuzz/names.c.
# shellcheck shell=bash disable=SC2154 # tests/fuzz/run sets the variables
mapfile -t names < <(
	grep -oE '\b_[ZR][[:alnum:]_.$]+' "$top/tests/project/demangle.bats"
	nm "$fixtures"/{throw,names.legacy,names.v0} | awk '$3 ~ /^_[ZR]/ && NR % 20 == 0 { print $3 }'
)
seed demangle "${names[@]}"
