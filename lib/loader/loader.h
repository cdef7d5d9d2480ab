/*
 * A model of the dynamic loaders of glibc and musl. It tells which file a library's name means to
 * a given program, without running anything. locate.h is the interface for the tools.
 */
#pragma once

#include "base/dictionary.h"
#include "binary/binary.h"

/* ldcache.c: glibc's /etc/ld.so.cache. */

struct ld_cache_entry {
	const char *name, *path;
	size_t position;
	bool needs_hwcaps; /* only some CPUs may use it, and its folder says which */
};

/* Sorted by name. Entries of one name keep the file's order. */
struct ld_cache {
	struct ld_cache_entry *items;
	size_t count;
	struct buffer bytes;
};

/* Takes over `bytes`. A damaged cache gives fewer entries. */
struct ld_cache ld_cache_parse(struct buffer bytes);

/* The index of the first entry whose name is not less than this one. */
size_t ld_cache_find(const struct ld_cache *cache, const char *name);
void ld_cache_free(struct ld_cache *cache);

/*
 * hwcaps.c: the names that this CPU earns for programs of that ELF machine, best first. `tunables`
 * is the value of GLIBC_TUNABLES, which can switch features off, or NULL.
 */
struct strings hwcaps_list(uint16_t elf_machine, enum hwcap_kind kind, const char *tunables);

/* ldconfig.c: what is built into a loader, and what its files in /etc add. */

struct loader_config {
	bool is_musl;
	struct strings system_folders;
	struct strings subfolders; /* tried in each folder; each ends in "/" but the last, "" */
	char *lib, *platform;	   /* what $LIB and $PLATFORM stand for */
	char *preloads;		   /* the text of /etc/ld.so.preload, or NULL */
	struct ld_cache cache;
};

/* `interpreter` is the loader's file, or NULL, and `path` is what the program calls it. */
void loader_config_read(struct loader_config *config, const struct root *root,
			const struct binary *interpreter, const char *path, const char *tunables);
void loader_config_free(struct loader_config *config);

/* Adds the folders where libraries are usually installed, whether or not a loader looks there. */
void add_usual_folders(struct strings *folders, const struct root *root);

/* Adds the words of a list that may be NULL, up to a limit. Empty words are left out. */
void add_words(struct strings *words, const char *list, const char *separators);

/* program.c: which program runs. An environment is a list of NAME=VALUE. */

/* A `pid` of 0 gives ours. */
struct strings environment_read(pid_t pid);
const char *environment_get(const struct strings *environment, const char *name);

/* Searches PATH, as the root's process has it. NULL without an error if there is none. */
struct binary *find_program(const struct root *root, const char *name, struct error *error);

/* The ELF program that a command leads to through scripts and env, which edits `environment`. */
struct binary *command_program(char *const *command, struct strings *environment);

/* Whether the loader will distrust the environment, because the program gains rights. */
bool program_is_secure(const struct elf *program, pid_t pid);

/* The path in PT_INTERP, or NULL. */
char *program_interpreter(const struct elf *program);

/* loader.c */

struct loaded_file {
	struct binary *binary; /* whoever takes it sets this to NULL */
	char *name;	       /* by which it was asked for */
	char *origin;	       /* what $ORIGIN stands for */
	size_t parent;	       /* the index of the file that first needed it */
	struct strings rpath, runpath;
	bool has_runpath, shuns_system_folders;
};

struct loader {
	const struct root *root;
	struct loader_config config;
	char *interpreter_path, *interpreter_soname;
	size_t word;
	uint16_t elf_machine;
	bool is_dynamic, is_secure;
	struct strings library_path, system_path; /* the folders that exist, with final slashes */
	struct strings preloads;

	/* In the order in which symbols are looked up. The first is the program. */
	struct loaded_file *files;
	size_t count;
	struct dictionary known_names, known_files;
	uint64_t attempts, began;
	bool is_incomplete; /* a file was missed for want of descriptors, or past our limits */
};

/*
 * Takes over `program`. If that is NULL or static, names mean what they would to the root's shell.
 */
void loader_open(struct loader *loader, const struct root *root, struct binary *program,
		 const struct strings *environment);
void loader_close(struct loader *loader);
#define AUTO_LOADER __attribute__((cleanup(loader_close)))

/* Fills loader->files with all that is loaded before the program starts. */
void loader_load_all(struct loader *loader);

/* The file that dlopen() of this name in the program would load, or NULL. */
struct binary *loader_find(struct loader *loader, const char *name);

/* Asked before each look at a path. A container chooses how many there are, and how slow. */
bool loader_may_attempt(struct loader *loader);

/* The file at this path, if the program could load it. */
struct binary *loader_try(struct loader *loader, const char *path);

/* Whether musl answers to this name itself, as it does to libc.so, libm.so.6 and libpthread.so. */
bool musl_provides(const char *file_name);

/* library.c: short names such as libc, c or libssl.so.3. */

bool is_library_name(const char *file_name, const char *name);

/* Whether `name` fits the file's name or soname, or is its canonical path. NULL fits every file. */
bool library_answers_to(const struct binary *binary, const char *name);

/* Its soname, else the name of its file. */
char *library_soname(const struct binary *binary);

/* NULL without an error if there is no such library. */
struct binary *find_library(struct loader *loader, const char *name, struct error *error);

/* mapped.c: what a running process has loaded. */

/*
 * Adds the code that the root's process maps and that answers to `name`, in the order in which
 * its loader looks symbols up. `seen` holds the files to pass over, and gets all that were looked
 * at. False if we ran out of descriptors.
 */
bool add_mapped_files(const struct root *root, const char *name, struct dictionary *seen,
		      struct binaries *found);

/* The program that the root's process runs, or NULL. */
struct binary *process_program(const struct root *root);
